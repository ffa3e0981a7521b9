# SPDX-License-Identifier: GPL-2.0
"""Lines and inlined functions of the running kernel itself, which clang built with LTO."""
import json
import os
import shutil

from harness import TestCase, slow, tapline, time_limit, trace

GUESTS = ("6.12-clang",)
VMLINUX = True
SLOW = True

READ = "dd if=/dev/zero of=/dev/null bs=4321 count=5"


@slow
class Kernel(TestCase):
    def setUp(self):
        """Where Debian's debug package would put it."""
        os.makedirs("/usr/lib/debug/boot")
        self.addCleanup(shutil.rmtree, "/usr/lib/debug/boot")
        os.symlink("/usr/share/kernel/vmlinux", f"/usr/lib/debug/boot/vmlinux-{os.uname().release}")

    @time_limit(600)
    def test_a_parameter_has_its_value_from_line_to_line(self):
        listed = map(json.loads, tapline("list", "--format", "json", "--lines",
                                         "vfs_read").stdout.splitlines())
        probes = [f"{row['probe']} count @init_task.comm" for row in listed
                  if "count" in (v["name"] for v in row["variables"])]
        # A later one starts with the check of an indirect call, which kCFI keeps kprobes off.
        result = trace("-F", *probes[:5], command=READ)
        reads = trace("-F", "f vfs_read count", command=READ).values("count")
        self.assertEqual(set(result.values("count")) - {None}, set(reads))
        self.assertEqual(set(result.values("@init_task.comm")), {"swapper/0"})

    @time_limit(600)
    def test_a_function_that_is_only_inlined_has_each_call_once_with_its_lines(self):
        result = trace("-F", "--inlined", "--lines", "--stack", 'f add_rchar if comm == "dd"',
                       'f vfs_read%return if $retval > 0 && comm == "dd"', command=READ)
        inlined = [";".join(event["stack"]) for event in result.named("add_rchar__entry")
                   if event["stack"][0].startswith("vfs_read+")]
        self.assertEqual(len(inlined), len(result.named("vfs_read__exit")))
        self.assertRegex(inlined[-1],
                         r"^vfs_read\+\w+ at fs/read_write.c:\d+ > add_rchar at include/linux/"
                         r"sched/xacct.h:\d+;.*ksys_read\S* at fs/read_write.c:\d+;")
