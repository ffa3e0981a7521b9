/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/*
 * The ioctls of /dev/tapline. Like all of abi/, they are private to libtapline and tapline.ko, which
 * must agree on TAPLINE_ABI. Programs use <tapline/tapline.h>, and modules <tapline/kernel.h>.
 *
 * A session is one open file: SETUP, RINGS and mmap, ADD for each plan, ARM, then CLOCK, RELEASE
 * and NOTICE while reading, and DISARM. The three for reading never wait for another session.
 * Closing the file undoes it all. ADD and ARM explain themselves with these errors, which notices
 * and plan statuses carry too:
 *
 *   EINVAL      the plan is malformed         ENODEV   a module is not loaded
 *   ESTALE      it is another build           ENOENT   no such symbol, tracepoint or event
 *   ENOTRECOVERABLE  a taint hides the module's tracepoints
 *   ENXIO       ftrace or kprobes cannot hook that address, or it is tapline's own
 *   EILSEQ      it is not the start of an instruction
 *   EOPNOTSUPP  the kernel lacks that hook
 *   EADDRINUSE  under kCFI, one of the kernel's own `t` events has the tracepoint
 *   ESHUTDOWN   the ftrace_enabled sysctl is off
 *   ENETDOWN    kprobes/enabled in debugfs is off
 *   ENOMSG      perf may not sample the event ETXTBSY  ftrace has the uprobe event
 *   ENOSTR      it is an event probe's event  ENOSR    perf gets no synthetic events
 *   ENOEXEC     a uprobe's file has changed   EBADFD   it is open for writing
 *   ELIBBAD     the kernel refuses the uprobe ENOPKG      it has no uprobes
 *   EPERM       no CAP_SYS_ADMIN              EACCES   the kernel is locked down
 *   EINTR       a signal came; nothing is armed
 */
#ifndef TAPLINE_ABI_IOCTL_H
#define TAPLINE_ABI_IOCTL_H

#include <linux/ioctl.h>

#include "abi/cost.h"
#include "abi/registry.h"
#include "abi/ring.h"
#include "abi/rows.h"
#include "abi/status.h"

#define TAPLINE_ABI 4
#define TAPLINE_DEVICE "/dev/tapline"

#define TAPLINE_INFO_COUNTER_CLOCK 0x1 /* times are cycles; otherwise CLOCK_MONOTONIC in ns */

/* Its number and layout never change, so that any two versions can tell that they differ. */
struct tapline_info {
	__u32 abi;
	__u32 flags;
	__u32 cpu_count; /* one past the highest possible CPU */
	__u32 present_cpus; /* how many are plugged in, online or not */
};

#define TAPLINE_SETUP_FOLLOW 0x1 /* with @pids: their future descendants too */
#define TAPLINE_SETUP_SELF 0x2 /* do not filter out the calling process */
#define TAPLINE_SETUP_TIMED 0x4 /* time every hit; see abi/cost.h */
#define TAPLINE_SETUP_CGROUP 0x8 /* only the tasks that are in @cgroup or below it at the hit */
#define TAPLINE_SETUP_FLAGS 0xf

/* Which hits are of interest. Once a session, before anything else but INFO and STATUS. */
struct tapline_setup {
	__u32 flags;
	__u32 pid_count; /* 0 for every process */
	__u64 cpus; /* the address of a bitmap, as for sched_setaffinity(); 0 for every CPU */
	__u32 cpus_size; /* in bytes */
	__s32 cgroup; /* a descriptor of a cgroup2 directory; EBADF if it is not */
	__u64 pids; /* the address of __u32s, in the caller's namespace. ESRCH if one is no task's. */
};

/* E2BIG if the rings would take over half of the memory that is available. */
struct tapline_rings {
	__u64 ring_size; /* a power of two, from TAPLINE_RING_MIN to TAPLINE_RING_MAX */
	__u64 map_size; /* out. mmap gives ENXIO for a CPU that is not traced. */
	__u64 data_offset; /* out */
	__u32 flags; /* see abi/ring.h */
	__u32 reserved;
};

/* Checks the plan and that it could be hooked, but hooks nothing. */
struct tapline_add {
	__u64 plan; /* address */
	__u32 plan_size;
	__u32 id; /* the caller's name for it, in records and statuses */
	__u32 sink;
	__u32 config_size;
	__u64 config; /* address; its meaning is the sink's */
};

