# SPDX-License-Identifier: GPL-2.0
"""Operators, byte order, addresses, typed variables and the task's ids, in a real kernel."""
import json

import ftrace
from demo import FIRE_ALL, Like, ProbeTest, fire
from ftrace import EventTest, disable, enable, listing
from harness import module_only, tapline, trace

ROOT_CGROUP = 1


def rows(*arguments, command=FIRE_ALL):
    done = tapline("stat", "--format", "json", *arguments, "--", "sh", "-c", command)
    return [row for row in map(json.loads, done.stdout.splitlines()) if "key" in row]


class Arithmetic(ProbeTest):
    modules = ("demo_values",)

    def test_operators_follow_c(self):
        # The arguments are -2, 200, -300, 60000, -70000 and 4000000000.
        self.assert_values({
            "f demo_narrow a*b c/7 c%7 e>>4 f+f e/f ~b d<<32":
                (-400, -42, -6, -4375, 3705032704, 1, -201, 60000 << 32),
            "f demo_narrow b/(a+2) b<<b d:be16": (None, None, 0x60ea),
            "f demo_narrow a if (b + c) * 2 == -b && (d & 0xff) > b / 4": (-2,),
            "f demo_narrow a if b / (a + 2) == 0": [],
            "f demo_inspect item->samples[item->next->id+1] item->samples[item->id] "
            "item->label+1:string &item->samples[3]-item->samples": (-4, None, "ne", 3),
            "f demo_seven%return $retval-a+g*2": (14,),
        })

    def test_variables_have_their_types(self):
        self.assert_values({
            "f demo_fail @demo_global/2 (@demo_global) @demo_table[error]+1 (@demo_motto):string":
                (-61728394506, -123456789012, 31, "right or refused"),
            "f demo_fail (task_struct)(&@init_task)->comm (demo_item)(&@demo_first)->id":
                ("swapper/0", -1),
        })

    def test_a_header_is_found_by_its_offset(self):
        ip = "(iphdr)(skb->head+skb->network_header)"
        port = "(udphdr)(skb->head + skb->transport_header)->dest:be16"
        self.assert_values({
            f"t kfree_skb {ip}->daddr:be32 port={port} if port == 8099": (0x7f000001, 8099),
        }, command="echo hi >/dev/udp/127.0.0.1/8099")

    def test_the_tasks_ids(self):
        script = ("import os; os.setgid(77); os.setuid(66); "
                  "os.lseek(os.open('/dev/null', 0), os.getppid() + (1 << 40), 0)")
        result = trace("syscall lseek $uid $gid offset-$ppid $cgroup if uid == 66",
                       command=["python3", "-Sc", script])
        self.assertEqual([tuple(fields.values()) for fields in result.fields()],
                         [(66, 77, 1 << 40, ROOT_CGROUP)])

    def test_stat_takes_expressions(self):
        row, = rows("f demo_narrow", "--by", "k=b / 7,uid", "--sum", "s=a*c")
        self.assertEqual((row["key"], row["sum"]), ({"k": 28, "uid": 0}, {"s": 600}))

    def test_an_argument_of_a_spans_end_comes_before_the_tasks_id(self):
        row, = rows("-F", "f __sys_setgid", "--until", "f __sys_setuid", "--by", "uid,$uid",
                    command="python3 -Sc 'import os; os.setgid(77); os.setuid(66)'")
        self.assertEqual(row["key"], {"uid": 66, "$uid": 0})

    def test_a_spans_duration_is_no_operand(self):
        done = tapline("stat", "f demo_outer", "--until", "f demo_inner%return", "--hist",
                       "duration/1000", "--", "true", status=2)
        self.assertIn("a span's duration cannot be an operand", done.stderr)


@module_only("add")
class Added(EventTest):
    modules = ("demo_values",)

    def test_a_computed_field_gets_a_name_and_a_listing_that_can_be_added(self):
        tapline("add", "f demo_narrow (a + b)*2 port=d:be16 -c $uid if (b + 1) % 2")
        lines = listing()
        self.assertEqual(lines, ["f:fprobes/demo_narrow__entry demo_narrow arg1=(a + b)*2 "
                                 "port=d:be16 arg3=-c arg4=$uid if (b + 1) % 2"])
        tapline("del", "fprobes/demo_narrow__entry")
        tapline("add", *lines)
        enable("fprobes")
        fire("demo_values", "all")
        disable("fprobes")
        self.assertEqual(ftrace.lines(), [Like(r".*\) arg1=396 port=24810 arg3=300 arg4=0")])
