# SPDX-License-Identifier: GPL-2.0
"""The soak's steady users, one for each sink. On leaving, each must have had every hit."""
import collections
import json
import re
import shutil
from contextlib import contextmanager

import ftrace
from churn import PROBED
from demo import attached, fire, fired, read
from harness import Trace, tapline
from lttng_tools import add
from recordings import Recorder

FIELDS = "context sequence check"
RARE = "if (sequence & 255) == 0"
EVERY_SOURCE = (f"t:t demo_tick {FIELDS} name:string", f"f:f demo_hit {FIELDS} name:string",
                f"p:p demo_hit {FIELDS}", f"f:x demo_hit%return {FIELDS}",
                f"r:r demo_hit {FIELDS} %ax", f"e:e demo_hits.demo_tick {FIELDS}")


def assert_accounted(test, counts, hits):
    """For a probe with the RARE filter. A hit that the kernel missed is lost, rare or not."""
    rare = {(context, n) for context, count in enumerate(fired()) for n in range(0, count, 256)}
    seen = {(context, n) for context, n, check in hits if check == n * 1000003 + context}
    test.assertEqual(counts["hits"], sum(fired()), counts)
    test.assertEqual((len(hits), len(seen & rare)), (counts["recorded"],) * 2, counts)
    test.assertLessEqual(len(rare - seen), counts["lost"], counts)


def assert_trace_accounted(test, result):
    test.assertEqual(len(result.summary["probes"]), len(EVERY_SOURCE))
    for counts in result.summary["probes"]:
        assert_accounted(test, counts,
                         [tuple(hit.values())[:3] for hit in result.fields(counts["event"])])


def counters(event):
    row, = (row for row in attached() if row["event"] == event)
    return row


@contextmanager
def terminal(test):
    tracer = test.start("-b64K", *(f"{probe} {RARE}" for probe in EVERY_SOURCE))
    yield
    assert_trace_accounted(test, tracer.stop())


@contextmanager
def recording(test):
    probes = (f"{probe} {RARE}" for probe in EVERY_SOURCE)
    with Recorder("/tmp/witness", "-b64K", "--stack", *probes) as recorder:
        yield
        recorder.stop()
    assert_trace_accounted(test, Trace(tapline("report", "--format=json", "/tmp/witness").stdout))
    shutil.rmtree("/tmp/witness")


@contextmanager
def statistics(test):
    tracer = test.start("-i2", "f demo_hit", "--by=context", "--hist=sequence", subcommand="stat")
    yield
    counts = collections.Counter()
    for row in tracer.stop().rows:
        counts[row["key"]["context"]] += row["count"]
    test.assertEqual(counts, dict(enumerate(fired())))


@contextmanager
def tracefs(test):
    tapline("add", f"t:witness/tracefs demo_tick {FIELDS} {RARE}")
    ftrace.clear()
    ftrace.enable("witness/tracefs")
    try:
        yield
    finally:
        ftrace.disable("witness/tracefs")
    # The markers of program() are in that buffer too.
    lines = [line for line in ftrace.values() if not line.endswith("churn")]
    assert_accounted(test, counters("witness/tracefs"), numbers_in(lines))


@contextmanager
def lttng(test):
    add(f"f:witness/lttng demo_hit {FIELDS} {RARE}")
    session = test.record("witness_lttng")
    yield
    assert_accounted(test, counters("witness/lttng"), numbers_in(session.finish()))


def numbers_in(lines):
    return [tuple(map(int, re.findall(r"= ?(\d+)", line))) for line in lines]


@contextmanager
def callbacks(test):
    fire("demo_client", "both demo_hit")
    yield
    seen = json.loads(read("/proc/demo_client_seen"))
    fire("demo_client", "unhook")
    test.assertEqual((seen["exits"] + seen["missed"], seen["entries"], seen["mispaired"]),
                     (sum(fired()), seen["exits"], 0), seen)


@contextmanager
def follower(test):
    tracer = test.start("--wait", "t demo_a:demo_a_polled", "f demo_a:demo_poll",
                        "f demo_a:demo_poll%return")
    before = test.tally["reloads"]
    yield
    test.assertEqual({counts["recorded"] for counts in tracer.stop().summary["probes"]},
                     {test.tally["reloads"] - before})


@contextmanager
def programs(test):
    tracer = test.start("--ustack", f"p {PROBED}:ten", f"r {PROBED}:ten", f"usdt {PROBED}:done",
                        'marker if text == "churn"')
    before = test.tally["programs"]
    yield
    test.assertEqual([counts["recorded"] for counts in tracer.stop().summary["probes"]],
                     [test.tally["programs"] - before] * 4)


WITNESSES = (terminal, recording, statistics, tracefs, lttng, callbacks, follower, programs)
