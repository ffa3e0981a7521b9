/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/*
 * The one definition of plans, rings and ioctls. It is private to libtapline and tapline.ko, which
 * must agree on TAPLINE_ABI; programs use <tapline/tapline.h>, and modules <tapline/kernel.h>.
 */
#ifndef TAPLINE_UAPI_H
#define TAPLINE_UAPI_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define TAPLINE_ABI 2
#define TAPLINE_DEVICE "/dev/tapline"

/* ---- Plans ---- */

#define TAPLINE_MAX_PLACES 64
#define TAPLINE_MAX_OPS 4096
#define TAPLINE_MAX_OPERANDS 16 /* of a value at once, the accumulator included */
#define TAPLINE_MAX_TESTS 256
#define TAPLINE_MAX_FIELDS 192
#define TAPLINE_MAX_DATA 65536
#define TAPLINE_MAX_PLANS 65536 /* for each owner */
#define TAPLINE_MAX_ARG_WORDS 32
#define TAPLINE_MAX_ACTIVE 4096
#define TAPLINE_MAX_STRING 4095
#define TAPLINE_MAX_PATTERN 255
#define TAPLINE_MAX_STRINGS 64
#define TAPLINE_MAX_FRAMES 64
#define TAPLINE_BUILD_ID_MAX 32

enum tapline_source {
	TAPLINE_SOURCE_TRACEPOINT, /* t */
	TAPLINE_SOURCE_ENTRY, /* f */
	TAPLINE_SOURCE_EXIT, /* f%return, r, p%return */
	TAPLINE_SOURCE_KPROBE, /* p */
	TAPLINE_SOURCE_EVENT, /* e, SYSTEM:EVENT */
	TAPLINE_SOURCE_COUNT
};

/*
 * Something that a plan needs from the kernel or a module. Place 0 is what it hooks; the others
 * are what TAPLINE_OP_PLACE names. A plan is armed while all of its places exist.
 *
 * In the kernel proper, @module is "" and @offset is the address. In a module, the address is
 * @offset past the @ordinal'th symbol called @symbol, counting from 0 in symbol table order (that
 * of /proc/kallsyms), those in init sections last; with @symbol "", only the module's presence and
 * build id matter. Place 0 of a tracepoint or event has the tracepoint's name in @symbol.
 */
struct tapline_place {
	__u32 module; /* strings are offsets into the plan's data */
	__u32 symbol;
	__u64 offset;
	__u32 ordinal;
	__u32 build_id_size; /* 0 accepts any build */
	__u8 build_id[TAPLINE_BUILD_ID_MAX];
};

/*
 * A value is ops in postfix order, on a 64-bit accumulator. A start op sets it, and pushes what it
 * held, if that was anything. A step changes it. A step with two operands pops its left one, and
 * has the accumulator for its right. Nothing may be left pushed at the end.
 */
enum tapline_opcode {
	/*
	 * Argument word @index as it was on entry: the calling convention's argument registers in
	 * order (6 on x86-64, 8 on arm64), then the words passed on the stack. A tracepoint counts
	 * as a call of __traceiter_NAME, so its word 0 is taken and its first argument is word 1.
	 */
	TAPLINE_OP_ARG,
	TAPLINE_OP_RETVAL, /* exit: return register @index, 0 or 1 */
	TAPLINE_OP_REGISTER, /* kprobe; exit with TAPLINE_PLAN_REGISTERS: word @index of pt_regs */
	TAPLINE_OP_STACK, /* the stack pointer; not for events */
	TAPLINE_OP_CALLER, /* the return address; for a tracepoint, where it fired; not for events */
	TAPLINE_OP_DURATION, /* exit: ns since entry */
	TAPLINE_OP_EVENT, /* event: the address of its filled-in record */
	TAPLINE_OP_CONSTANT, /* @operand */
	TAPLINE_OP_PLACE, /* the address of place @index */
	TAPLINE_OP_DATA, /* the address of the plan's string at offset @operand */
	TAPLINE_OP_CURRENT, /* the address of the task */
	TAPLINE_OP_COMM, /* the address of its name */
	TAPLINE_OP_PID, /* as numbered in the owner's namespace */
	TAPLINE_OP_TID,
	TAPLINE_OP_CPU,
	TAPLINE_OP_TIME, /* CLOCK_MONOTONIC in ns */

