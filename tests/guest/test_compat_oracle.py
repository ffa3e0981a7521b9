# SPDX-License-Identifier: GPL-2.0
"""Each dialect against the kernel that it is named for: the same errno, caret and listing."""
import json
import os
import random
import re

from harness import GUEST, TestCase, run, slow, time_limit

ENGINES = ("module",)
# Not the debug kernel: its own parser leaks on some of these lines.
GUESTS = ("6.12", "7.3")
WRITER = ["python3", "-BS", os.path.join(os.path.dirname(__file__), "dynamic_events.py")]


def nest(depth, value):
    return "+0(" * depth + value + ")" * depth


LINES = [
    # Heads.
    "f vfs_read", "  f\tvfs_read   count  # comment", "f:g/ vfs_read", "f:g.e vfs_read%return",
    "f vfs_read $retval", "f8 vfs_read%return", "f0 vfs_read%return", "f8 vfs_read",
    "f5000 vfs_read%return", "f", "t", "x y", "f no_such_function", "f vfs_read+4",
    "f vmlinux:vfs_read", "f vfs_read@1", "f:g/e vfs_rea? $arg3", "f:g/e vfs_rea? count",
    "f:g/e s_next", "f:g/e s_nex?", "f trace_clock_local",
    "f:9/e vfs_read", "f:g/9 vfs_read", "f:sched/sched_switch vfs_read",
    "t kfree%return", "t kmem:kfree", "t kfre*", "t no_such_tracepoint", "t no_such $arg2",
    "t no_such name", "t no_such $arg*", "f vfs_read   nothing",
    # tapline's own additions.
    "f vfs_read count if count > 1", "f vfs_read $pid", "f vfs_read $caller",
    "f vfs_read%return $duration", "f vfs_read buf[0]", "t sched_switch prev->comm[0]",
    "f __sys_bpf uattr.is_kernel", "f vfs_read +0(buf):u8[65]", "sched:sched_switch",
    f"f vfs_read {'n' * 32}=count", f"f vfs_read {'n' * 33}=count", "f vfs_read common_pid=count",
    # Arguments.
    "f vfs_read $arg*", "f vfs_read $arg0", "f vfs_read $arg4:u8", "f vfs_read $arg5",
    "f vfs_read $arg1->f_mode", "f vfs_read a=$arg1->f_mode",
    "f schedule $arg*", "f vfs_read count count", "f vfs_read count,buf", "f vfs_read $",
    "t kfree $retval", "t sched_switch prev_pid", "t sched_switch $prev_pid",
    "f vfs_read $stack2048", "f vfs_read $stack2049", "f vfs_read $COMM",
    # Members.
    "f vfs_read file->f_path.dentry->d_name.name:string", "f vfs_read file->f_path->dentry",
    "f vfs_read file->f_inode.i_ino", "f vfs_read file.f_mode", "f vfs_read buf->x",
    "f vfs_read file->", "f vfs_read $stack->x", "t sched_switch prev->in_execve",
    # Types.
    "f vfs_read buf:ustring", "f vfs_read $arg2:string", "f vfs_read a=$arg2:string",
    "f kfree object:string", "f vfs_read count:symstr",
    "f vfs_read%return count:symstr", "f vfs_read $stack:symstr", "f vfs_read count:u8[2]",
    "f vfs_read +0(buf):string[2]", "f vfs_read $comm:u8", "f vfs_read $comm:string",
    r'f vfs_read \"a b"', r'f vfs_read \"a:b"', r'f vfs_read \"a=b"', r'f vfs_read \"a#b"',
    r'f vfs_read \"text" \-1', "f vfs_read count:", "f vfs_read count:u8:u8",
    "f vfs_read count:b4@2/8", "f vfs_read file:%pD", "f vfs_read @jiffies_64 @jiffies_64+4:u32",
    # What only the newer dialect has.
    "f vfs_read $current", "f vfs_read $current->pid", "f vfs_read (file)$arg1->f_mode",
    "f vfs_read (task_struct,se.group_node)buf->pid", "f vfs_read this_cpu_ptr(@runqueues)",
    "f vfs_read this_cpu_read(buf)", "f vfs_read (atomic_t)buf->counter",
    # Limits.
    *(f"f vfs_read {nest(depth, '@0')}" for depth in (8, 9, 13, 14)),
    f"f vfs_read {nest(13, '@0')}:u8[2]", f"f vfs_read {nest(13, '@jiffies')}",
    *(f"f vfs_read \\{'0' * (length - 1)}" for length in (63, 64, 255, 256)),
    *("f vfs_read" + r" \1" * count for count in (128, 129)),
    *("f vfs_read" + " @0:u64[64]" * count for count in (6, 7)),
    "f vfs_read".ljust(4094) + "\n", "f vfs_read".ljust(4095) + "\n",
]

