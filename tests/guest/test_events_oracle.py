# SPDX-License-Identifier: GPL-2.0
"""The same lines give the same listing, formats and trace through 6.12 and through tapline add."""
import os
import re

import ftrace
from demo import fire, read
from ftrace import TRACING, EventTest, define, disable, enable, event_file
from harness import tapline, write

ENGINES = ("module",)
GUESTS = ("6.12", "6.12-debug")

GROUPS = ("fprobes", "tracepoints", "kprobes", "eprobes", "mine")
PROBES = (
    "f demo_nothing",
    "f demo_fail error",
    "f demo_fail%return error $retval",
    "f demo_outer $retval",
    "f8:mine/few demo_middle%return result=$retval:x8",
    "f:mine/all demo_limits $arg*",
    "f:mine/numbered demo_paint $arg2 first=$arg1 $arg3:u8",
    "f:mine/ demo_increment +0(cell):s32 +0(cell):x16 before=-0(cell):u8",
    "f:narrow demo_narrow a b c d e f",
    "f:mine/letter demo_limits letter letter2=letter:char",
    "f:mine/members demo_inspect item->id item->point.y item->high item->colour item->next",
    "f:mine/bits demo_inspect item->flag item->wide low=item->word:b4@4/32",
    "f:mine/text demo_inspect item->name:string label=item->label:string $comm",
    'f:mine/constants demo_inspect \\42 n=\\-1:s8 text=\\"words":string',
    "f:mine/arrays demo_inspect a=+0(item):x8[3] b=@demo_table:u32[4] c=+4(item):char[5]",
    "f:mine/texts demo_inspect +24(item):string[1]",
    "f:mine/symbols demo_inspect item->callback:symbol name=item->callback:symstr",
    "f:mine/globals demo_inspect @demo_global @demo_table+4:u32 $stack0:symbol",
    "f:mine/file proc_reg_write file:%pD name=file->f_path.dentry:%pd count",
    "f:mine/joined demo_inner depth",
    "f:mine/joined demo_outer depth",
    "t demo_item_tp item item->id name=item->name:string",
    "t:mine/narrow_tp demo_narrow_tp a b c d e",
    "p demo_middle depth",
    "p:mine/registers demo_values:demo_fail %di:s32 raw=%di:x8",
    "r16 demo_inner $retval",
    "r16:mine/kept demo_give_pair seed",
    "e demo_values.demo_integers $whole:s32 small=$tiny:s8 $wide",
    "e:mine/text_field demo_values.demo_arrays $name:string $last:u32",
)


class LikeTheKernels(EventTest):
    modules = ("demo_values",)

    def observe(self, listing):
        """Maps each event to its format and its lines. Probes on one function fire in any order."""
        events = [line.split()[0].partition(":")[2] for line in listing]
        enable(*GROUPS)
        ftrace.clear()
        fire("demo_values", "all")
        disable(*GROUPS)
        # Interrupts and context. The other flags depend on other tasks, and on the hook itself.
        lines = [(flags[0] + flags[2], text) for flags, text in ftrace.flagged_lines()]
        write(f"{TRACING}/options/sym-addr", 1)
        lines += [("", text) for text in ftrace.lines()]
        write(f"{TRACING}/options/sym-addr", 0)
        return {event: (re.sub(r"ID: \d+", "ID", read(event_file(event, "format"))),
                        [line for line in lines if line[1].startswith(event.split("/")[1] + ":")])
                for event in events}

    def test_listing_formats_and_lines_are_the_same(self):
        self.addCleanup(write, f"{TRACING}/set_event_pid", "\n")
        write(f"{TRACING}/set_event_pid", os.getpid())
        for probe in PROBES:
            with self.subTest(probe):
                define(probe)
        listing = read(f"{TRACING}/dynamic_events").splitlines()
        theirs = self.observe(listing)
        write(f"{TRACING}/dynamic_events", "\n")

        tapline("add", *PROBES)
        with self.subTest("listing"):
            self.assertEqual(ftrace.listing(), listing)
        ours = self.observe(listing)
        for event, (layout, hits) in theirs.items():
            with self.subTest(event):
                self.assertTrue(hits)
                self.assertEqual(ours[event][0], layout)
            with self.subTest(event):
                self.assertEqual(ours[event][1], hits)