	TAPLINE_OP_ADD, /* add @operand */
	/* Read @size (1, 2, 4 or 8) bytes at accumulator + @operand, and extend with zeros. */
	TAPLINE_OP_LOAD, /* from kernel or user memory, as the address says */
	TAPLINE_OP_LOAD_USER, /* from user memory only */
	/* Keep @size (1 to 64) bits from bit @index up, and extend with zeros or the sign. */
	TAPLINE_OP_BITS,
	TAPLINE_OP_SIGNED_BITS,
	TAPLINE_OP_THIS_CPU, /* turn a per-CPU pointer into this CPU's address */
	/*
	 * Follow the __data_loc word (__rel_loc if @index is 1) at accumulator + @operand. Its
	 * length then bounds the string or bytes that the value reads.
	 */
	TAPLINE_OP_DYNAMIC,

	/* These wrap round. Dividing by 0, or shifting by 64 or more, makes the value unreadable. */
	TAPLINE_OP_PLUS,
	TAPLINE_OP_MINUS,
	TAPLINE_OP_MULTIPLY,
	TAPLINE_OP_DIVIDE,
	TAPLINE_OP_SIGNED_DIVIDE,
	TAPLINE_OP_REMAINDER,
	TAPLINE_OP_SIGNED_REMAINDER,
	TAPLINE_OP_SHIFT_LEFT,
	TAPLINE_OP_SHIFT_RIGHT,
	TAPLINE_OP_SIGNED_SHIFT_RIGHT,
	TAPLINE_OP_AND,
	TAPLINE_OP_OR,
	TAPLINE_OP_XOR,
};

#define TAPLINE_OP_FIRST_STEP TAPLINE_OP_ADD
#define TAPLINE_OP_COUNT (TAPLINE_OP_XOR + 1)

/* For case labels. An op that is added past the end of its group is then missing from a switch. */
#define TAPLINE_OPS_THAT_START TAPLINE_OP_ARG... TAPLINE_OP_TIME
#define TAPLINE_OPS_WITH_ONE_OPERAND TAPLINE_OP_ADD... TAPLINE_OP_DYNAMIC
#define TAPLINE_OPS_WITH_TWO_OPERANDS TAPLINE_OP_PLUS... TAPLINE_OP_XOR

static inline int tapline_op_has_two_operands(unsigned int code)
{
	return code >= TAPLINE_OP_PLUS && code < TAPLINE_OP_COUNT;
}

struct tapline_op {
	__u8 code;
	__u8 size;
	__u16 index;
	__u32 reserved;
	__u64 operand;
};

/* What becomes of the accumulator. Every kind but WORD is recorded as a struct tapline_ref. */
enum tapline_value_kind {
	/* Its low @length (1, 2, 4 or 8) bytes. In a record, the rest of the word is garbage. */
	TAPLINE_VALUE_WORD,
	/* The text there: a char array of @length, or if that is 0, up to a NUL. */
	TAPLINE_VALUE_STRING,
	/* The @length bytes there; 0 after TAPLINE_OP_DYNAMIC. */
	TAPLINE_VALUE_BYTES,
	/* The strings that @length pointers there lead to, recorded as an array of refs. */
	TAPLINE_VALUE_STRINGS,
	/* The kernel's name for that address, as text. */
	TAPLINE_VALUE_SYMBOL,
	/* Up to @length return addresses, innermost first. It has no ops. */
	TAPLINE_VALUE_STACK,
};

#define TAPLINE_VALUE_KIND_COUNT (TAPLINE_VALUE_STACK + 1)

