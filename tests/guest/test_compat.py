# SPDX-License-Identifier: GPL-2.0
"""tapline compat as a wrapper: its mounts, its signals, and who gets which line."""
import errno
import os
import re
import signal
import subprocess

from harness import TestCase, only_on, run, tapline, unload_module, write

ENGINES = ("module",)

TRACING = "/sys/kernel/tracing"


def compat(script, *options, status=0):
    return tapline("compat", *options, "--", "bash", "-ec", f"cd {TRACING}\n{script}",
                   status=status)


class Compat(TestCase):
    def setUp(self):
        run(f": >{TRACING}/error_log")
        self.addCleanup(compat, "echo 0 >events/enable; : >dynamic_events; : >error_log; : >trace")

    def test_a_script_traces_with_its_events_which_outlive_it(self):
        done = compat("""
            echo 'f:io/read vfs_read count' >>dynamic_events
            echo 'p:io/write vfs_write count' >>/sys/kernel/debug/tracing/dynamic_events
            echo 'p:io/plain vfs_write' >>dynamic_events
            for event in events/io/{read,write}; do
                echo 'count == 4321' >$event/filter; echo 1 >$event/enable
            done
            dd if=/dev/zero of=/dev/null bs=4321 count=1 status=none
            if : >dynamic_events || echo -:io/read >>dynamic_events; then exit 1; fi
            echo 0 >events/io/enable
            cat dynamic_events error_log trace; exit 7""", status=7)
        self.assertEqual(done.stdout.splitlines()[:4],
                         ["f:io/read vfs_read count=count", "p:io/write vfs_write count=count",
                          "p:io/plain vfs_write", "# tracer: nop"])
        self.assertEqual(re.findall(r" (\w+): \(vfs_\S+\) count=(\d+)", done.stdout),
                         [("read", "4321"), ("write", "4321")])
        self.assertEqual(done.stderr.count(os.strerror(errno.EBUSY)), 2)
        # Only 6.1's kprobes cannot take an argument by name.
        self.assertEqual(re.findall(r"io/\w+", tapline("events").stdout),
                         ["io/read"] + ["io/write"] * os.uname().release.startswith("6.1."))

    def test_an_unknown_tracepoint_waits_for_any_module(self):
        self.addCleanup(unload_module, "demo_a")
        self.addCleanup(unload_module, "demo_b")
        done = compat("""
            echo 't:late/tick demo_a_polled $arg1:s32' >>dynamic_events
            echo 1 >events/late/tick/enable
            modprobe demo_b
            for round in 1 2; do modprobe demo_a cookie=$round; rmmod demo_a; done
            modprobe demo_a cookie=3
            if echo 't:late/tick demo_a_polled arg1=$arg1:s32' >>dynamic_events; then exit 1; fi
            cat trace""")
        self.assertIn("late/tick: the tracepoint is not there", done.stderr)
        self.assertEqual(re.findall(r" tick: \(.*\) arg1=(-?\d+)", done.stdout), ["1", "2", "3"])

    def test_the_log_has_the_last_eight_of_the_kernels_errors_and_ours(self):
        log = compat("""
            for n in 1 2 3; do
                for line in "f vfs_read cuont$n" "p no_such_$n+x" "p vfs_read count no$n"; do
                    if echo "$line" >>dynamic_events; then exit 1; fi
                done
            done
            cat error_log""").stdout
        self.assertEqual(re.findall(r"(trace_\w+): error: .*\n  Command: (.*)\n", log), [
            entry for n in "123" for entry in (("trace_fprobe", f"f vfs_read cuont{n}"),
                                               ("trace_kprobe", f"p no_such_{n}+x"),
                                               ("trace_kprobe", f"p vfs_read count no{n}"))][1:])
        self.assertIn('did you mean "count"?', log)

    @only_on("6.1")
    def test_a_line_that_the_kernel_could_read_still_joins_our_kprobe(self):
        done = compat("""
            echo 'p:io/size vfs_read count' >>dynamic_events
            echo 'p:io/size vfs_write count=%dx:u64' >>dynamic_events
            echo 'f vfs_write $$args' >>dynamic_events
            cat dynamic_events error_log""")
        self.assertEqual(done.stdout.splitlines(), [
            "p:io/size vfs_read count=count", "p:io/size vfs_write count=%dx:u64",
            "f:fprobes/vfs_write__entry vfs_write file=file buf=buf count=count pos=pos"])

    def test_a_write_of_megabytes_is_cut_only_between_lines(self):
        write("/tmp/lines", f"# {'x' * 996}\n" * 2200 + "t kfree\n")
        self.addCleanup(os.unlink, "/tmp/lines")
        done = compat("dd if=/tmp/lines of=dynamic_events bs=4M status=none; cat dynamic_events")
        self.assertEqual(done.stdout, "t:tracepoints/kfree kfree\n")

    def test_others_see_no_mounts_and_a_trap_can_still_delete(self):
        script = f"""trap 'echo -:kfree >>{TRACING}/dynamic_events; exit 9' TERM
            echo 't kfree' >>{TRACING}/dynamic_events
            grep -c fuse.tapline /proc/mounts
            while :; do sleep 0.1; done"""
        # With shared mounts, as under systemd, where a careless mount would reach everyone.
        run("mount --make-rshared /")
        self.addCleanup(run, "mount --make-rprivate /")
        with subprocess.Popen(["tapline", "compat", "--", "sh", "-c", script],
                              stdout=subprocess.PIPE, text=True) as process:
            self.addCleanup(process.kill)
            inside = process.stdout.readline()
            outside = run("cat /proc/mounts").stdout
            process.send_signal(signal.SIGTERM)
        self.assertEqual((inside, process.returncode), ("6\n", 9))
        self.assertNotIn("tapline", outside)
        self.assertEqual(tapline("events").stdout, "")

    def test_one_inside_another_has_its_own_dialect_and_lists_each_event_once(self):
        done = compat("""
            echo 't kfree' >>dynamic_events
            tapline compat --dialect 7.3 -- sh -ec '
                echo "f:io/read vfs_read pid=\\$current->pid" >>dynamic_events; cat dynamic_events'
            grep -c this_cpu README || wc -l <dynamic_events""")
        self.assertEqual(done.stdout.splitlines(), [
            "t:tracepoints/kfree kfree", "f:io/read vfs_read pid=$current->pid", "0", "2"])

    def test_it_mounts_tracefs_where_nobody_has(self):
        done = run(["unshare", "-m", "sh", "-ec", f"""umount -l {TRACING} /sys/kernel/debug
            tapline compat --dialect 7.3 -- grep -c -e '<tracepoint>' -e this_cpu {TRACING}/README
            ls {TRACING}"""])
        self.assertEqual(done.stdout, "2\n")

    def test_what_stops_it_is_named(self):
        self.assertIn("command not found", tapline("compat", "--", "nope", status=127).stderr)
        self.assertIn("6.12 or 7.3", compat("", "--dialect", "6.1", status=2).stderr)
        self.assertIn("sudo", run("tapline compat -- true", user=65534, status=1).stderr)
