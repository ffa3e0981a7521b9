# SPDX-License-Identifier: GPL-2.0
"""Values of the real kernel that other tracers get wrong."""
import os

from demo import KERNEL_POINTER, Like, ProbeTest, addresses_of
from harness import not_on, smoke, tapline, trace

SEND_UDP = "echo hi >/dev/udp/127.0.0.1/9"


class KernelValues(ProbeTest):
    @not_on("5.10")  # Its functions and tracepoints are others.
    def test_the_headline_command_prints_live_events(self):
        done = tapline("trace", "t kfree ptr", "f kfree object",
                       "f vfs_read%return count $retval if $retval > 0", "--", "ls", "/")
        self.assertRegex(done.stdout, r"(?m)^usr$")
        prefix = r"(?m)^ *\d+\.\d{9} \[00[01]\] ls-\d+ "
        self.assertRegex(done.stdout, prefix + r"kfree: ptr=0xf[0-9a-f]{15}$")
        self.assertRegex(done.stdout, prefix + r"kfree__entry: object=0xf[0-9a-f]{15}$")
        # The dynamic loader reads this much of each library.
        self.assertRegex(done.stdout, prefix + r"vfs_read__exit: count=832 \$retval=832$")
        self.assertRegex(done.stderr, r"\d+ hits: \d+ recorded, \d+ filtered, 0 lost")

    @not_on("5.10")  # Its functions and tracepoints are others.
    def test_a_function_and_its_tracepoint_see_the_same_pointers(self):
        result = trace("-F", "t kfree ptr", "f kfree object", command=["ls", "/"])
        self.assertGreater(len(result.events), 10)
        self.assertCountEqual(result.values("ptr", "kfree"),
                              result.values("object", "kfree__entry"))

    @smoke
    @not_on("6.12-clang")  # There, the arguments of a static function need DWARF.
    @not_on("5.10")  # Its functions and tracepoints are others.
    def test_an_argument_after_a_struct_by_value(self):
        result = trace("-F", "f __sys_bpf cmd:u32 size", command=["bpftool", "prog", "show"])
        self.assertEqual({fields["size"] for fields in result.fields() if fields["cmd"] == 11},
                         {12})

    def test_a_seventh_argument(self):
        # Whether the kernel then grants that page does not matter.
        result = trace("-F", "f do_mmap pgoff", "f do_mmap%return pgoff",
                       command=["busybox", "devmem", "0xb8000"], status=None)
        self.assertEqual(result.fields()[-2:], [{"pgoff": 184}] * 2)

    @smoke
    @not_on("6.12-clang")  # There, the arguments of a static function need DWARF.
    @not_on("5.10")  # Its functions and tracepoints are others.
    def test_bitfields_unions_and_enums_of_the_network(self):
        # Not with -F: ksoftirqd may be the one to receive a packet.
        header = "(iphdr)(skb->data)"
        self.assert_values({
            f"t netif_rx {header}->version {header}->ihl if {header}->protocol == 17": (4, 5),
            "f tcp_connect sk->__sk_common.skc_daddr:x32": (Like("0x0?200007f"),),
            "t kfree_skb reason if reason == SKB_DROP_REASON_NO_SOCKET":
                [("SKB_DROP_REASON_NO_SOCKET",)] * 2,
        }, command=f"{SEND_UDP}; echo >/dev/tcp/127.0.0.2/9", status=1)

    def test_a_failed_open_is_negative_and_named(self):
        done = tapline("trace", "-F", "f do_sys_openat2%return filename:ustring $retval "
                       "if $retval < 0", "--", "dash", "-c", ": </nonexistent", status=2)
        self.assertRegex(done.stdout, r'(?m)^ *\d+\.\d{9} \[\d{3}\] dash-\d+ do_sys_openat2__exit: '
                                      r'filename="/nonexistent" \$retval=-2 \(ENOENT\)\n\Z')

    @not_on("6.12-arm64")
    def test_an_interrupt_and_its_name(self):
        result = trace("t irq_handler_entry irq action->name:string if irq == 4",
                       "irq:irq_handler_entry if irq == 4", command="echo x >/dev/ttyS0")
        by_argument = result.fields("tracepoints/irq_handler_entry")
        self.assertTrue(by_argument)
        self.assertEqual(by_argument, [{"irq": 4, "action->name": "ttyS0"}] * len(by_argument))
        self.assertEqual(result.fields("irq/irq_handler_entry"),
                         [{"irq": 4, "name": "ttyS0"}] * len(by_argument))

    @smoke
    @not_on("6.12-clang")  # There, the arguments of a static function need DWARF.
    def test_user_strings_that_are_hard_to_read(self):
        result = trace("-F", "f do_sys_openat2 dfd filename:ustring first=+u0(filename):u8 "
                       "if dfd > 1000", command=["open_strings"])
        self.assertEqual([tuple(fields.values())[1:] for fields in result.fields()], [
            (None, None), ("edge", ord("e")), ("", 0), (Like("x{255,4095}"), ord("x")),
            ("across", ord("a")), (None, ord("y")), (None, None)])
        self.assertEqual([event.get("cut") for event in result.events],
                         [None, None, None, ["filename"], None, None, None])

    @smoke
    @not_on("5.10")  # Its functions and tracepoints are others.
    def test_a_bare_scheduler_tracepoint(self):
        busy = "while [ $SECONDS -lt 2 ]; do :; done"
        result = trace("t pelt_se_tp se->avg.load_avg if $current->se.exec_start == se->exec_start "
                       '&& comm == "bash" && se->my_q == 0', command=busy)
        self.assertIn(max(result.values("se->avg.load_avg")), range(1000, 1025))

    def test_names_of_files_and_dentries(self):
        path = self.scratch("a-file-to-name", "x" * 4321)
        self.assert_values({
            "f vfs_read file:%pD file->f_path.dentry:%pd if count == 4321":
                (os.path.basename(path),) * 2,
            "p vfs_read $arg1:%pD buf if count == 4321": (os.path.basename(path), Like("0x.+")),
        }, command=["dd", f"if={path}", "of=/dev/null", "bs=4321", "count=1"])

    @smoke
    def test_strings_of_the_scheduler_are_read_without_sleeping(self):
        """PREEMPT_RT would log a sleep in atomic context, which fails any test."""
        result = trace("t sched_switch prev->comm:string next->comm:string next",
                       "sched:sched_switch", command=["sleep", "0.1"])
        self.assertIn({"prev->comm": "sleep", "next->comm": Like(".+"), "next": KERNEL_POINTER},
                      result.fields("tracepoints/sched_switch"))
        self.assertIn("sleep", result.values("prev_comm", "sched/sched_switch"))