#define TAPLINE_VALUE_SIGNED 0x1 /* WORD */
#define TAPLINE_VALUE_USER 0x2 /* STRING, BYTES, STRINGS: the text or bytes are in user memory */

struct tapline_value {
	__u16 first_op;
	__u16 op_count;
	__u8 kind;
	__u8 flags;
	__u16 length;
};

enum tapline_test_kind {
	/*
	 * ((left - low) & mask) <= span. Every comparison with a constant takes this form, signed
	 * or not, and the mask narrows the word for free.
	 */
	TAPLINE_TEST_RANGE,
	/* Two whole 64-bit words, so each must be extended by its own ops. */
	TAPLINE_TEST_EQUAL,
	TAPLINE_TEST_BELOW,
	TAPLINE_TEST_LESS, /* signed */
	TAPLINE_TEST_OVERLAP, /* (left & right) != 0 */
	/* A STRING or SYMBOL against the plan's string at offset @low. */
	TAPLINE_TEST_TEXT,
	TAPLINE_TEST_GLOB,
};

#define TAPLINE_TEST_KIND_COUNT (TAPLINE_TEST_GLOB + 1)

#define TAPLINE_ACCEPT 0xffff
#define TAPLINE_REJECT 0xfffe

/*
 * A filter starts at test 0 and only jumps forwards; with no tests it accepts. A test on a value
 * that cannot be read counts a fault and goes to @on_false, with @negate or without.
 */
struct tapline_test {
	struct tapline_value left;
	struct tapline_value right;
	__u8 kind;
	__u8 negate;
	__u16 on_true;
	__u16 on_false;
	__u16 reserved;
	__u64 low;
	__u64 mask;
	__u64 span;
};

#define TAPLINE_PLAN_WAIT 0x1 /* its modules need not be loaded yet */
#define TAPLINE_PLAN_SCHEDULER 0x2 /* hits in the owner's own process count too */
#define TAPLINE_PLAN_REGISTERS 0x4 /* exit: needs pt_regs at the return, as r does */
#define TAPLINE_PLAN_PROTOTYPE 0x8 /* @arg_words is known to cover every argument */
#define TAPLINE_PLAN_OPTIONAL 0x10 /* if it cannot be hooked, it is FAILED and ARM goes on */
#define TAPLINE_PLAN_KRETPROBE 0x20 /* exit: leave the function's one direct call to others */
#define TAPLINE_PLAN_ANY_MODULE 0x40 /* place 0 is in whichever module first has its name */
#define TAPLINE_PLAN_ONE_LOAD 0x80 /* once GONE, it stays so until its owner arms it anew */
#define TAPLINE_PLAN_SYSTEM_CALL 0x100 /* event: place 0 names an event of a system call */
#define TAPLINE_PLAN_WHOLE_RECORD 0x200 /* such an event: it reads a common or a dynamic field */
#define TAPLINE_PLAN_SYNTHETIC 0x400 /* event: place 0 names a synthetic event */
#define TAPLINE_PLAN_FLAGS 0x7ff

/* Followed by the places, ops, tests, fields (struct tapline_value) and data, in that order. */
struct tapline_plan {
	__u32 source;
	__u32 flags;
	__u16 place_count;
	__u16 op_count;
	__u16 test_count;
	__u16 field_count;
	__u32 data_size; /* the data starts and ends with a NUL, so offset 0 is "" */
	__u32 name; /* GROUP/EVENT */
	__u32 text; /* the probe as typed */
	__u32 arg_words; /* of the whole prototype if known; at least one past every ARG index */
	__u32 max_active; /* exit: calls in flight where slots are needed; 0 for the default */
	__u32 event_id; /* event: its id in tracefs */
};

/* ---- Records ---- */

#define TAPLINE_RECORD_MAX 8000
#define TAPLINE_RECORD_TASK 0xffffffffU /* as an id: this is a struct tapline_task_record */
#define TAPLINE_FAULT_WORDS (TAPLINE_MAX_FIELDS / 64)

