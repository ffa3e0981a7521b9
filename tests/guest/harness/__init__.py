# SPDX-License-Identifier: GPL-2.0
"""What guest tests are written with. See docs/lab.md."""
from .case import (TestCase, bpf_only, counting_misses, module_only, not_on, only_if, only_on,
                   slow, smoke, time_limit)
from .system import (ARCH, ENGINE, GUEST, SLOWDOWN, is_loaded, load_module, run, unload_module,
                     wait_until, write)
from .tracer import Background, Trace, tapline, trace

__all__ = [
    "ARCH", "ENGINE", "GUEST", "SLOWDOWN", "Background", "TestCase", "Trace", "bpf_only",
    "counting_misses", "is_loaded", "load_module", "module_only", "not_on", "only_if", "only_on",
    "run", "slow", "smoke", "tapline", "time_limit", "trace", "unload_module", "wait_until",
    "write",
]
