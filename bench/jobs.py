# SPDX-License-Identifier: GPL-2.0
"""Everyday jobs in the kernel's own code, and how each tracer is asked to do them."""
from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .rows import printf


@dataclass(frozen=True)
class Job:
    """In its texts, a word such as <pid> stands for what programs/everyday.c says of itself."""

    name: str
    # One of that program's loads.
    load: str
    # What follows 'tapline'.
    tapline: tuple[str, ...]
    bpftrace: str
    # Words that an event's values, or a row's key, must all have to count as the load's.
    shows: str
    hits_per_round: int = 1
    # SYSTEM/EVENT, where the job is to record a static event.
    ftrace: str = ""
    # Which rounds the filter accepts: the timed ones, or only the odd one that follows them.
    accepts: Literal["timed", "odd", None] = None
    # What one hit adds to bpftrace's map.
    weight: int = 1
    # No key tells the load's hits from other tasks', so the count may be a little higher.
    counts_others: bool = False
    # For a job that prints nothing: the events and counters that must have each hit of the load.
    counted: tuple[tuple[str, str], ...] = ()
    # For a job that samples: how often. Its figure is then for one sample, and not one round.
    hz: int = 0

    @property
    def aggregates(self) -> bool:
        return self.tapline[0] == "stat"


def static_event(name: str, load: str, event: str, formats: str, values: str, shows: str,
                 hits_per_round: int = 1) -> Job:
    return Job(name, load, ("trace", event), f"tracepoint:{event} {printf(formats, values)}", shows,
               hits_per_round, ftrace=event.replace(":", "/"))


USUAL_NAME, ODD_NAME, ODD_SIZE = "quarterly-report.txt", "quarterly-totals.csv", "7"
# The payload, and the UDP, IP and Ethernet headers.
PACKET_SIZE = str(64 + 8 + 20 + 14)

COUNT = printf("%lu", "args.count")
RETVAL = printf("%ld", "retval")
FILE_NAME = "str(args.file->f_path.dentry->d_name.name)"
PATH = "str(uptr(args.filename))"
SKB = "((struct sk_buff *)arg0)"
PREV, NEXT = "((struct task_struct *)arg1)", "((struct task_struct *)arg2)"
NESTED = ("vfs_read", "rw_verify_area", "security_file_permission")

EVERYDAY = (
    Job("members", "read", ("trace", "f vfs_read file->f_inode->i_ino file->f_inode->i_size count"),
        "fentry:vfs_read " +
        printf("%lu %lld %lu", "args.file->f_inode->i_ino, args.file->f_inode->i_size, args.count"),
        "<inode> 64"),
    Job("file-name", "read", ("trace", "f vfs_read file:%pD count"),
        "fentry:vfs_read " + printf("%s %lu", f"{FILE_NAME}, args.count"), f"{USUAL_NAME} 64"),
    Job("open-exit", "open", ("trace", "f do_sys_openat2%return filename:ustring $retval"),
        "fexit:do_sys_openat2 " + printf("%s %ld", f"{PATH}, retval"), USUAL_NAME),
    Job("reject-comm", "read", ("trace", 'f vfs_read count if comm == "postgres"'),
        f'fentry:vfs_read /comm == "postgres"/ {COUNT}', ODD_SIZE, accepts="odd"),
    Job("reject-member", "read",
        ("trace", "f vfs_read count if file->f_inode->i_ino == <odd_inode>"),
        f"fentry:vfs_read /args.file->f_inode->i_ino == <odd_inode>/ {COUNT}", ODD_SIZE,
        accepts="odd"),
    Job("entry-and-exit", "read", ("trace", "f vfs_read count", "f vfs_read%return $retval"),
        f"fentry:vfs_read {COUNT} fexit:vfs_read {RETVAL}", "64", 2),
    Job("switch-pids", "pipe", ("trace", "t sched_switch prev->pid next->pid"),
        "rawtracepoint:sched_switch " + printf("%d %d", f"{PREV}->pid, {NEXT}->pid"),
        "<pid> <partner>", 2),
    static_event("syscall-event", "open", "syscalls:sys_enter_openat", "%d %p %d %d",
                 "args.dfd, args.filename, args.flags, args.mode", ""),
    static_event("switch-event", "pipe", "sched:sched_switch", "%s %d %d %ld %s %d %d",
                 "args.prev_comm, args.prev_pid, args.prev_prio, args.prev_state, "
                 "args.next_comm, args.next_pid, args.next_prio",
                 "everyday <pid> partner <partner>", 2),
    Job("sum-by-comm", "read",
        ("stat", "f vfs_read%return if $retval > 0", "--by", "comm", "--sum", "$retval"),
        "fexit:vfs_read /retval > 0/ { @[comm] = sum(retval); }", "everyday", weight=64),
    Job("by-syscall", "call", ("stat", "t sys_enter", "--by", "comm,id"),
        "rawtracepoint:sys_enter { @[comm, arg1] = count(); }", "everyday <getppid>"),
    Job("by-file", "read", ("stat", "f vfs_read", "--by", "file:%pD"),
        f"fentry:vfs_read {{ @[{FILE_NAME}] = count(); }}", USUAL_NAME),
    Job("by-device", "udp",
        ("stat", "t net_dev_queue", "--by", "skb->dev->name", "--hist", "skb->len"),
        f"rawtracepoint:net_dev_queue {{ @[{SKB}->dev->name] = hist({SKB}->len); }}", "lo"),
    Job("wake-up", "pipe",
        ("stat", "t sched_wakeup", "--until", "t sched_switch", "--match", "p=next",
         "--hist", "duration"),
        "rawtracepoint:sched_wakeup { @start[arg0] = nsecs; } "
        "rawtracepoint:sched_switch { $start = @start[arg2]; "
        "if ($start) { @ = hist(nsecs - $start); delete(@start, arg2); } }", "", 2,
        counts_others=True),
    Job("by-stack", "read", ("stat", "f vfs_read", "--by", "stack"),
        "fentry:vfs_read { @[kstack] = count(); }", "pread64"),
)

