# SPDX-License-Identifier: GPL-2.0
"""The wrappers of 'tapline gen', compiled against a real kernel's headers."""
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import guarded  # noqa: F401

MODULES = Path(os.environ["TAPLINE_TEST_MODULES"])

HEAD = """
#include <linux/interrupt.h>
#include <linux/skbuff.h>
#include "hooks.h"
MODULE_LICENSE("GPL");
"""
CALLBACKS = """
static void on_irq(void *data, %s irq, struct irqaction *action) {}
static void on_drop(void *data, struct sk_buff *skb, void *at, enum skb_drop_reason why,
                    struct sock *sock) {}
static void on_read(void *data, const struct tapline_call *call, %s result, struct file *file,
                    char __user *buffer, size_t count, loff_t *position) {}
static void on_thread(void *data, const struct tapline_call *call, int (*function)(void *),
                      void *argument, int node, const char *name) {}
static int __init start(void)
{
    tapline_unhook(tapline_hook_irq_handler_entry(on_irq, NULL, 0));
    tapline_unhook(tapline_hook_kfree_skb(on_drop, NULL, 0));
    tapline_unhook(tapline_hook_vfs_read__exit(NULL, on_read, NULL, TAPLINE_WAIT));
    tapline_unhook(tapline_hook_new_thread(on_thread, NULL, 0));
    return 0;
}
module_init(start);
"""


def gen(*arguments):
    return subprocess.run([os.environ["TAPLINE"], "gen", "--btf", os.environ["TAPLINE_TEST_BTF"],
                           *arguments], capture_output=True, text=True)


class Gen(unittest.TestCase):
    def test_only_callbacks_of_the_right_prototype_compile(self):
        sources = {"right": ("int", "ssize_t"), "unsigned_irq": ("unsigned int", "ssize_t"),
                   "narrow_result": ("int", "int")}
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            done = gen("t irq_handler_entry", "t kfree_skb", "f vfs_read%return",
                       "f:new_thread kthread_create_on_node", "t hrtimer_start",
                       "f do_mmap%return", "-o", directory / "hooks.h")
            self.assertEqual(done.returncode, 0, done.stderr)
            (directory / "include").symlink_to(Path("include").resolve())
            (directory / "Kbuild").write_text(
                "ccflags-y := -I$(src)/include\n" + "".join(f"obj-m += {s}.o\n" for s in sources))
            for source, types in sources.items():
                (directory / f"{source}.c").write_text(HEAD + CALLBACKS % types)
            made = subprocess.run(["make", "-sk", "-C", os.environ["TAPLINE_TEST_KDIR"],
                                   f"M={directory}", *(f"{source}.o" for source in sources)],
                                  capture_output=True, text=True,
                                  env={"PATH": os.environ["PATH"], "LC_ALL": "C"})
            self.assertEqual([path.stem for path in directory.glob("*.o")], ["right"], made.stderr)
        self.assertNotIn("right.c", made.stderr)
        self.assertRegex(made.stderr, "argument 1 of 'tapline_hook_irq_handler_entry' from incomp")
        self.assertRegex(made.stderr, "argument 2 of 'tapline_hook_vfs_read__exit' from incomp")

    def test_the_wrappers_that_guests_run_are_what_gen_writes(self):
        done = gen("--module", MODULES / "demo_hits.ko", "--module", MODULES / "demo_values.ko",
                   "t demo_tick", "f demo_narrow", "f demo_fail%return")
        self.assertEqual(done.stdout, Path("tests/modules/demo_client/hooks.inc").read_text(),
                         done.stderr)

    def test_what_a_wrapper_cannot_do_is_refused(self):
        for probes, reason in ((["f vfs_read if count > 1"], "has no filter"),
                               (["p vfs_read"], "only t and f"),
                               (["f:a/x vfs_read", "f:b/x vfs_write"], "two wrappers")):
            with self.subTest(probes):
                done = gen(*probes)
                self.assertEqual((done.returncode, done.stdout), (2, ""))
                self.assertIn(reason, done.stderr)
