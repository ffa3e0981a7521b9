# SPDX-License-Identifier: GPL-2.0
"""An address has the name that it had when it was hit, or none."""
import ctypes
import os
import signal
import struct
import time

from demo import KERNEL_POINTER, X86, Like, fire, read
from harness import bpf_only, load_module, module_only, unload_module
from recordings import RecordingTest

BPF_PROG_LOAD, BPF_PROG_TEST_RUN = 5, 10
HELPER = "bpf_get_numa_node_id"
# call HELPER; exit
INSTRUCTIONS = struct.pack("<BBhiBBhi", 0x85, 0, 0, 42, 0x95, 0, 0, 0)


def bpf(command, attributes):
    result = ctypes.CDLL(None, use_errno=True).syscall(321 if X86 else 280, command,
                                                       ctypes.create_string_buffer(attributes),
                                                       len(attributes))
    assert result >= 0, os.strerror(ctypes.get_errno())
    return result


def address_of(module):
    return next(line.split()[5] for line in read("/proc/modules").splitlines()
                if line.startswith(f"{module} "))


def in_module(module):
    return Like(rf"[\w.]+\+0x[0-9a-f]+ \[{module}\]")


@module_only("--wait")
class Names(RecordingTest):
    def setUp(self):
        super().setUp()
        for module in "demo_a", "demo_b", "demo_z":
            self.addCleanup(unload_module, module)

    def start_all(self, *probes):
        """A trace, a stat and a recording."""
        return (self.start("--wait", *(f"{probe} at=$caller:symbol" for probe in probes)),
                self.start("--wait", *probes, "--by", "at=$caller:symbol", subcommand="stat"),
                self.start_recording("--wait",
                                     *(f"{probe} at=$caller:symbol" for probe in probes)))

    def stop_all(self, tracers):
        traced, counted, _ = (tracer.stop() for tracer in tracers)
        return (traced.values("at"), [row["key"]["at"] for row in counted.rows],
                self.report().values("at"))

    def run_program(self, name):
        code, licence, packet = map(ctypes.create_string_buffer, (INSTRUCTIONS, b"GPL", 64))
        program = bpf(BPF_PROG_LOAD, struct.pack("<IIQQ24x16s", 1, 2, ctypes.addressof(code),
                                                 ctypes.addressof(licence), name))
        self.addCleanup(os.close, program)
        bpf(BPF_PROG_TEST_RUN, struct.pack("<I4xI4xQ56x", program, 64, ctypes.addressof(packet)))

    def take_the_place_of(self, address):
        """demo_z is as large as demo_a, so it fits in no lower gap. The kernel frees a module's
        addresses lazily, and each unloading helps that along."""
        for _ in range(6):
            load_module("demo_z")
            if address_of("demo_z") == address:
                return True
            unload_module("demo_z")
        return False

    def replace_a_with_z(self):
        """Returns how often demo_a was loaded. A lower gap may have opened since the first time."""
        for loads in range(1, 6):
            # Its init code calls demo_poll() too.
            load_module("demo_a")
            address = address_of("demo_a")
            fire("demo_a", "poll 1")
            unload_module("demo_a")
            if self.take_the_place_of(address):
                return loads
            self.note_retry(f"demo_z was not loaded at {address}")
        self.fail("demo_z never took the place of demo_a")

    def test_a_module_never_lends_its_names_to_the_one_that_was_there_before(self):
        tracers = self.start_all("f demo_a:demo_poll", "f demo_z:demo_poll")
        for tracer in tracers:
            tracer.send_signal(signal.SIGSTOP)
        loads = self.replace_a_with_z()
        fire("demo_z", "poll 2")
        traced, counted, recorded = self.stop_all(tracers)
        self.assertEqual(traced, [KERNEL_POINTER] * 2 * loads + [in_module("demo_z")])
        self.assertEqual(recorded, traced)
        self.assertEqual(counted, [KERNEL_POINTER] * max(len(counted), 3))

    def test_code_that_comes_later_gets_its_name(self):
        tracers = self.start_all("f demo_b:demo_poll", f"f {HELPER}")
        load_module("demo_b")
        fire("demo_b", "poll 2")
        tracers[0].wait_for_output("[demo_b]")
        self.run_program(b"latecomer")
        for names in self.stop_all(tracers):
            self.assertCountEqual(names, [
                in_module("demo_b"), Like(r"bpf_prog_\w+_latecomer\+0x[0-9a-f]+ \[bpf\]")])


class Variables(RecordingTest):
    """module_load's argument points into the data of the module that has just come."""

    def setUp(self):
        super().setUp()
        for module in "demo_a", "demo_z":
            self.addCleanup(unload_module, module)

    @bpf_only("not seeing where a module's data lay")
    def test_a_later_module_names_only_the_hits_that_came_after_the_other_had_gone(self):
        counter = self.start("t module_load", "--by", "at=mod:symbol", subcommand="stat")
        tracer = self.start("t module_load at=mod:symbol", "t module_free")
        load_module("demo_a")
        tracer.wait_for_output("[demo_a]")
        unload_module("demo_a")
        tracer.wait_for_output("module_free")
        # A module leaves the kernel's list a moment after that event.
        time.sleep(1)
        load_module("demo_z")
        self.assertEqual(tracer.stop().values("at", "module_load"),
                         [Like(r".* \[demo_a\]"), Like(r".* \[demo_z\]")])
        self.assertNotIn("demo_z", str([row["key"]["at"] for row in counter.stop().rows]))
