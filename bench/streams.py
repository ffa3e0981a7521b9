# SPDX-License-Identifier: GPL-2.0
"""What it costs to get a stream of events into a file, and to read a recording back."""
from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import time
from functools import partial
from pathlib import Path
from typing import Callable

from . import load, lttng, tracers
from .load import BenchError
from .tracers import LOG, OUTPUT, Work
from .whole_runs import WholeRun

PROBE = "t yard_irq vector irq"
RECORDING = Path("recording")

READER_HITS, READER_RATE = 400_000, 500_000
WRITE_SIZE = 128 * 1024

# Real events whose numbers have names: flags, a mode and a duration; a symbol and flags.
NAMED_CALL, NAMED_EVENT = "syscall openat%return", "kmem:kmem_cache_alloc"
OPENS, OPENS_AT_ONCE = 100_000, 100

RATE_HITS, RATE_BUFFER_MB = 1_000_000, 2
# A header, the thread and two integers.
LTTNG_EVENT_BYTES = 16
RATE_STEP, RATE_TRIALS = 0.9, 30

REPORT_HITS = (1_000_000, 10_000_000)
REPORT_RATE = 3_000_000


def record_command(*options: str) -> list[str]:
    shutil.rmtree(RECORDING, ignore_errors=True)
    return ["tapline", "record", "-o", str(RECORDING), *options, PROBE]


def events_written() -> int:
    return int(re.findall(r"wrote (\d+) events", LOG.read_text())[0])


