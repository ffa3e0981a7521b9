# SPDX-License-Identifier: GPL-2.0
"""Linux 6.12's tests of fprobe events, on the kernels that have none."""
from harness import only_on, slow, time_limit
from selftests import Selftests

ENGINES = ("module",)
SELFTESTS = "6.12"
GUESTS = ("6.1", "6.12-arm64")


class Linux612(Selftests):
    @time_limit(1800)
    def test_fprobe_and_tprobe_events(self):
        self.assert_pass("6.12", """
            add_remove_fprobe add_remove_tprobe add_remove_tprobe_module add_remove_btfarg
            fprobe_args_vfs fprobe_entry_arg fprobe_syntax_errors tprobe_syntax_errors""")

    @slow
    @only_on("6.1")
    @time_limit(1800)
    def test_the_kernels_own_events_still_work(self):
        self.assert_pass("6.12", """
            add_remove_kprobe add_remove_eprobe add_remove_synth clear_select_events
            generic_clear_event test_duplicates""")