class KernelNames(ProbeTest):
    @not_on("5.10")  # Its functions and tracepoints are others.
    def test_a_function_that_exists_only_as_a_copy(self):
        result = trace("f finish_task_switch", command=["sleep", "0.01"])
        self.assertIn("finish_task_switch.isra.0", result.stderr)
        self.assertNotIn(".cold", result.stderr)
        self.assertIn("sleep", [event["comm"] for event in result.events])

    def test_namesakes_are_listed_and_can_be_picked(self):
        count = len(addresses_of("s_next"))
        self.assertGreater(count, 1)
        self.assert_refused("f s_next", rf"\b{count}\b", "s_next@all")

        def hits(choice, status):
            done = tapline("trace", "-F", f"f s_next@{choice}", "--",
                           "head", "-1", "/proc/kallsyms", status=status)
            return done.stdout.count("s_next__entry")

        # One of them is ftrace's own, which cannot be hooked.
        each = [hits(n + 1, None) for n in range(count)]
        self.assertEqual(list(filter(None, each)), [hits("all", 0)])

    def test_inlined_misspelt_and_untraceable_functions_differ(self):
        self.load_module("demo_values")
        inlined = self.assert_refused("f context_switch", "inline")
        misspelt = self.assert_refused("f contxt_switch", "did you mean")
        untraceable = self.assert_refused("f demo_untraceable", "notrace")
        self.assertEqual(len({inlined, misspelt, untraceable}), 3)
        self.assert_refused("f vfs_raed", 'did you mean "vfs_read"')

    def test_a_misspelt_tracepoint_is_refused(self):
        self.assert_refused("t sched_swich", 'did you mean "sched_switch"', subcommand="trace")
        self.assert_nothing_attached()

    def test_a_field_of_the_event_points_to_e(self):
        self.assert_refused("t irq_handler_entry name", r"\be irq\.irq_handler_entry")

    def test_a_bad_probe_gets_a_caret_the_prototype_and_a_suggestion(self):
        done = tapline("trace", "f vfs_write count", "f vfs_read cuont", "--", "echo", "ran",
                       status=2)
        self.assertEqual(done.stdout, "")
        self.assertEqual(done.stderr.splitlines(), [
            'tapline: vfs_read has no argument "cuont"; did you mean "count"?',
            "  f vfs_read cuont",
            "             ^^^^^",
            "  ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)"])
        self.assert_nothing_attached()
