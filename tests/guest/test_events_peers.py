# SPDX-License-Identifier: GPL-2.0
"""trace-cmd, perf and bpftrace take tapline's events for the kernel's."""
import os
import re
import signal
import subprocess

from demo import attached, fire, kernel_hooks, read
from ftrace import EventTest, enable, values
from harness import run, slow, tapline, trace, wait_until

ENGINES = ("module",)
ROOT = "peers"
GUESTS = ("6.1", "6.12", "6.12-debug", "6.12-rt", "7.3")

PROBES = ("f:mine/number demo_number square n parity:string",
          "f:mine/left demo_number%return result=$retval",
          "t:mine/item demo_item_tp id=item->id",
          "f:mine/inner demo_inner depth", "f:mine/middle demo_middle%return")
FIRE = "sh -c 'echo numbers 1 >/proc/demo_values; echo all >/proc/demo_values'"
NUMBERS = ['square=1 n=-1 parity="odd"', 'square=0 n=0 parity="even"', 'square=1 n=1 parity="odd"']
PERF_RECORD = "perf record -qBN --no-bpf-event --synth=no -o perf.data"
COUNTER = 'tracepoint:mine:number { printf("bpf %d %d\\n", args.n, args.square); }'


class Peers(EventTest):
    modules = ("demo_values",)

    def setUp(self):
        super().setUp()
        tapline("add", *PROBES)
        for name in ("perf.data", "perf.data.old", "trace.dat"):
            self.scratch(name)

    def start_peer(self, command, armed):
        """Returns a call that stops it and gives its output."""
        log = self.scratch(f"{command[0]}.log")
        with open(log, "w") as file:
            peer = subprocess.Popen(command, stdout=file, stderr=file,
                                    env={**os.environ, "__BPFTRACE_NOTIFY_PROBES_ATTACHED": "1"})
        self.addCleanup(peer.wait)
        self.addCleanup(peer.kill)
        wait_until(lambda: armed in read(log) or peer.poll() is not None, command[0], 100)
        self.assertIsNone(peer.poll(), read(log))

        def stop(last=""):
            wait_until(lambda: last in read(log), last)
            peer.send_signal(signal.SIGINT)
            peer.wait()
            return read(log)
        return stop

    def test_perf_lists_counts_and_filters(self):
        self.assertIn("mine:number", run("perf list --raw-dump tracepoint").stdout.split())
        counts = run(f"perf stat -x, -e mine:number,mine:item -e mine:left --filter 'result < 0' "
                     f"{FIRE}").stderr
        self.assertEqual(re.findall(r"(?m)^(\d+),,mine:(\w+)", counts),
                         [("3", "number"), ("1", "item"), ("1", "left")])
        self.assertEqual(kernel_hooks(), [])

    @slow
    def test_perf_puts_samples_down_to_the_probed_code(self):
        run(f"{PERF_RECORD} -g -e mine:inner,mine:middle,mine:item {FIRE}")
        samples = run("perf script -F event,ip,sym").stdout.strip().split("\n\n")
        chains = [re.findall(r"(?m)^\s+[0-9a-f]+ (\S+)", sample) for sample in samples]
        self.assertEqual(chains[0][0], "demo_inspect")
        # On some kernels perf names the return address after the label that is there.
        self.assertEqual([name.removesuffix("_return") for name in chains[1][:4]],
                         ["demo_inner", "demo_middle", "tapline_trampoline", "demo_outer"])
        self.assertEqual(chains[2][0], "demo_outer")

    @slow
    def test_trace_cmd_records_and_reports(self):
        run(f"trace-cmd record -e mine:number -e mine:left -f 'result > 0' -e mine:item {FIRE}")
        report = run("trace-cmd report").stdout
        self.assertEqual(re.findall(r"(?m) (?:number|left|item): +\(.*?\) (.*)", report),
                         [NUMBERS[0], "result=1", *NUMBERS[1:], "id=-1"])

    def test_a_program_that_was_there_first_is_a_chance_of_a_miss(self):
        self.assertEqual(trace("mine:number", command=FIRE).summary["lost"], 0)
        self.start_peer(["bpftrace", "-B", "none", "-e", COUNTER], "PROBES_ATTACHED")
        self.assertEqual(trace("mine:number", command=FIRE, status=None).summary["lost"], 1)

    @slow
    def test_bpftrace_perf_and_ftrace_share_an_event(self):
        stop = self.start_peer(["bpftrace", "-B", "none", "-e", COUNTER], "PROBES_ATTACHED")
        self.assert_fails(["del", "mine/number"], 1, "a perf counter or an eBPF program")
        enable("mine/number")
        run(f"{PERF_RECORD} -e mine:number {FIRE}")
        self.assertEqual(re.findall(r"(?m)^bpf (.*)", stop("bpf 1 1")), ["-1 1", "0 0", "1 1"])
        self.assertEqual(re.findall(r"\) (.*)", run("perf script -F trace").stdout), NUMBERS)
        fire("demo_values", "numbers 0")
        self.assertEqual(values(), [f"number {text}" for text in (*NUMBERS, NUMBERS[1])])
        self.assertEqual(attached()[0]["recorded"], 4)
