# SPDX-License-Identifier: GPL-2.0
"""Every kind of fetch argument and type gives its right value."""
import ctypes
import socket
import struct

from demo import FIRE_ALL, KERNEL_POINTER, X86, Like, ProbeTest, addresses_of, inside, read
from harness import module_only, not_on, smoke, trace

FIRST, SECOND, RESULT = ("%di", "%si", "%ax") if X86 else ("%x0", "%x1", "%x0")


def at_inspect(cases):
    return {f"f demo_inspect {arguments}": values for arguments, values in cases.items()}


class Fetching(ProbeTest):
    modules = ("demo_values",)

    @smoke
    def test_members_offsets_and_casts(self):
        self.assert_values(at_inspect({
            "item->id item->point.x item->point.y item->colour": (-1, 3, -4, "DEMO_GREEN"),
            "item->word item->low item->high": (0xa1b2c3d4, 0xc3d4, 0xa1b2),
            "item->negative item->flag item->wide item->big": (-2, 1, 0xabcde, -5000000000),
            "item->id if item->negative == -2 && item->negative < 0 && item->big < 0": (-1,),
            "item->id if item->negative >= 0": [],
            "item->next->id item->next->next item->next": (2, "0x0", KERNEL_POINTER),
            "+0(item):s32 +0(+32($arg1)):s32 +0x20(+0x20(item)):u64": (-1, 2, 0),
            "-48(node):s32": (-1,),
            "(demo_item)opaque->id (demo_item)opaque->label:string": (2, "two"),
            "(demo_item,node)node->id (demo_item,node)node->next->id": (-1, 2),
            "(demo_item)(+32(item))->id": (2,),
            "(demo_item)((demo_item,node)node->next)->name:string": ("second",),
        }))

    @smoke
    @not_on("5.10")  # It has no :symstr.
    def test_types(self):
        self.assert_values(at_inspect({
            "a=item->word:u8 b=item->word:u16 c=item->word:u32": (0xd4, 0xc3d4, 0xa1b2c3d4),
            "a=item->word:s8 b=item->word:s16 c=item->word:s32": (-44, -15404, -1582119980),
            "a=item->word:x8 b=item->word:x16 c=item->word:x32": ("0xd4", "0xc3d4", "0xa1b2c3d4"),
            "a=+44(item):b4@4/32 b=+44(item):b12@20/32 c=+44(item):b1@2/8": (0xd, 0xa1b, 1),
            "+4(item):char": ("f",),
            "item->name:string item->label:string item->full:string": ("first", "one", "full"),
            "+4(item):string +0(+24(item)):string +24(item):string[1]": ("first", "one", ["one"]),
            "item->samples:s16[4] +44(item):x8[2]": ([1, -2, 3, -4], ["0xd4", "0xc3"]),
            "item->tags:string[3]": (["red", None, ""],),
            "item->callback:symbol": (Like(r"demo_callback(\+0x0)?( \[demo_values\])?"),),
            "item->callback:symstr": (Like(r"demo_callback\+0x0/0x[0-9a-f]+ \[demo_values\]"),),
            'item->id if item->callback:symstr ~ "demo_call*"': (-1,),
        }))

    @smoke
    def test_symbols_immediates_and_the_task(self):
        self.assert_values(at_inspect({
            "@demo_global:s64 @demo_table:u32 @demo_table+8:u32": (-123456789012, 10, 30),
            "@demo_table+4:u32[3] +0(@demo_motto):string": ([20, 30, 40], "right or refused"),
            "@linux_banner:string": (read("/proc/version"),),
            r'a=\42:u32 b=\-7:s32 c=\0x10:x8 d=\"text":string': (42, -7, "0x10", "text"),
            "$comm $cpu $current->comm:string": ("bash", 1, "bash"),
            "this_cpu_read(item->counter):s32": (1001,),
            "+0(this_cpu_ptr(item->counter)):s32": (1001,),
        }), command=["taskset", "-c", "1", "bash", "-c", FIRE_ALL])

    def test_an_address_is_fetched_and_probed(self):
        (banner,), (function,) = addresses_of("linux_banner"), addresses_of("ksys_sync")
        self.assert_values({
            f"f ksys_sync @{banner:#x}:char @{banner + 1:#x}:u8": ("L", ord("i")),
            f"p {function:#x} $comm": ("sync",),
        }, command=["sync"])

    def test_what_cannot_be_read_is_null_and_counted(self):
        result = self.assert_values(at_inspect({
            "null->id item->id null->name:string": (None, -1, None),
            "item->next->next->label:string +0(null):u8[4]": (None, None),
            "+u0(item):s32 +4(item):ustring": (None, None),
            "item->id if null->id == 0": [],
            "item->id if null->id != 0": [],
            "item->id if null->id == 0 || item->id == -1": (-1,),
        }))
        self.assertEqual([probe["faults"] for probe in result.summary["probes"]],
                         [2, 2, 2, 1, 1, 1])

    @smoke
    @not_on("5.10")  # It cannot see past a kretprobe.
    def test_registers_the_stack_and_the_caller(self):
        # On x86-64 the return address comes first, then the arguments that had no register.
        slot, offset, value = (1, 8, 7) if X86 else (0, 0, 9)
        self.assert_values({
            f"p demo_seven {FIRST}:s64 {SECOND}:s64": (1, 2),
            f"r demo_fail {RESULT}:s32": (-2,),
            f"p demo_twelve $stack{slot}:s64 +{offset}($stack):s64": (value, value),
            f"f demo_twelve $stack{slot}:s64 +{offset}($stack):s64": (value, value),
            "f demo_inner $caller:symbol": (inside("demo_middle"),),
            "f demo_middle%return $caller:symbol": (inside("demo_outer"),),
            "p demo_inner $caller:symbol": (inside("demo_middle"),),
            "r demo_middle $caller:symbol": (inside("demo_outer"),),
            "t demo_item_tp $caller:symbol": (inside("demo_inspect"),),
        })

    def test_a_kprobe_sits_inside_a_function(self):
        # Past the call of __fentry__, and past the endbr64 before it where there is one.
        offset = 8 if not X86 else 9 if addresses_of("ibt_selftest") else 5
        result = trace(f"p demo_narrow+{offset}", command=FIRE_ALL)
        self.assertEqual([event["event"] for event in result.events],
                         [f"kprobes/p_demo_narrow_{offset}"])

    @smoke
    def test_stack_starts_at_the_probe(self):
        result = trace("--stack", "f demo_inner", "p demo_inner", "t demo_item_tp",
                       command=FIRE_ALL)
        tracepoint, *functions = [event["stack"] for event in result.events]
        self.assertEqual(tracepoint[:2], [inside("demo_inspect"), inside("demo_fire_memory")])
        self.assertEqual([stack[:3] for stack in functions],
                         [[inside("demo_inner"), inside("demo_middle"), inside("demo_outer")]] * 2)
        for stack in (tracepoint, *functions):
            self.assertIn(inside("vfs_write"), stack)

    def test_stack_starts_at_an_event_or_inside_a_function(self):
        offset = 8 if not X86 else 9 if addresses_of("ibt_selftest") else 5
        result = trace("--stack", "demo_values:demo_integers", f"p demo_narrow+{offset}",
                       command=FIRE_ALL)
        event, = result.named("demo_integers")
        self.assertEqual(event["stack"][0], Like(r"demo_fire\w+\+.*"))
        kprobe, = result.named(f"p_demo_narrow_{offset}")
        self.assertEqual(kprobe["stack"][0], inside("demo_narrow"))
        for stack in event["stack"], kprobe["stack"]:
            self.assertIn(inside("vfs_write"), stack)

    @module_only("its own unwinder")
    def test_stack_goes_on_through_code_that_has_no_symbol(self):
        # A classic socket filter is compiled to such code. This one asks for the payload's offset.
        code = ctypes.create_string_buffer(struct.pack("HBBiHBBi", 0x20, 0, 0, -0x1000 + 52,
                                                       0x06, 0, 0, -1))
        attach_filter = 26
        tracer = self.start("--stack", "f skb_get_poff", "f skb_get_poff%return")
        sender, receiver = socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)
        with sender, receiver:
            receiver.setsockopt(socket.SOL_SOCKET, attach_filter,
                                struct.pack("HP", 2, ctypes.addressof(code)))
            sender.send(b"x")
        stacks = [event["stack"] for event in tracer.stop().events]
        self.assertEqual(len(stacks), 2)
        for stack in stacks:
            self.assertIn(Like("0x[0-9a-f]+"), stack)
            self.assertIn(inside("unix_dgram_sendmsg"), stack)

    def test_names_and_labels(self):
        result = trace("f demo_fail error e=error:x8", "f demo_fail%return $retval:s32",
                       "f:mine demo_fail $arg*", "f:group/ demo_fail", "f:group/event demo_fail",
                       "p demo_fail", "r demo_fail", "t demo_item_tp item->next->id",
                       "e demo_values.demo_integers $tiny", command=FIRE_ALL)
        self.assertEqual({event["event"]: event["fields"] for event in result.events}, {
            "fprobes/demo_fail__entry": {"error": 2, "e": "0x2"},
            "fprobes/demo_fail__exit": {"$retval": -2},
            "fprobes/mine": {"error": 2},
            "group/demo_fail__entry": {},
            "group/event": {},
            "kprobes/p_demo_fail_0": {},
            "kprobes/r_demo_fail_0": {},
            "tracepoints/demo_item_tp": {"item->next->id": 2},
            "eprobes/demo_integers": {"$tiny": -4},
        })

    def test_a_probe_takes_128_fields(self):
        fields = " ".join(f"f{i}=\\{i}:u32" for i in range(127))
        self.assert_values({f"f demo_inspect {fields} null->id": (*range(127), None)})

    def test_globs_take_every_match(self):
        result = trace("f demo_take_* after", "t demo_*_tp", "demo_values:demo_[ip]*",
                       command=FIRE_ALL)
        self.assertEqual([fields["after"] for fields in result.fields() if "after" in fields],
                         [13, 23, 35, 43, 51])
        self.assertCountEqual([event["event"] for event in result.events], [
            *(f"fprobes/demo_take_{kind}__entry"
              for kind in ("small", "pair", "large", "wide", "union")),
            *(f"tracepoints/demo_{kind}_tp" for kind in ("narrow", "twelve", "small", "item")),
            "demo_values/demo_integers", "demo_values/demo_pointer"])


