# SPDX-License-Identifier: GPL-2.0
"""What the eBPF engine needs of its process, and what it leaves behind."""
import json
import os

from demo import ProbeTest, kernel_hooks, read
from harness import GUEST, Trace, run, slow, smoke, wait_until

ENGINES = ("bpf",)

# Before Linux 5.11, maps count as locked memory, whose limit only root can raise.
CAPABLE = (*("prlimit", "--memlock=unlimited") * (GUEST == "5.10"),
           "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
           "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon")
READ = ["dd", "if=/dev/zero", "of=/dev/null", "bs=4321", "count=1", "status=none"]
EVERY_KIND = ("f vfs_read", "f vfs_read%return", "p vfs_write", "r vfs_write", "t sched_wakeup",
              "sched:sched_switch", "syscall mount")


def objects():
    """The ids of all but those that bpftool makes for itself."""
    listed = [item for kind in ("prog", "link", "map")
              for item in json.loads(run(["bpftool", "-j", kind], status=None).stdout or "[]")]
    return sorted(item["id"] for item in listed
                  if not item.get("name", "").startswith(("pid_iter", "libbpf_", "iter")))


class Capabilities(ProbeTest):
    def traced(self, subcommand, *arguments):
        done = run([*CAPABLE, "tapline", subcommand, "--format", "json", *arguments, "--", *READ],
                   env={**os.environ, "TAPLINE_ENGINE": "auto"})
        return Trace(done.stdout, subcommand=subcommand)

    @smoke
    def test_bpf_and_perfmon_are_enough_for_an_ordinary_user(self):
        result = self.traced("trace", "f:f vfs_read count if count == 4321",
                             "f:x vfs_read%return $retval if count == 4321",
                             "t:t sys_exit ret if ret == 4321 && comm == \"dd\"")
        self.assertEqual(result.summary["engine"], "bpf")
        self.assertEqual([result.fields(name) for name in "fxt"],
                         [[{"count": 4321}], [{"$retval": 4321}], [{"ret": 4321}] * 2])

    @slow
    def test_what_needs_a_hidden_address_is_refused(self):
        done = run([*CAPABLE, "tapline", "trace", "f vfs_read @jiffies_64", "--", "true"], status=1)
        self.assertIn("hides its addresses", done.stderr)

    def test_they_are_enough_for_statistics_and_for_doctor(self):
        row, = self.traced("stat", "f vfs_read if count == 4321", "--by", "comm").rows
        self.assertEqual((row["key"], row["count"]), ({"comm": "dd"}, 1))
        self.assertRegex(run([*CAPABLE, "tapline", "doctor"]).stdout, "ok +engine .*eBPF")


class Kill(ProbeTest):
    @smoke
    def test_nothing_stays_attached_though_the_command_lives(self):
        before = objects()
        started = self.scratch("started")
        tracer = self.start(*(f"{probe} if $cpu == 99" for probe in EVERY_KIND), wait=False,
                            command=f": >{started}; exec sleep 600")
        self.addCleanup(run, f"kill -KILL -- -{tracer.pid}", status=None)
        wait_until(lambda: os.path.exists(started) or tracer.process.poll(), "the command")
        self.assertGreaterEqual(len(objects()), len(before) + len(EVERY_KIND), tracer.stderr)
        self.assertNotEqual(kernel_hooks(), [])
        tracer.kill()
        # The kernel frees programs and maps from a workqueue.
        wait_until(lambda: not kernel_hooks() and set(objects()) <= set(before), "them to go")
        self.assert_nothing_attached()
        self.assertEqual(read("/sys/kernel/tracing/kprobe_events"), "")
        run(f"kill -0 -- -{tracer.pid}")