/*
 * Arms every plan of the session, or none. If that takes longer than @pause_ms, it may return how
 * many are left; then call it again, or DISARM.
 */
struct tapline_arm {
	__u32 failed_id; /* out, on failure; TAPLINE_NO_PLAN if no single plan is to blame */
	__u32 pause_ms; /* 0 for never */
};

/* Hands the packets before @sequence back to the writer. */
struct tapline_release {
	__u32 cpu;
	__u32 level;
	__u64 sequence;
};

#define TAPLINE_STATUS_OWN 0x1 /* only this session's plans */
#define TAPLINE_STATUS_NOWAIT 0x2 /* EAGAIN rather than wait while someone is arming */

/* Lists plans by rising serial. The counters are final once DISARM has returned. */
struct tapline_status {
	__u64 after; /* a serial; 0 to start */
	__u64 entries; /* the address of an array of struct tapline_plan_status */
	__u32 count; /* in: its length; out: how many were filled in */
	__u32 flags;
};

/* Copies out any owner's plan, for its name and text. ENOENT if it has gone. */
struct tapline_fetch_plan {
	__u64 serial;
	__u64 plan; /* address */
	__u32 plan_size; /* in: the room there; out: the size, with ENOSPC too */
	__u32 reserved;
};

#define TAPLINE_IOCTL 0xba
#define TAPLINE_IOC_INFO _IOR(TAPLINE_IOCTL, 0, struct tapline_info)
#define TAPLINE_IOC_SETUP _IOW(TAPLINE_IOCTL, 1, struct tapline_setup)
#define TAPLINE_IOC_RINGS _IOWR(TAPLINE_IOCTL, 2, struct tapline_rings)
#define TAPLINE_IOC_ADD _IOW(TAPLINE_IOCTL, 3, struct tapline_add)
#define TAPLINE_IOC_ARM _IOWR(TAPLINE_IOCTL, 4, struct tapline_arm)
#define TAPLINE_IOC_DISARM _IO(TAPLINE_IOCTL, 5)
#define TAPLINE_IOC_CLOCK _IOR(TAPLINE_IOCTL, 6, struct tapline_clock)
#define TAPLINE_IOC_RELEASE _IOW(TAPLINE_IOCTL, 7, struct tapline_release)
#define TAPLINE_IOC_NOTICE _IOR(TAPLINE_IOCTL, 8, struct tapline_module_notice) /* or EAGAIN */
#define TAPLINE_IOC_STATUS _IOWR(TAPLINE_IOCTL, 9, struct tapline_status)
#define TAPLINE_IOC_FETCH_PLAN _IOWR(TAPLINE_IOCTL, 10, struct tapline_fetch_plan)

#define TAPLINE_IOC_STAT_TURN _IOR(TAPLINE_IOCTL, 16, struct tapline_stat_turn)
#define TAPLINE_IOC_STAT_ROWS _IOWR(TAPLINE_IOCTL, 17, struct tapline_stat_rows)

#define TAPLINE_IOC_TIME_PLAN _IOWR(TAPLINE_IOCTL, 24, struct tapline_time_plan)
#define TAPLINE_IOC_TIME_HOOK _IOWR(TAPLINE_IOCTL, 25, struct tapline_time_hook)

#define TAPLINE_IOC_DEFINE _IOWR(TAPLINE_IOCTL, 32, struct tapline_define)
#define TAPLINE_IOC_UNDEFINE _IOWR(TAPLINE_IOCTL, 33, struct tapline_undefine)
#define TAPLINE_IOC_NEXT_DEFINITION _IOWR(TAPLINE_IOCTL, 34, struct tapline_next_definition)

#define TAPLINE_IOC_HOLD _IOW(TAPLINE_IOCTL, 48, __u32) /* an enum tapline_hold_step */
#define TAPLINE_IOC_VACANCY _IOWR(TAPLINE_IOCTL, 49, struct tapline_vacancy)
/* A dry run of ARM, which fails as that would but leaves the plans idle. */
#define TAPLINE_IOC_TRY _IOWR(TAPLINE_IOCTL, 50, struct tapline_arm)

#endif