class Events(ProbeTest):
    modules = ("demo_values",)

    @smoke
    def test_an_event_gives_all_its_own_fields(self):
        result = trace("demo_values:demo_integers", "demo_values:demo_arrays", command=FIRE_ALL)
        self.assertEqual(result.fields(), [
            {"tiny": -4, "byte": 254, "half": -200, "whole": -200000, "positive": 2**32 - 2,
             "wide": -20000000000, "cpu": 77},
            {"tag": "tag", "fixed": [3, -3, 9], "name": "sensor", "readings": [5, -6, 7],
             "relative": "sensor", "last": 103},
            {"tag": "tag", "fixed": [0, 0, 9], "name": "", "readings": [], "relative": "",
             "last": 100},
        ])

    def test_event_probes_fetch_and_filter(self):
        self.assert_values({
            "e demo_values.demo_integers $half $whole:x32 $comm": (-200, "0xfffcf2c0", "bash"),
            "e demo_values/demo_integers $cpu if cpu == 77 && tiny < 0": (77,),
            "e demo_values.demo_integers $tiny if whole > 0": [],
            'e demo_values.demo_arrays $last if name == "sensor"': (103,),
            'e demo_values.demo_arrays $name:string if relative != "sensor"': ("",),
            "e demo_values.demo_pointer +0($second):s32 +4($second):string": (2, "second"),
            "e demo_values.demo_pointer (demo_item)second->label:string": ("two",),
            "e demo_values.demo_pointer @demo_table:u32": (10,),
        })
