# SPDX-License-Identifier: GPL-2.0
"""Writes recordings as docs/reference/recording-format.md describes, with no code of tapline's."""
import itertools
import struct
from pathlib import Path

START = 5 * 10**9
TEXT = 0xffffffff81000000
ASIDE_INSTANCES = {"snapshots": 0, "notices": 1, "lost-missed": 4}
DURATION = ("field", "$duration", "u64", "unsigned", 8, "duration", "implied")
RESULT = ("field", "$retval", "long", "signed", 8, "signed", "errno")
STACK = ("field", "stack", "stack", "stack", 8)


def as_bytes(cell):
    return cell if isinstance(cell, bytes) else str(cell).encode()


def write_table(path, lines):
    """Returns the last checksum."""
    checksum, text = 0x811c9dc5, b""
    for cells in lines:
        line = b"".join(as_bytes(cell).replace(b"\\", b"\\\\").replace(b"\t", b"\\t")
                        .replace(b"\n", b"\\n") + b"\t" for cell in cells)
        for byte in line:
            checksum = (checksum ^ byte) * 0x01000193 % 2**32
        text += line + b"%08x\n" % checksum
    path.write_bytes(text)
    return checksum


def exit_probe(function, *fields, trigger=False):
    return [("probe", f"fprobes/{function}__exit", f"f {function}%return", "exit", function, "",
             "trigger" if trigger else ""), DURATION, *fields]


def tracepoint(name, label="text"):
    return [("probe", f"tracepoints/{name}", f"t {name} {label}", "tracepoint", name, "", ""),
            ("field", label, "string", "string", 0)]


def wait_probe(word):
    return [("probe", f"waits/{word}", word, "wait", "finish_task_switch", "", ""), DURATION]


def span_probe(name):
    return [("probe", f"spans/{name}", f"t:{name} begin --until t end", "span", "end", "", ""),
            DURATION]


def evidence_probe(event, *labels):
    """A label stands for a number, unless it is "name" or "stack"."""
    fields = {"name": ("field", "name", "string", "string", 0), "stack": STACK}
    return [("probe", f"explain/{event}", f"t {event}", "tracepoint", event, "", "evidence"),
            *(fields.get(label, ("field", label, "u64", "unsigned", 8)) for label in labels)]


def encode(value):
    """Bytes are a string, a list is a stack, and a tuple is several values."""
    if isinstance(value, int):
        return struct.pack("<Q", value % 2**64)
    if isinstance(value, bytes):
        return value + b"\0"
    count = struct.pack("<H", len(value)) if isinstance(value, list) else b""
    return count + b"".join(map(encode, value))


class Stream:
    def __init__(self, name, seed):
        self.seed, self.packets, self.events, self.size, self.discarded = seed, [], [], 0, 0
        if name in ASIDE_INSTANCES:
            self.identity = (1, ASIDE_INSTANCES[name], -1)
        else:
            cpu = int(name[3:-2])
            self.identity = (0, 4 * cpu, cpu)

    def add(self, time, event_class, payload):
        if self.size > 3000 or self.events and time - self.begin >= 2**40:
            self.close_packet()
        if not self.events:
            self.begin = time
        self.end = time
        self.events.append(struct.pack("<Q", time % 2**40 << 24 | event_class) + payload)
        self.size += len(self.events[-1])

    def add_gap(self, time, count):
        if self.events:
            self.close_packet()
        self.begin = self.end = time
        self.discarded += count
        self.close_packet()

    def close_packet(self):
        content = 56 + self.size
        summed = -(-content // 8) * 8
        packet = struct.pack("<IIIiIIQQQQ", 0xc1fc1fc1, *self.identity, 8 * content,
                             8 * (summed + 16), self.begin, self.end, self.discarded,
                             len(self.packets)) + b"".join(self.events) + bytes(summed - content)
        sums = list(itertools.accumulate(memoryview(packet).cast("Q"), initial=self.seed))[1:]
        self.packets.append(packet + struct.pack("<QQ", sums[-1] % 2**64, sum(sums) % 2**64))
        self.events, self.size = [], 0


class Recording:
    """Times count from START. An event's values are as for encode(), so integers have 8 bytes."""

    def __init__(self, path, probes, facts=(("hostname", "bench"),), version=1):
        self.path, self.streams, self.probes = Path(path), {}, probes
        self.recorded, self.lost, self.symbols = [0] * len(probes), {}, {}
        (self.path / "tapline").mkdir(parents=True)
        self.seed = write_table(self.path / "tapline/manifest", [
            ("tapline-recording", version), ("run", START, 0, 65536),
            *(("fact", *fact) for fact in facts), *itertools.chain(*probes), ("end",)])

    def stream(self, name):
        if name not in self.streams:
            self.streams[name] = Stream(name, self.seed)
        return self.streams[name]

    def event(self, time, probe, value, cpu=0, tid=100, comm=b"task"):
        self.recorded[probe] += 1
        self.stream(f"cpu{cpu}-0").add(
            START + time, 2 * probe, struct.pack("<II", tid, tid) + comm + b"\0" + encode(value))

    def stack(self, *functions):
        """Gives each function an address, and returns the stack's value."""
        return [self.symbols.setdefault(name, TEXT + 256 * len(self.symbols)) + 16
                for name in functions]

    def gap(self, time, count, cpu=None):
        cause = "missed" if cpu is None else "ring_full"
        self.lost[cause] = self.lost.get(cause, 0) + count
        self.stream("lost-missed" if cpu is None else f"cpu{cpu}-0").add_gap(START + time, count)

    def notice(self, time, message, state=b"", snapshot=0):
        self.stream("snapshots" if snapshot else "notices").add(
            START + time, 0, message + b"\0\0" + state + b"\0" + struct.pack("<II", 0, snapshot))

    def close(self, finished=True):
        for name, stream in self.streams.items():
            if stream.events:
                stream.close_packet()
            (self.path / name).write_bytes(b"".join(stream.packets))
        files = list(self.streams)
        if self.symbols:
            files.append("tapline/symbols")
            write_table(self.path / files[-1], [("symbol", address, 256, 0, name, "")
                                                for name, address in self.symbols.items()])
        if finished:
            write_table(self.path / "tapline/counters", [
                *(("lost", *loss) for loss in self.lost.items()),
                *(("probe", *probe[0][1:3], 0, recorded, 0)
                  for probe, recorded in zip(self.probes, self.recorded)),
                *(("file", name, (self.path / name).stat().st_size) for name in files),
                ("end",)])
        return str(self.path)
