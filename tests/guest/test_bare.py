# SPDX-License-Identifier: GPL-2.0
"""A kernel with only the options that tapline cannot do without, as on many boards."""
import json
import os
import shutil

import ftrace
from demo import fire, read
from doctor import RELEASE, DoctorTest, findings
from harness import run, tapline, time_limit, trace

GUESTS = ("6.12-bare",)
VMLINUX = True

DWARF, BTF = "/usr/share/kernel/vmlinux", "/usr/share/kernel/vmlinux.btf"
POLL = "echo poll 21 >/proc/demo_a"
READ = "dd if=/dev/zero of=/dev/null bs=4321 count=1"
NAMED = {
    "f vfs_read count name=file->f_path.dentry->d_name.name:string if count == 4321":
        (4321, "zero"),
    "f vfs_read%return $retval if count == 4321": (4321,),
    "f vfs_read task=(task_struct)$current->comm if count == 4321": ("dd",),
    "t sched_process_exit name=p->comm": ("dd",),
}


class Bare(ftrace.EventTest, DoctorTest):
    modules = ("tapline", "demo_a")


class WithoutTypes(Bare):
    def test_numbered_arguments_events_and_a_modules_dwarf_work(self):
        self.assert_values({"f vfs_write n=$arg3:u64 if $arg3 == 8": (8,),
                            "e demo_a.demo_a_polled t=$twice:s32": (42,),
                            "t demo_a_polled n": (21,), "f demo_poll%return n $retval": (21, 22),
                            "r demo_poll $retval": (22,)},
                           "-F", command=POLL)
        result = trace("-F", "sched:sched_process_exec", "t sys_enter n=$arg2:u32 if $arg2 == 231",
                       command=["/bin/true"])
        self.assertEqual(result.values("filename", "sched_process_exec"), ["/bin/true"])
        self.assertEqual(result.values("n", "sys_enter"), [231])

    def test_statistics_recordings_and_added_events_work(self):
        tapline("add", "f:mine/poll demo_poll n")
        ftrace.enable("mine/poll")
        rows = trace("f demo_poll", "--by", "n", command=POLL, subcommand="stat").rows
        self.assertEqual([(row["key"], row["count"]) for row in rows], [({"n": 21}, 1)])
        self.assertEqual(ftrace.values(), ["poll n=21"])
        self.addCleanup(shutil.rmtree, "/tmp/bare")
        tapline("record", "-o", "/tmp/bare", "--stack", "f demo_poll n", "--", "sh", "-c", POLL)
        self.assertRegex(tapline("report", "/tmp/bare").stdout, r"(?s)n=21.*vfs_write")

    def test_a_module_hooks_a_function_by_name(self):
        for module in ("demo_hits", "demo_values", "demo_client"):
            self.load_module(module)
        self.addCleanup(fire, "demo_client", "unhook")
        for function in ("vfs_read", "__x64_sys_execve", "proc_reg_write"):
            fire("demo_client", f"entry {function}")
            run(f"{POLL}; {READ}")
            self.assertGreater(json.loads(read("/proc/demo_client_seen"))["entries"], 0)
        with self.assertRaises(FileNotFoundError):
            fire("demo_client", "entry vfs_raed")

    def test_what_is_missing_is_refused_by_name(self):
        for arguments, option in ((["p demo_poll"], "CONFIG_KPROBES"),
                                  (["r demo_poll $stack"], "CONFIG_KRETPROBES"),
                                  (["--kretprobe", "f demo_poll%return"], "CONFIG_KRETPROBES"),
                                  (["f vfs_read%return"], "CONFIG_KRETPROBES"),
                                  (["f demo_poll @jiffies"], "CONFIG_KALLSYMS_ALL"),
                                  (["f vfs_read count"], "CONFIG_DEBUG_INFO_BTF.*--vmlinux"),
                                  (["syscall read"], "CONFIG_FTRACE_SYSCALLS")):
            with self.subTest(arguments):
                done = tapline("trace", *arguments, "--", "true", status=None)
                self.assertIn(done.returncode, (1, 2))
                self.assertRegex(done.stderr, option)
        self.assertEqual(read("/sys/kernel/tracing/enabled_functions"), "")

    def test_doctor_warns_of_each_and_finds_no_error(self):
        warnings = " ".join(f["message"] for f in findings(status=0) if f["severity"] == "warning")
        for option in ("KPROBES", "KRETPROBES", "KALLSYMS_ALL", "DEBUG_INFO_BTF"):
            self.assertIn(f"CONFIG_{option}", warnings)


class WithTypes(Bare):
    def place(self, file, path):
        os.symlink(file, path)
        self.addCleanup(os.unlink, path)

    def assert_names_work(self, *options):
        self.assert_values(NAMED, "-F", *options, command=READ.split())

    def test_btf_that_is_named(self):
        self.assert_names_work("--vmlinux", BTF)
        self.assertIn("size_t count", run(f"TAPLINE_VMLINUX={BTF} tapline list vfs_read").stdout)

    def test_btf_in_a_usual_place(self):
        self.place(BTF, f"/lib/modules/{RELEASE}/vmlinux.btf")
        self.assert_names_work()
        self.assert_finds(findings(), "btf", "ok", "vmlinux.btf")

    @time_limit(600)
    def test_dwarf_in_a_usual_place(self):
        self.place(DWARF, f"/boot/vmlinux-{RELEASE}")
        self.assert_names_work()
        self.assert_finds(findings(), "btf", "note", "DWARF in /boot/vmlinux.*pahole")

    @time_limit(600)
    def test_dwarf_and_btf_give_the_same_plans(self):
        probes = ["f vfs_read count file->f_inode->i_ino", "t sched_switch prev->pid next->comm",
                  "f hrtimer_start_range_ns mode if mode == HRTIMER_MODE_REL",
                  "t kfree (sk_buff)ptr->len", "kmem:kmalloc"]
        from_dwarf, from_btf = ([line for line in tapline("check", "--plan", "--vmlinux", file,
                                                          *probes).stdout.splitlines()
                                 if line.startswith("  |")] for file in (DWARF, BTF))
        self.assertGreater(len(from_btf), 15)
        self.assertEqual(from_dwarf, from_btf)

    def test_the_types_of_another_kernel_are_refused(self):
        with open(BTF, "rb") as file:
            other = self.scratch("other.btf", file.read().replace(b"\0__x64_sys_", b"\0__x65_sys_"))
        self.assert_refused("f vfs_read count", "BTF of another kernel",
                            options=("--vmlinux", other))
        self.assert_refused("f vfs_read count", "another build", options=("--vmlinux", "/bin/ls"))
        self.place(other, f"/boot/vmlinux-{RELEASE}.btf")
        self.assert_refused("f vfs_read count", "BTF of another kernel")