/* The record ends with TAPLINE_FAULT_WORDS words, in which bit N says that field N is unreadable. */
#define TAPLINE_RECORD_FAULTS 0x1

struct tapline_record_header {
	__u32 id; /* the one given with the plan */
	__u16 size; /* of the whole record; a multiple of 8 */
	__u16 flags;
};

/* The header, a word for each field, then whatever the refs point to. */
struct tapline_record {
	struct tapline_record_header header;
	__u64 time; /* in the session's clock */
	__u64 field[];
};

#define TAPLINE_REF_CUT 0x1 /* there was more */
#define TAPLINE_REF_FAULT 0x2 /* unreadable; the only mark on one element of STRINGS */
#define TAPLINE_REF_PADDED 0x4 /* a whole char array: its text ends at the first NUL, if sooner */

struct tapline_ref {
	__u16 offset; /* from the start of the record; a multiple of 8 */
	__u16 size; /* in bytes; text is followed by a NUL that this does not count */
	__u32 flags;
};

/* The task of the records that follow it in its packet. */
struct tapline_task_record {
	struct tapline_record_header header;
	__u32 pid;
	__u32 tid;
	char comm[16]; /* anything may follow the NUL */
};

/* ---- Rings ---- */

/* A hit that interrupts another is one level deeper. Each CPU has a ring for each level. */
#define TAPLINE_LEVELS 4
#define TAPLINE_PACKET_SIZE 8192
#define TAPLINE_RING_MIN (2 * TAPLINE_PACKET_SIZE)
#define TAPLINE_RING_MAX (1U << 30)

/* A packet stands alone: this header, a task record, then records in time order. */
struct tapline_packet {
	__u64 sequence; /* from 0; it sits at (sequence * TAPLINE_PACKET_SIZE) % ring_size */
	__u64 lost; /* by this ring, in all, before this packet */
	__u64 gap_time; /* when the latest run of those losses began */
	__u32 used; /* bytes, this header included; valid once the head has left the packet */
	__u16 cpu;
	__u16 level;
};

#define TAPLINE_HEAD_BUSY 1

struct tapline_ring_state {
	/*
	 * The end of the last whole record, as sequence * TAPLINE_PACKET_SIZE + offset. At offset
	 * 0, that packet is not open yet. TAPLINE_HEAD_BUSY is set from before a writer reads the
	 * clock until it has published, so an older record may yet appear. Load it with acquire.
	 */
	__u64 head;
	/*
	 * Losses so far, for a gap that no packet follows yet. Load @lost with acquire before
	 * @head: if the head is then at a packet's start, the losses all lie before that point.
	 */
	__u64 lost;
	__u64 gap_time;
	__u64 oldest; /* the first packet that a hold protects; see uapi/hold.h */
	__u64 reserved[12]; /* keeps levels on cache lines of their own */
};

/*
 * Each traced CPU has one read-only mapping, of map_size bytes at offset cpu * map_size: an array
 * of TAPLINE_LEVELS ring states, then from data_offset that many rings of ring_size bytes.
 */

/* ---- Counters and states ---- */

/* X(NAME, the key in JSON) */
#define TAPLINE_LOSS_CAUSES(X)                                                      \
	X(RING_FULL, "ring_full") /* the only cause that packets count */           \
	X(NESTING, "nesting") /* deeper than TAPLINE_LEVELS */                      \
	X(MISSED, "missed") /* the kernel's hook did not call us, or had no slot */ \
	X(TABLE_FULL, "table_full")                                                 \
	X(SPANS_FULL, "spans_full")                                                 \
	X(SINK, "sink") /* another tracer's buffer or context would not take it */

enum tapline_loss {
#define TAPLINE_LOSS_NAME(name, key) TAPLINE_LOSS_##name,
	TAPLINE_LOSS_CAUSES(TAPLINE_LOSS_NAME)
#undef TAPLINE_LOSS_NAME
	TAPLINE_LOSS_COUNT
};

