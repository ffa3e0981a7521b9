# SPDX-License-Identifier: GPL-2.0
"""Names for numbers, against ftrace's text for the same events and against known workloads."""
import json
import os
import re
import shutil
import tempfile

import ftrace
from harness import ENGINE, TestCase, run, smoke, tapline, time_limit, trace, write

LOAD = """
import fcntl, os, socket, time
for family, address in (socket.AF_INET, "127.0.0.1"), (socket.AF_INET6, "::1"):
    with socket.create_server((address, 0), family=family) as server:
        with socket.create_connection(server.getsockname()[:2]) as client:
            with server.accept()[0] as peer:
                client.send(b"x")
                peer.recv(1)
with open("/tmp/locked", "w") as file:
    fcntl.lockf(file, fcntl.LOCK_EX)
with open("/usr/bin/bash", "rb") as file:
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    file.read(1 << 18)
for _ in range(20):
    time.sleep(0.001)
"""

# For each event and field: where ftrace's line has its name.
ORACLE = {
    "kmem:kmalloc": {"call_site": r"call_site=(.*?) ptr=", "gfp_flags": r"gfp_flags=(\S+)"},
    "kmem:mm_page_alloc": {"gfp_flags": r"gfp_flags=(\S+)"},
    "sched:sched_switch": {"prev_state": r"prev_state=(\S+)"},
    "timer:hrtimer_start": {"function": r"function=(.*?) expires="},
    "sock:inet_sock_set_state": {
        "family": r"family=(\S+)", "protocol": r"protocol=(\S+)", "saddr": r"saddr=(\S+)",
        "daddr_v6": r"daddrv6=(\S+)", "oldstate": r"oldstate=(\S+)", "newstate": r"newstate=(\S+)"},
    "tcp:tcp_probe": {"saddr": r"src=(\S+)", "daddr": r"dest=(\S+)"},
    "filelock:posix_lock_inode": {"type|fl_type": r"fl_type=(\S+)"},
    "filemap:mm_filemap_add_to_page_cache": {"s_dev": r"dev (\d+:\d+)"},
}


def as_tapline_writes(field, text):
    """tapline leaves out a symbol's size, and always has a comma in a device."""
    return text.replace(":", ",") if field == "s_dev" else re.sub(r"/0x[0-9a-f]+", "", text)


class Oracle(ftrace.EventTest):
    @smoke
    @time_limit(300)
    def test_names_are_those_that_ftrace_prints(self):
        instance = self.instance("oracle")
        write(f"{instance}/buffer_size_kb", 8192)
        write(f"{instance}/tracing_on", 0)
        ftrace.enable(*(event.replace(":", "/") for event in ORACLE), instance=instance)
        # ftrace sees only the load's thread, and only during a part of tapline's run.
        program = (f"import os\ndef put(name, text): open('{instance}/' + name, 'w').write(text)\n"
                   f"put('set_event_pid', str(os.getpid())); put('tracing_on', '1')\n{LOAD}\n"
                   "put('tracing_on', '0')")
        result = trace("-b", "16M", *ORACLE, command=["python3", "-S", "-c", program])
        # The kernel skips an eBPF program on an event that interrupts another.
        skipped = sum(probe["losses"]["missed"] for probe in result.summary["probes"]
                      if ENGINE == "bpf")
        self.assertEqual(result.summary["lost"], skipped)
        lines = ftrace.lines(instance)
        for event, fields in ORACLE.items():
            name = event.split(":")[1]
            theirs = {tuple(as_tapline_writes(field, re.search(pattern, line)[1])
                            for field, pattern in fields.items())
                      for line in lines if line.startswith(name + ": ")}
            ours = {tuple(next((text for label, text in hit.get("names", {}).items()
                                if re.fullmatch(field, label)), None) for field in fields)
                    for hit in result.named(name)}
            self.assertTrue(theirs, event)
            self.assertLessEqual(len(theirs - ours), skipped, f"{event}: {theirs} and {ours}")
            self.assertEqual([names for names in ours if not any(names)], [], event)