FURTHER = (
    Job("nested-exits", "read", ("trace", *(f"f {name}%return $retval" for name in NESTED)),
        " ".join(f"fexit:{name} {RETVAL}" for name in NESTED), "", len(NESTED)),
    Job("task-change", "pipe", ("trace", "f vfs_read count"), f"fentry:vfs_read {COUNT}", "1", 2),
    Job("reject-name", "read",
        ("trace", f'f vfs_read count if file->f_path.dentry->d_name.name == "{ODD_NAME}"'),
        f'fentry:vfs_read /{FILE_NAME} == "{ODD_NAME}"/ {COUNT}', ODD_SIZE, accepts="odd"),
    Job("glob-path", "open",
        ("trace", 'f do_sys_openat2 path=filename:ustring if path ~ "*report*"'),
        f'fentry:do_sys_openat2 {{ $path = {PATH}; if (strcontains($path, "report")) '
        f'{printf("%s", "$path")} }}', USUAL_NAME, accepts="timed"),
    Job("compound-key", "read",
        ("stat", "f vfs_read", "--by",
         "pid,comm,file->f_inode->i_sb->s_dev,file->f_inode->i_ino", "--sum", "count"),
        "fentry:vfs_read { $inode = args.file->f_inode; "
        "@[pid, comm, $inode->i_sb->s_dev, $inode->i_ino] = sum(args.count); }",
        "<pid> everyday <inode>", weight=64),
    Job("bitfields", "udp",
        ("trace", "t net_dev_queue skb->pkt_type skb->ip_summed skb->cloned skb->len:u16 "
                  "skb->protocol:x16"),
        "rawtracepoint:net_dev_queue " +
        printf("%u %u %u %u %x", f"{SKB}->pkt_type, {SKB}->ip_summed, {SKB}->cloned, "
                                 f"(uint16){SKB}->len, {SKB}->protocol"), PACKET_SIZE),
    Job("stack", "read", ("trace", "--stack", "f vfs_read count"),
        "fentry:vfs_read " + printf("%lu %s", "args.count, kstack"), "64 pread64"),
    static_event("syscall-exit", "read", "syscalls:sys_exit_pread64", "%ld", "args.ret", ""),
    # bpftrace 0.23 multiplies a __data_loc offset by 4, which puts this one at 96 in place of 24.
    static_event("string-event", "udp", "net:net_dev_queue", "%p %u %s",
                 "args.skbaddr, args.len, str(args.name - 72)", f"{PACKET_SIZE} lo"),
)

PROGRAMS = (
    Job("user-probe", "serve", ("trace", "p /proc/<pid>/exe:serve subject->size size"),
        "uprobe:/proc/<pid>/exe:serve " + printf("%ld %ld", "*uptr((int64 *)(arg0 + 8)), arg1"),
        "64"),
    Job("sample", "work", ("stat", "profile 2000", "--by", "comm,ustack,stack"),
        "profile:hz:2000 { @[comm, ustack, kstack] = count(); }", "everyday", hz=2000),
)

JOB_SETS = {"everyday": EVERYDAY, "further": FURTHER, "programs": PROGRAMS}
JOB_NAMES = [job.name for jobs in JOB_SETS.values() for job in jobs]