/* Each hit adds one to filtered, recorded or a loss. */
struct tapline_plan_counters {
	__u64 filtered;
	__u64 recorded;
	__u64 lost[TAPLINE_LOSS_COUNT];
	__u64 faults; /* values that could not be read, in fields and filters */
};

enum tapline_plan_state {
	TAPLINE_STATE_IDLE, /* its owner has not armed it, or has disarmed it */
	TAPLINE_STATE_PENDING, /* a module that it needs has not come yet */
	TAPLINE_STATE_ARMED,
	TAPLINE_STATE_GONE, /* the module, or its init code, has gone; a reload arms it again */
	TAPLINE_STATE_STALE, /* another build of the module is loaded */
	TAPLINE_STATE_FAILED, /* the module came, but could not be hooked */
};

enum tapline_route {
	TAPLINE_ROUTE_NONE,
	TAPLINE_ROUTE_TRACEPOINT,
	TAPLINE_ROUTE_FTRACE,
	TAPLINE_ROUTE_KPROBE,
	TAPLINE_ROUTE_KRETPROBE,
	TAPLINE_ROUTE_PERF,
	TAPLINE_ROUTE_TRAMPOLINE,
	TAPLINE_ROUTE_CALLBACK, /* a module's own, straight from the tracepoint: nothing is counted */
};

enum tapline_owner_kind {
	TAPLINE_OWNER_PROCESS,
	TAPLINE_OWNER_REGISTRY,
	TAPLINE_OWNER_MODULE,
};

/*
 * ---- Ioctls ----
 *
 * A session is one open file: SETUP, RINGS and mmap, ADD for each plan, ARM, then CLOCK, RELEASE
 * and NOTICE while reading, and DISARM. Closing the file undoes it all. ADD and ARM explain
 * themselves with these errors, which notices and plan statuses carry too:
 *
 *   EINVAL      the plan is malformed         ENODEV   a module is not loaded
 *   ESTALE      it is another build           ENOENT   no such symbol, tracepoint or event
 *   ENOTRECOVERABLE  a taint hides the module's tracepoints
 *   ENXIO       ftrace or kprobes cannot hook that address, or it is tapline's own
 *   EILSEQ      it is not the start of an instruction
 *   EOPNOTSUPP  the kernel lacks that hook, or checks callback types (kCFI)
 *   ESHUTDOWN   the ftrace_enabled sysctl is off
 *   ENETDOWN    kprobes/enabled in debugfs is off
 *   ENOMSG      perf may not sample the event ETXTBSY  ftrace has the uprobe event
 *   ENOSTR      it is an event probe's event  ENOSR    perf gets no synthetic events
 *   EPERM       no CAP_SYS_ADMIN              EACCES   the kernel is locked down
 *   EINTR       a signal came; nothing is armed
 */

#define TAPLINE_INFO_COUNTER_CLOCK 0x1 /* times are cycles; otherwise CLOCK_MONOTONIC in ns */

/* Its number and layout never change, so that any two versions can tell that they differ. */
struct tapline_info {
	__u32 abi;
	__u32 flags;
	__u32 cpu_count; /* one past the highest possible CPU */
	__u32 present_cpus; /* how many are plugged in, online or not */
};

#define TAPLINE_SETUP_FOLLOW 0x1 /* with @pid: its future descendants too */
#define TAPLINE_SETUP_SELF 0x2 /* do not filter out the calling process */
#define TAPLINE_SETUP_TIMED 0x4 /* time every hit; see uapi/cost.h */
#define TAPLINE_SETUP_FLAGS 0x7

/* Which hits are of interest. Once a session, before anything else but INFO and STATUS. */
struct tapline_setup {
	__u32 flags;
	__u32 pid; /* in the caller's namespace; 0 for every process. ESRCH if there is none. */
	__u64 cpus; /* the address of a bitmap, as for sched_setaffinity(); 0 for every CPU */
	__u32 cpus_size; /* in bytes */
	__u32 reserved;
};