class Workloads(TestCase):
    def setUp(self):
        self.scratch = tempfile.mkdtemp()
        self.addCleanup(shutil.rmtree, self.scratch)

    def test_filters_take_the_names_that_fields_are_shown_with(self):
        result = trace("kmem:kmalloc if gfp_flags & __GFP_ZERO",
                       "t kmalloc gfp_flags if gfp_flags == (GFP_KERNEL|__GFP_ZERO)",
                       "sched:sched_switch if prev_state == S", command="sleep 0.1")

        def names(event, field):
            return {hit["names"][field] for hit in result.named(event)}

        self.assertEqual({"__GFP_ZERO" in name for name in names("kmem/kmalloc", "gfp_flags")},
                         {True})
        self.assertEqual(names("tracepoints/kmalloc", "gfp_flags"), {"GFP_KERNEL|__GFP_ZERO"})
        self.assertEqual(names("sched_switch", "prev_state"), {"S"})

    @smoke
    def test_system_calls_have_flags_modes_signals_and_errors(self):
        program = ("import os, signal\nos.kill(os.getpid(), signal.SIGWINCH)\n"
                   "os.open('/no/where', os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o640)")
        result = trace("-F", "syscall openat%return flags mode $retval if flags & O_NOFOLLOW",
                       "syscall kill", command=["python3", "-S", "-c", program], status=1)
        self.assertEqual([event["names"] for event in result.events], [
            {"sig": "SIGWINCH"},
            {"flags": "O_RDWR|O_CREAT|O_NOFOLLOW|O_CLOEXEC", "mode": "0640", "$retval": "ENOENT"}])

    def test_a_recording_has_the_names(self):
        path = f"{self.scratch}/recording"
        tapline("record", "-o", path, "-F", "f vfs_write file->f_flags file->f_inode->i_mode "
                "file->f_inode->i_rdev file->f_op->write", "--", "bash", "-c", "echo >/dev/null")
        self.assertRegex(tapline("report", path).stdout,
                         r"f_flags=\d+ \(O_WRONLY\|O_LARGEFILE\) \S+=8630 \(S_IFCHR\|0666\) "
                         r"\S+=1048579 \(1,3\) \S+=0xf\w+ \(write_null\)\n")

    def test_keys_have_names_unless_probes_disagree(self):
        arguments = ("-F", "syscall kill", "--by", "sig")
        command = ["bash", "-c", "kill -WINCH $$"]
        row, = trace(*arguments, subcommand="stat", command=command).rows
        self.assertEqual((row["key"], row["names"]), ({"sig": 28}, {"sig": "SIGWINCH"}))
        self.assertIn("28 (SIGWINCH)", tapline("stat", *arguments, "--", *command).stdout)
        row, = trace("-F", "syscall kill v=sig", "syscall tkill v=pid", "--by", "v",
                     subcommand="stat", command=command).rows
        self.assertNotIn("names", row)

    def test_cgroups_that_come_and_go_get_their_own_path_or_none(self):
        root = f"{self.scratch}/cgroup root"
        os.mkdir(root)
        run(["mount", "-t", "cgroup2", "none", root])
        self.addCleanup(run, ["umount", root])
        self.addCleanup(os.rmdir, f"{root}/later")
        script = ('cd "$0"; mkdir later brief; for group in early later brief .; do '
                  "echo $$ >$group/cgroup.procs; kill -0 $$; done; rmdir early brief")
        arguments = ("-F", "syscall kill $cgroup", "--", "bash", "-c", script, root)
        path = f"{self.scratch}/recording"

        def assert_paths(output):
            lines = [json.loads(line) for line in output.splitlines()]
            paths = [line.get("names", {}).get("$cgroup") for line in lines if "fields" in line]
            self.assertIn(paths, [["/early", "/later", brief, "/"] for brief in ("/brief", None)])

        os.mkdir(f"{root}/early")
        assert_paths(tapline("trace", "--format", "json", *arguments).stdout)
        os.rmdir(f"{root}/later")
        os.mkdir(f"{root}/early")
        tapline("record", "-o", path, *arguments)
        assert_paths(tapline("report", "--format", "json", path).stdout)
