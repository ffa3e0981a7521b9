# SPDX-License-Identifier: GPL-2.0
"""Linux 7.3's tests of fprobe events, tracepoint probes and BTF arguments."""
from harness import only_on, tapline, time_limit
from selftests import Selftests

ENGINES = ("module",)
SELFTESTS = "7.3"
GUESTS = ("6.1", "7.3")
SLOW = True


class Linux73(Selftests):
    @only_on("6.1")
    @time_limit(2400)
    def test_on_a_kernel_without_fprobe_events(self):
        self.assert_pass("7.3", """
            add_remove_btfarg add_remove_fprobe add_remove_fprobe_module add_remove_fprobe_repeat
            add_remove_tprobe add_remove_tprobe_module dynevent_limitations enable_disable_tprobe
            fprobe_args_vfs fprobe_entry_arg fprobe_syntax_errors tprobe_syntax_errors""")

    @only_on("6.1")
    def test_entry_and_exit_hook_one_function_whichever_goes_first(self):
        """Stands in for add_remove_multiple_fprobe, which counts a direct call's extra line."""
        done = tapline("compat", "--", "sh", "-ec", """
            cd /sys/kernel/tracing
            hooked() {
                grep -v ^tapline_never enabled_functions | grep -o -e '^[a-z_]*' -e 'direct-->' |
                    xargs
            }
            for first in out in; do
                printf '%s\\n' 'f:in vfs_read' 'f:out vfs_read%return' >dynamic_events
                echo 1 >events/fprobes/enable; hooked
                echo 0 >events/fprobes/$first/enable; echo -:$first >>dynamic_events; hooked
                echo 0 >events/fprobes/enable; : >dynamic_events; hooked
            done""")
        self.assertEqual(done.stdout.splitlines(), ["vfs_read direct-->", "vfs_read", "",
                                                    "vfs_read direct-->", "vfs_read direct-->", ""])

    @only_on("7.3")
    @time_limit(600)
    def test_those_that_need_the_newest_sample_module(self):
        self.assert_pass("7.3", "btf_probe_event btf_typecast_accepted")
