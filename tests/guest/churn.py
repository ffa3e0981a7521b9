# SPDX-License-Identifier: GPL-2.0
"""What the soak does over and over. Each takes a random.Random, and returns what to tally."""
import errno
import os
import re
import shutil
import subprocess
import tempfile
import threading
import time

import faults
import ftrace
from demo import fire
from harness import Trace, load_module, run, tapline, unload_module, wait_until, write
from lttng_tools import Session
from perf import Sampler

PROBED = shutil.which("probed")
PROBES = (
    "t demo_tick name:string", "f demo_hit%return $retval", "irq:softirq_entry",
    "t sched_switch next->comm", "t cpuhp_enter", "sched:sched_wakeup",
    "f do_sys_openat2 filename:ustring", "f do_sys_openat2%return $retval",
    "f try_to_wake_up%return", "f hrtimer_interrupt%return", "f cpuhp_invoke_callback%return",
    "p vfs_write count", "r8 __x64_sys_close %ax",
    "f demo_a:demo_poll%return n", "p demo_a:demo_poll n",
    "syscall openat%return", "f vfs_read file:path $cgroup", "syscalls:sys_enter_close",
    "wakeup if duration > 5ms", "offcpu if duration > 50ms", "profile 19", "marker",
    f"p {PROBED}:serve size request->name:string", f"r {PROBED}:serve size $duration",
    f"r {PROBED}:middle", f"usdt {PROBED}:demo:step",
)
INQUIRIES = (("explain", "f demo_hit%return if !(sequence & 63)"),
             ("explain", "wakeup if duration > 200ms"),
             ("explain", f"r {PROBED}:outermost"),
             ("calls", "syscall openat%return if $retval < 0", "do_filp_open", "path_openat"))
SOURCES = ("t demo_tick", "f demo_hit", "p demo_hit", "f demo_hit%return")
# Hits come on all three, and the last comes and goes.
STEADY_CPUS, FICKLE_CPU = (0, 1), 2
# tapline's own, and those of exec and the dynamic loader. Their allocations fail too when a
# module is on the stack, as it is in a function whose exit is probed.
STARVED_STATUSES = (1, 126, 127)


def hits(choices):
    # The fixture's NMIs and storms would wait for ever on a CPU that has gone.
    context = choices.choice(("task", "softirq", "irq", "nmi", "nested"))
    is_bound = context in ("nmi", "nested")
    os.sched_setaffinity(0, [choices.choice(STEADY_CPUS)] if is_bound else
                         [*STEADY_CPUS, FICKLE_CPU])
    fire("demo_hits", f"{context} {choices.randint(1, 3 if context == 'nested' else 200)}")
    time.sleep(0.2)
    return "bursts"


def program(choices):
    """It may end in the middle of a call, or with threads and children in theirs."""
    words = choices.sample(("nest", "threads=2", "jump", "fork", "descend=20", "give-up"), 3)
    run([PROBED, "serve", "steps=2", *words])
    write(f"{ftrace.TRACING}/trace_marker", "churn")
    time.sleep(0.5)
    return "programs"


def hotplug(choices):
    online = f"/sys/devices/system/cpu/cpu{FICKLE_CPU}/online"
    write(online, 0)
    time.sleep(choices.uniform(0, 3))
    write(online, 1)
    os.sched_setaffinity(0, [FICKLE_CPU])
    fire("demo_hits", "task 300")
    os.sched_setaffinity(0, STEADY_CPUS)
    time.sleep(choices.uniform(0, 6))
    return "hotplugs"


def reload(choices):
    for module in "demo_a", "demo_lttng":
        load_module(module)
        time.sleep(choices.uniform(0, 3))
        unload_module(module)
    return "reloads"


def mistreat(choices, *arguments):
    """Runs tapline well, short of memory or until kill -9. Returns which, and any output."""
    fate = choices.choice(("whole", "starved", "killed"))
    prefix = [] if fate == "whole" else faults.at_random()
    with subprocess.Popen([*prefix, "tapline", *arguments], text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        if fate == "killed":
            # Before that it has only been reading types.
            while process.poll() is None and not holds_device(process.pid):
                time.sleep(0.1)
            time.sleep(choices.expovariate(0.5))
            process.kill()
        output, errors = process.communicate()
    if process.returncode == -9 and fate == "killed":
        return fate, None
    if process.returncode in STARVED_STATUSES and prefix and re.search("(?i)memory", errors):
        return "starved", None
    assert not process.returncode, f"{arguments} exited with {process.returncode}:\n{errors}"
    return "whole", output


def holds_device(pid):
    try:
        return any(os.readlink(fd) == "/dev/tapline" for fd in os.scandir(f"/proc/{pid}/fd"))
    except OSError:
        return False


def session(choices):
    command = choices.choice(("trace", "stat", "record"))
    probes = choices.sample(PROBES, choices.randint(1, 4))
    with tempfile.TemporaryDirectory() as directory:
        options = choices.sample(("--stack", "--ustack"), choices.randint(0, 2)) + {
            "trace": [], "stat": ["--by=comm", "-i0.5"],
            "record": ["-o", directory] + ["--snapshot-on=t cpuhp_exit"] * choices.randint(0, 1),
        }[command]
        fate, output = mistreat(choices, command, "--format=json", "-b16K", "-d2", "--wait",
                                *options, *probes)
    if output is not None:
        Trace(output, subcommand=command)
    return f"sessions {fate}"


def inquiry(choices):
    command, *probes = choices.choice(INQUIRIES)
    fate, output = mistreat(choices, command, "--format=json", "-b64K", "-d2", *probes)
    if output is not None:
        Trace(output, subcommand=command)
    return f"inquiries {fate}"


def add_own_event(choices, name, *options):
    """It has only this thread's hits. Returns the fate of the first try."""
    kind, target = choices.choice(SOURCES).split()
    probe = (f"{kind}:{name} {target} sequence "
             f"if context == 0 && tid == {threading.get_native_id()}")
    fate, _ = mistreat(choices, "add", *options, probe)
    run(["tapline", "del", name], status=0 if fate == "whole" else None)
    tapline("add", *options, probe)
    return fate


def could_remove(instance):
    """Another thread's child has a copy of each open file, from its fork until its exec."""
    try:
        os.rmdir(instance)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        return False
    return True


def ftrace_and_perf(choices):
    fate = add_own_event(choices, "churn/tracefs")
    instance = f"{ftrace.TRACING}/instances/churn"
    os.mkdir(instance)
    ftrace.enable("churn/tracefs", instance=instance)
    with Sampler("churn/tracefs") as sampler:
        fire("demo_hits", "task 5")
        sequences = [sample["sequence"] for sample in sampler.samples()]
    lines = ftrace.values(instance)
    assert len(lines) == 5 and lines == [f"tracefs sequence={n}" for n in sequences], lines
    wait_until(lambda: could_remove(instance), "the instance to be free")
    tapline("del", "churn/tracefs")
    return f"events {fate}"


def lttng(choices):
    fate = add_own_event(choices, "churn/lttng", "--lttng")
    recording = Session()
    recording("enable-event", "churn_lttng")
    recording.start()
    fire("demo_hits", "task 5")
    events = recording.finish()
    assert len(events) == 5, events
    shutil.rmtree(recording.directory)
    tapline("del", "churn/lttng")
    return f"LTTng events {fate}"


ACTIVITIES = (hits, program, hotplug, reload, session, session, inquiry, ftrace_and_perf, lttng)
