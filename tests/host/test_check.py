# SPDX-License-Identifier: GPL-2.0
"""tapline check against a real kernel's BTF. With --btf, it never opens the device."""
import json
import os
import resource
import subprocess
import unittest

import guarded  # noqa: F401


def check(*arguments, stdin=""):
    command = [os.environ["TAPLINE"], "check", "--btf", os.environ["TAPLINE_TEST_BTF"], *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)


def module(name):
    return "--module=" + os.path.join(os.environ["TAPLINE_TEST_MODULES"], name + ".ko")


class Check(unittest.TestCase):
    def probes(self, *arguments, **options):
        done = check("--format", "json", *arguments, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def locations(self, *arguments):
        probe, = self.probes(*arguments)
        return {field["label"]: field["location"] for field in probe["fields"]}

    def test_text_shows_the_hook_and_each_field(self):
        done = check("f vfs_read count name=buf:ustring $retval")
        self.assertEqual((done.returncode, done.stderr), (0, ""))
        self.assertEqual(done.stdout.splitlines(), [
            "fprobes/vfs_read__exit: exit of vfs_read",
            "  ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)",
            "  count    size_t   rdx",
            "  name     ustring  +u0(rsi)",
            "  $retval  ssize_t  rax  (names: error)",
            "  by trampoline",
        ])

    def test_json_is_a_line_a_probe(self):
        first, second = self.probes("-f", "-", "p vfs_read+4", stdin="t  kfree ptr # freed\r\n")
        self.assertEqual(first, {
            "event": "tracepoints/kfree", "probe": "t kfree ptr", "source": "tracepoint",
            "symbol": "kfree", "offset": 0, "module": None, "waiting": False,
            "prototype": "void kfree(unsigned long call_site, const void *ptr)",
            "fields": [{"label": "ptr", "type": "const void *", "location": "rdx"}],
            "engine": "module",
            "route": "tracepoint", "route_reason": None, "warnings": [],
        })
        self.assertEqual((second["event"], second["offset"]), ("kprobes/p_vfs_read_4", 4))

    def test_a_bad_probe_is_status_2_and_nothing_else_is_shown(self):
        done = check("t kfree ptr", "f vfs_read cuont")
        self.assertEqual((done.returncode, done.stdout), (2, ""))
        self.assertEqual(done.stderr.splitlines(), [
            'tapline: vfs_read has no argument "cuont"; did you mean "count"?',
            "  f vfs_read cuont",
            "             ^^^^^",
            "  ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)",
        ])

    def test_arguments_are_where_the_calling_convention_puts_them(self):
        self.assertEqual(self.locations("f __sys_bpf $arg*"),
                         {"cmd": "rdi", "uattr[0]": "rsi", "uattr[1]": "rdx", "size": "rcx"})
        self.assertEqual(self.locations("f do_mmap pgoff $arg8"),
                         {"pgoff": "stack+0", "$arg8": "stack+8"})
        self.assertEqual(self.locations("f ip_send_check v=iph->version"),
                         {"v": "+0(rdi) bits 4-7"})

    def test_the_plan_and_warnings_can_be_seen(self):
        done = check("--plan", "--stack", "f vfs_read if count < 0")
        self.assertIn('warning: "count < 0" is always false', done.stderr)
        self.assertIn("|  field 0: [frames 64]\n", done.stdout)

    def test_text_in_a_probe_cannot_reach_the_terminal(self):
        done = check("--plan", 'f kfree \\"\x1b[2J" if comm == "\x1b[2J"')
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertNotIn("\x1b", done.stdout)

    def test_a_plan_depends_on_the_module_whose_types_it_took(self):
        own, foreign, plain = self.probes(
            "--plan", module("demo_values"), "f demo_take_pair (demo_item)before->next",
            "f kfree (demo_item)object->next", "f kfree (list_head)object->next")
        self.assertRegex(own["plan"], r"place 0: demo_values:demo_take_pair, build \w{40}\nfield")
        self.assertRegex(foreign["plan"], r"place 1: demo_values:, build \w{40}\n")
        self.assertNotIn("place 1", plain["plan"])

    def test_every_tracepoint_compiles_with_all_of_its_arguments(self):
        probes = self.probes("t * $arg*")
        self.assertGreater(len(probes), 500)
        self.assertEqual([probe["warnings"] for probe in probes if probe["warnings"]], [])

    def test_every_system_call_has_regs_and_a_signed_result(self):
        probes = self.probes("f __x64_sys_* regs->di $retval")
        self.assertGreater(len(probes), 400)
        self.assertEqual({(probe["fields"][1]["type"], *probe["warnings"]) for probe in probes},
                         {("long",)})

    def test_a_glob_warns_once_of_each_kind_unless_asked(self):
        line = "f *filp_open%return if $retval < 0"
        brief, = check(line).stderr.splitlines()
        self.assertRegex(brief, r"always false in \w*filp_open, since .* is a pointer; "
                                r"IS_ERR\(\$retval\).*1 more like it, which --all-warnings")
        full = check("--all-warnings", line).stderr
        self.assertIn("always false in filp_open,", full)
        self.assertIn("always false in do_filp_open,", full)

    def test_each_reason_to_leave_a_match_out_is_given(self):
        line = "f kmem_cache_*%return $retval $arg2"
        brief = check(line).stderr.splitlines()
        self.assertEqual(sorted(text.split()[-1] for text in brief), ["argument", "nothing"], brief)
        self.assertEqual(check("--all-warnings", line).stderr.count(" is left out, "),
                         sum(int(text.split()[2]) for text in brief))

    def test_a_member_of_current_costs_little_more_than_a_plain_field(self):
        def seconds(field):
            before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
            self.assertEqual(check("f v* " + " ".join([field] * 19)).returncode, 0)
            return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before

        self.assertLess(seconds("$current->pid"), 3 * seconds("$pid"))

    def test_a_glob_takes_uid_for_an_argument_if_any_match_has_one(self):
        names = [probe["event"] for probe in self.probes("f __sys_set[ug]id if uid == 0")]
        self.assertEqual(names, ["fprobes/__sys_setuid__entry"])
        self.assertEqual(len(self.probes("f __sys_set[ug]id if $uid == 0 && ppid > 1")), 2)

    def test_list_shows_types_with_their_members(self):
        def listed(*arguments, status=0):
            done = subprocess.run([os.environ["TAPLINE"], "list", "--btf",
                                   os.environ["TAPLINE_TEST_BTF"], *arguments],
                                  capture_output=True, text=True, timeout=120)
            self.assertEqual(done.returncode, status, done.stderr)
            return done.stdout + done.stderr

        header = json.loads(listed("--format", "json", "struct iphdr"))
        members = {member.pop("name"): member for member in header["members"]}
        self.assertEqual((header["kind"], header["size"]), ("struct", 20))
        self.assertEqual(members["daddr"], {"type": "__be32", "offset": 16, "size": 4})
        self.assertEqual((members["version"]["bit_offset"], members["version"]["bits"]), (4, 4))
        self.assertRegex(listed("struct iphdr"), r"\n +__u8 ttl; +/\* offset 8, size 1 \*/\n")
        self.assertIn("    PIDTYPE_TGID = 1,\n", listed("enum pid_type"))
        self.assertEqual(listed("--names", "union vmlinux:sigva?"), "union sigval\n")
        self.assertEqual(listed("--names", module("demo_values"), "demo_values:struct demo_ite*"),
                         "demo_values:struct demo_item\n")
        self.assertIn('did you mean "file"', listed("struct fiel", status=2))

    def test_a_name_that_is_not_there_gets_no_misleading_suggestion(self):
        for line, said, unsaid in (
                ("f vfs_read $euid", "use $current->cred->euid", "$pid"),
                ("f vfs_read if euid == 0", "use $current->cred->euid", "did you mean"),
                ("f vfs_read $sid", "$pid is the process's id", "KALLSYMS"),
                ("f do_sys_open if flags & LOOKUP_CREATE", "If it is a macro", "did you mean"),
                ("f file_ppos", "file_path, which is another function", "did you mean"),
                ("f vfs_read @init_task.comm", "init_task is there", "KALLSYMS"),
                ("f sys_openat", "write 'f __x64_sys_openat'", "inlined"),
                ("f __arm64_sys_openat", "syscalls:sys_enter_openat", "inlined"),
                ("kprobe:vfs_read", "write 'f vfs_read'", "system"),
                ("kprobe:vfs_read+4", "write 'p vfs_read+4'", "system"),
                ("kretprobe:vfs_read", "write 'f vfs_read%return'", "system"),
                ("tracepoint:sched:sched_switch", "write 'sched:sched_switch'", "cannot hold"),
                ("t:sched:sched_switch", "write 'sched:sched_switch'", "missing"),
                ("t sched:sched_switch", "write 't sched_switch'", "did you mean"),
                ("f:mine", "is missing", "another tracer")):
            with self.subTest(line):
                done = check(line)
                self.assertEqual(done.returncode, 2)
                self.assertIn(said, done.stderr)
                self.assertNotIn(unsaid, done.stderr)

    def test_perf_may_name_a_variable_twice(self):
        fields = "vfs_read+42 flags=%dx:s32 how=+0(%sp):x64 flags=%cx:s32"
        self.assertEqual(list(self.locations("p:probe/x " + fields)), ["flags", "how", "flags#2"])
        self.assertIn("already a field", check("p:mine/x " + fields).stderr)
