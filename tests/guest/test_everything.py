# SPDX-License-Identifier: GPL-2.0
"""Whatever can be probed is, with strings and stacks. That includes what tapline itself calls."""
import re
import shutil

from demo import ProbeTest, read, symbol_table, traceable
from harness import SLOWDOWN, Trace, system, tapline, time_limit

SLOW = True
# A boot of its own, since tapline.ko may stay in use.
BOOT_ARGS = "softlockup_panic=1"

BATCH = 1000
# Whatever is on the stack is taken for a pointer, so many reads fault.
STRINGS = "$comm $caller:symstr +0($stack1):string +0($stack2):ustring"
# At an exit, $stack would mean a kretprobe, and the kernel is slow to arm thousands of those.
EXIT_STRINGS = "$comm $caller:symstr +0($caller):string +0($caller):ustring"
# Processes, files, memory, signals, sockets and timers.
WORKLOAD = """
    busybox sh -c 'echo x >/tmp/file; cat /tmp/file /proc/self/stat; rm /tmp/file' >/dev/null
    busybox ping -qc1 127.0.0.1 >/dev/null
    busybox sleep 9 & kill $!; busybox sleep 0.1"""


class Everything(ProbeTest):
    def record(self, probes):
        """Returns the summary. Rings that overflow keep the reader's work in bounds."""
        path = self.scratch("probes", "\n".join(probes))
        done = tapline("record", "-o", "/tmp/everything", "--format=json", "-b16K", "--stack",
                       "-f", path, "--", "dash", "-c", WORKLOAD)
        shutil.rmtree("/tmp/everything")
        self.assert_nothing_attached()
        return Trace(done.stdout, subcommand="record").summary

    def record_every_function(self, suffix, fields):
        names = [name for name in traceable() if " " not in name and "ftrace_invalid" not in name]
        batches = len(names) // BATCH + 1
        probes = []
        for batch in range(0, batches, SLOWDOWN):
            # Neighbours call each other, and an emulated CPU could not keep up with its timer.
            chosen = names[batch::batches]
            print(f"batch {batch + 1} of {batches}, from {chosen[0]}")
            armed = self.record(f"f {name}@all{suffix} {fields}" for name in chosen)["probes"]
            self.assertGreaterEqual(len(armed), len(chosen))
            probes += armed
        self.tell(probes, 1000 // SLOWDOWN)

    def tell(self, probes, least_hit):
        hit = sum(probe["hits"] > 0 for probe in probes)
        print(f"{len(probes)} probes, of which {hit} had {sum(p['hits'] for p in probes)} hits")
        self.assertGreater(hit, least_hit)

    @time_limit(3600)
    def test_every_entry(self):
        self.record_every_function("", STRINGS)

    @time_limit(3600)
    def test_every_exit(self):
        self.record_every_function("%return", EXIT_STRINGS)
        # Some kernel threads have gone to sleep in a function that was wrapped.
        if int(read("/sys/module/tapline/parameters/calls_in_flight")):
            system.pinned_modules.add("tapline")

    @time_limit(900)
    def test_all_tracepoints_at_once(self):
        probes = self.record([f"t * {STRINGS}"])["probes"]
        in_the_kernel = set(re.findall(r" __traceiter_(\w+)\n", symbol_table()))
        # An event's name gets an underscore before a leading digit.
        probed = {re.sub(r"^.*/(_(?=\d))?", "", probe["event"]) for probe in probes}
        self.assertEqual(in_the_kernel - probed, set())
        self.tell(probes, 50)