SCRIPTS = [[line] for line in LINES] + [
    ["f:a vfs_read\np:b vfs_read\nt:c kfree\ns:d u64 x\nf:e kfree\n"],
    ["f:a vfs_read\nf:b nothing\nf:c kfree\n"],
    ["f:a vfs_read", "p:b vfs_read", "-:a", "f:a vfs_read"],
    ["f:g/e vfs_read count", "f:g/e vfs_write count"],
    ["f:g/e vfs_read count", "f:g/e vfs_write"],
    ["f:g/e vfs_read", "f:g/e vfs_write count"],
    ["t no_such", "t no_such"],
    ["f:g/a vfs_read", "p:g/b vfs_read", "t:h/c kfree", "-:g/"],
    ["f:g/e vfs_read", "f:g/e vfs_write", "-:g/e vfs_read"],
    ["f:g/e vfs_read count", "-:e vfs_read count=buf", "-:e vfs_read count=count"],
    ["f:g/e vfs_read", "-:g/*", "-:g.e", "-:nothing", "-:", "-e", "!f:g/e"],
]

# The kernel takes these, and records something else than they ask for.
MISREAD = ["f 0x1234", "f vfs_read $arg*:u8", "f vfs_read +0(file)->f_mode",
           "f vfs_read +0(buf)[1]"]
# 6.12 refuses these, but 7.3 takes them: a symbol that is not there, and a number as text.
UNCHECKED = ["f vfs_read @no_such_symbol", "f vfs_read count:string"]
if GUEST != "7.3":
    SCRIPTS += [[line] for line in UNCHECKED]
else:
    MISREAD += UNCHECKED

VALUES = ("file", "buf", "count", "$arg1", "$arg2", "$retval", "$stack", "$stack1", "$comm", "@0",
          "@jiffies_64", r"\7", r'\"x"', "$current", "%ax", "file->f_mode", "file->f_inode",
          "file->f_path.dentry->d_name.name", "file->f_inode->i_sb->s_id")
WRAPPERS = ("{}", "{}", "{}", "+0({})", "-8({})", "+u0({})", "{}->i_ino", "{}.x", "{}[0]",
            "(inode){}->i_ino", "(inode)({})->i_ino", "this_cpu_read({})", "this_cpu_ptr({})")
TYPES = ("", "", "", ":u8", ":s64", ":string", ":ustring", ":symstr", ":symbol", ":char", ":x16[2]",
         ":string[2]", ":b2@1/32")


def random_line(dice):
    inner, outer = dice.choices(WRAPPERS, k=2)
    # The kernel ignores whatever follows a closing parenthesis: see MISREAD.
    if inner.endswith(")") and outer.startswith("{}"):
        outer = "{}"
    value = outer.format(inner.format(dice.choice(VALUES)))
    return f"f vfs_read{dice.choice(('', '%return'))} {dice.choice(('', 'a='))}{value}" + \
        dice.choice(TYPES)


def is_unchecked_in_kernel(ours):
    """7.3 also casts text to a struct."""
    return GUEST == "7.3" and not ours["listing"] and re.search(
        'there is no symbol|this is not text|text is not an address|no closing "', ours["log"][0])


def both_outcomes(scripts):
    return zip(scripts, *(json.loads(run(prefix + WRITER, input=json.dumps(scripts)).stdout)
                          for prefix in ([], ["tapline", "compat", "--dialect", GUEST, "--"])))


class Dialect(TestCase):
    def assert_no(self, differences):
        if differences:
            self.fail("".join(f"\n{text[:600]}" for text in differences))

    def test_what_the_kernel_would_misread_is_refused(self):
        for writes, _, ours in both_outcomes([[line] for line in MISREAD]):
            self.assertEqual(ours["listing"], "", writes)
            self.assertIn(writes[0], ours["log"][1])

    @slow
    @time_limit(900)
    def test_chosen_lines_fare_as_in_the_kernel(self):
        differences = []
        for writes, kernel, ours in both_outcomes(SCRIPTS):
            keys = ["results", "listing"] + ["marked"] * bool(kernel["marked"])
            differences += [f"{writes!r:.120}: {kernel[key]!r}, but {ours[key]!r} {ours['log'][:1]}"
                            for key in keys if kernel[key] != ours[key]]
        self.assert_no(differences)

    @slow
    @time_limit(1800)
    def test_random_fields_are_taken_or_refused_as_in_the_kernel(self):
        dice = random.Random(1)
        outcomes = list(both_outcomes([[random_line(dice)] for _ in range(150)]))
        self.assert_no([f"{writes}: {kernel['listing'] or kernel['log'][:1]!r}, "
                        f"but {ours['listing'] or ours['log'][:1]!r}"
                        for writes, kernel, ours in outcomes
                        if kernel["listing"] != ours["listing"]
                        and not is_unchecked_in_kernel(ours)])
        self.assertTrue(15 < sum(bool(ours["listing"]) for _, _, ours in outcomes) < 135)