/* E2BIG if the rings would take over half of the memory that is available. */
struct tapline_rings {
	__u64 ring_size; /* a power of two, from TAPLINE_RING_MIN to TAPLINE_RING_MAX */
	__u64 map_size; /* out. mmap gives ENXIO for a CPU that is not traced. */
	__u64 data_offset; /* out */
	__u32 flags; /* see uapi/hold.h */
	__u32 reserved;
};

enum tapline_sink {
	TAPLINE_SINK_RING, /* takes no config, unless it is a trigger; see uapi/hold.h */
	TAPLINE_SINK_STAT, /* see uapi/stat.h */
	TAPLINE_SINK_COUNT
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

#define TAPLINE_NO_PLAN 0xffffffffU

#define TAPLINE_CLOCK_UNSTABLE 0x1 /* the kernel has stopped trusting the counter */

/* One moment in both clocks. Like RELEASE and NOTICE, it never waits for another session. */
struct tapline_clock {
	__u64 time;
	__u64 monotonic;
	__u32 flags;
	__u32 notices; /* how many NOTICE would return */
};

/* Hands the packets before @sequence back to the writer. */
struct tapline_release {
	__u32 cpu;
	__u32 level;
	__u64 sequence;
};

/* The session's plans in a module changed state. EAGAIN when there is no notice left. */
struct tapline_module_notice {
	__u64 monotonic;
	__u32 state; /* ARMED, GONE, STALE or FAILED */
	__s32 error; /* negative, for FAILED */
	__u32 id; /* the first of those plans */
	__u32 count; /* how many they are */
	__u32 skipped; /* notices before this one that found the queue full */
	__u32 init_only; /* GONE: the module stays, but has freed its init code */
	char module[64];
};

struct tapline_plan_status {
	__u64 serial; /* unique among all plans, and rising */
	__u32 id;
	__u32 source;
	__u32 state;
	__s32 error;
	__u16 route; /* if it is not armed, the last that it had */
	__u16 detour; /* why an exit is on a kretprobe; see uapi/exit.h */
	__u32 owner_kind;
	__u32 owner_pid; /* in the caller's namespace */
	__u32 site_plans; /* how many share its hook */
	__u32 is_compiled; /* to machine code; if not, the general runner takes every hit */
	__u32 reserved;
	struct tapline_plan_counters counters;
	char sink[16];
	char owner_name[64];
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
#define TAPLINE_IOC_NOTICE _IOR(TAPLINE_IOCTL, 8, struct tapline_module_notice)
#define TAPLINE_IOC_STATUS _IOWR(TAPLINE_IOCTL, 9, struct tapline_status)
#define TAPLINE_IOC_FETCH_PLAN _IOWR(TAPLINE_IOCTL, 10, struct tapline_fetch_plan)

/* ---- The parts of a plan, whose counts the caller has checked against its size ---- */

static inline const struct tapline_place *tapline_plan_places(const struct tapline_plan *plan)
{
	return (const struct tapline_place *)(plan + 1);
}

static inline const struct tapline_op *tapline_plan_ops(const struct tapline_plan *plan)
{
	return (const struct tapline_op *)(tapline_plan_places(plan) + plan->place_count);
}

static inline const struct tapline_test *tapline_plan_tests(const struct tapline_plan *plan)
{
	return (const struct tapline_test *)(tapline_plan_ops(plan) + plan->op_count);
}

static inline const struct tapline_value *tapline_plan_fields(const struct tapline_plan *plan)
{
	return (const struct tapline_value *)(tapline_plan_tests(plan) + plan->test_count);
}

static inline const char *tapline_plan_data(const struct tapline_plan *plan)
{
	return (const char *)(tapline_plan_fields(plan) + plan->field_count);
}

static inline __u64 tapline_plan_size(const struct tapline_plan *plan)
{
	return sizeof(*plan) + plan->place_count * sizeof(struct tapline_place) +
	       plan->op_count * sizeof(struct tapline_op) +
	       plan->test_count * sizeof(struct tapline_test) +
	       plan->field_count * sizeof(struct tapline_value) + plan->data_size;
}

#endif