def cpu_time(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


def cost_of_writing(size: int) -> int:
    """What the kernel takes to add that much to a file, whoever asks it."""
    piece, scratch = bytes(WRITE_SIZE), Path("scratch")
    with scratch.open("wb", buffering=0) as file:
        start = time.thread_time_ns()
        for _ in range(size // WRITE_SIZE):
            file.write(piece)
        took = time.thread_time_ns() - start
    scratch.unlink()
    return took


def reader_cost(command: list[str], files: Callable[[], list[Path]],
                work: Callable[[], object] = partial(load.stream, READER_HITS, READER_RATE),
                events: Callable[[], int] = lambda: READER_HITS) -> tuple[float, ...]:
    def size() -> int:
        return sum(file.stat().st_size for file in files())

    with tracers.running(command, "tapline: armed") as pid:
        before = cpu_time(pid)
        work()
        written = -1
        while written != (written := size()):
            time.sleep(0.05)
        took = cpu_time(pid) - before
    count = events()
    return (took - cost_of_writing(written)) / count, took / count


def recording_cost() -> tuple[float, ...]:
    figures = reader_cost(record_command(), lambda: list(RECORDING.glob("cpu*")))
    load.expect_recorded(events_written(), READER_HITS)
    return figures


def printing_cost(form: str) -> tuple[float, ...]:
    figures = reader_cost(["tapline", "trace", "--format", form, "-o", str(OUTPUT), PROBE],
                          lambda: [OUTPUT])
    load.expect_recorded(OUTPUT.read_bytes().count(b"vector"), READER_HITS + (form == "json"))
    return figures


def open_files() -> None:
    """Under a name of its own, since waiting for the reader makes events too."""
    comm = Path("/proc/self/comm")
    usual = comm.read_text().strip()
    comm.write_text("opener")
    for _ in range(OPENS // OPENS_AT_ONCE):
        for _ in range(OPENS_AT_ONCE):
            os.close(os.open("opened", os.O_WRONLY | os.O_CREAT, 0o640))
        os.sched_yield()
    comm.write_text(usual)


def events_of_opens() -> int:
    lines = OUTPUT.read_bytes().count(b"\n")
    if lines < OPENS:
        raise BenchError(f"it printed {lines} events for {OPENS} opens")
    return lines


def naming_cost(probe: str) -> tuple[float, ...]:
    command = ["tapline", "trace", "--strict", "-b", "16M", "-o", str(OUTPUT),
               f'{probe} if comm == "opener"']
    return reader_cost(command, lambda: [OUTPUT], open_files, events_of_opens)


def tapline_keeps(work: Work) -> int:
    with tracers.running(record_command("-b", f"{RATE_BUFFER_MB}M"), "tapline: armed"):
        work()
    return events_written()


def perf_keeps(work: Work) -> int:
    with tracers.running(["perf", "record", "-aBN", "--no-bpf-event", "--synth=no", "-m",
                          f"{RATE_BUFFER_MB}M", "-o", str(OUTPUT), "-e", "yardstick:yard_irq", "--",
                          "sh", "-c", "echo perf is armed; exec cat"], "perf is armed",
                         stop_signal=None):
        work()
    statistics = subprocess.check_output(["perf", "report", "--stats", "-i", OUTPUT], text=True)
    return int(re.findall(r"SAMPLE events: +(\d+)", statistics)[0])


def lttng_keeps(work: Work) -> int:
    """By its own count of what it discarded, since reading the trace would take minutes."""
    lttng.output_of("modprobe", "yardstick_by_hand")
    lttng.start_daemon()
    shutil.rmtree(lttng.TRACE, ignore_errors=True)
    lttng.lttng("create", lttng.SESSION, "--output", str(lttng.TRACE.resolve()))
    try:
        lttng.lttng("enable-channel", "-k", "--num-subbuf=8",
                    f"--subbuf-size={RATE_BUFFER_MB * 1024 // 8}k", "events")
        lttng.lttng("enable-event", "-k", "-c", "events", "hand_yard_irq")
        lttng.lttng("add-context", "-k", "-t", "tid")
        lttng.lttng("start")
        work()
        lttng.lttng("stop")
        listing = lttng.output_of("lttng", "--no-sessiond", "list", lttng.SESSION)
    finally:
        lttng.lttng("destroy", lttng.SESSION)
    kept = RATE_HITS - int(re.findall(r"Discarded events: +(\d+)", listing)[0])
    size = sum(stream.stat().st_size for stream in lttng.TRACE.glob("kernel/events_*"))
    if size < kept * LTTNG_EVENT_BYTES:
        raise BenchError(f"its trace has {size} bytes, too few for {kept} events")
    return kept


def highest_rate(keeps: Callable[[Work], int]) -> tuple[float, ...]:
    """Starts flat out, where the load goes as fast as the tracer leaves it the CPU."""
    asked = 0
    for _ in range(RATE_TRIALS):
        reached: list[float] = []
        if keeps(lambda: reached.append(load.stream(RATE_HITS, asked))) == RATE_HITS:
            return (reached[0] / 1000,)
        asked = int(reached[0] * RATE_STEP)
    raise BenchError(f"it lost events at every rate down to {asked} a second")


def report_cost(hits: int) -> tuple[float, float]:
    """Returns ms on the CPU, and peak MB."""
    with tracers.running(record_command("-b", "16M", "--strict"), "tapline: armed"):
        load.stream(hits, REPORT_RATE)
    lines = subprocess.run(f"command time -f '[%U, %S, %M]' -o usage tapline report {RECORDING} | "
                           "wc -l", shell=True, capture_output=True, check=True).stdout
    shutil.rmtree(RECORDING)
    load.expect_recorded(int(lines), hits)
    user, system, peak = json.loads(Path("usage").read_text())
    return (user + system) * 1000, peak / 1024


def report_scaling() -> tuple[float, ...]:
    (short_ms, short_mb), (long_ms, long_mb) = map(report_cost, REPORT_HITS)
    return short_ms, long_ms, short_mb, long_mb


def reader_row(name: str, job: str, measure: Callable[[], tuple[float, ...]]) -> WholeRun:
    return WholeRun(f"reader-{name}", f"The reader's cost for each event {job}, at "
                    f"{READER_RATE:,} a second; then with the kernel's writing of the file",
                    ("reader", "in all"), {"tapline": measure})


STREAMS = (
    reader_row("record", "recorded", recording_cost),
    reader_row("text", "printed as text", partial(printing_cost, "text")),
    reader_row("json", "printed as JSON", partial(printing_cost, "json")),
    WholeRun("reader-names", f"The reader's cost for each '{NAMED_CALL}' printed as text",
             ("reader", "in all"), {"tapline": partial(naming_cost, NAMED_CALL)}),
    WholeRun("reader-symbols", f"The reader's cost for each '{NAMED_EVENT}' printed as text",
             ("reader", "in all"), {"tapline": partial(naming_cost, NAMED_EVENT)}),
    WholeRun("rate", f"Thousands of events a second into a file, with none of {RATE_HITS:,} lost "
             f"from {RATE_BUFFER_MB} MB a CPU", ("highest",),
             {"tapline": partial(highest_rate, tapline_keeps),
              "perf": partial(highest_rate, perf_keeps),
              "lttng": partial(highest_rate, lttng_keeps)}),
    WholeRun("report", "report to text, of one million events and of ten million",
             ("ms, 1M", "ms, 10M", "MB, 1M", "MB, 10M"), {"tapline": report_scaling}),
)
