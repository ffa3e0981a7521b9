/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* A plan: what to hook, which hits to keep, and which values to take from them. */
#ifndef TAPLINE_ABI_PLAN_H
#define TAPLINE_ABI_PLAN_H

#include <linux/types.h>

#define TAPLINE_MAX_PLACES 64
#define TAPLINE_MAX_OPS 4096
#define TAPLINE_MAX_OPERANDS 16 /* of a value at once, the accumulator included */
#define TAPLINE_MAX_TESTS 256
#define TAPLINE_MAX_FIELDS 192
#define TAPLINE_MAX_DATA 65536
#define TAPLINE_MAX_PLANS 65536 /* for each owner */
#define TAPLINE_MAX_PIDS 4096 /* likewise */
#define TAPLINE_MAX_ARG_WORDS 32
#define TAPLINE_MAX_ACTIVE 4096
#define TAPLINE_MAX_STRING 4095
#define TAPLINE_MAX_PATTERN 255
#define TAPLINE_MAX_STRINGS 64
#define TAPLINE_MAX_LIST 256
#define TAPLINE_MAX_PATH_STEPS 128
#define TAPLINE_MAX_FRAMES 64
#define TAPLINE_MAX_HZ 10000
#define TAPLINE_BUILD_ID_MAX 32

enum tapline_source {
	TAPLINE_SOURCE_TRACEPOINT, /* t */
	TAPLINE_SOURCE_ENTRY, /* f */
	TAPLINE_SOURCE_EXIT, /* f%return, r, p%return */
	TAPLINE_SOURCE_KPROBE, /* p */
	TAPLINE_SOURCE_EVENT, /* e, SYSTEM:EVENT */
	TAPLINE_SOURCE_WAIT, /* wakeup, offcpu */
	TAPLINE_SOURCE_UPROBE, /* p PATH:..., usdt */
	TAPLINE_SOURCE_URETPROBE, /* r PATH:... */
	TAPLINE_SOURCE_PROFILE, /* profile */
	TAPLINE_SOURCE_MARKER, /* marker */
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
 *
 * Place 0 of a profile has the samples per second in @offset. That of a uprobe or uretprobe has an
 * offset in the plan's user file, and TAPLINE_OP_PLACE gives where the task has that mapped.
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
	TAPLINE_OP_REGISTER, /* word @index of pt_regs; see has_registers() in abi/check.h */
	TAPLINE_OP_STACK, /* the stack pointer; not for events */
	TAPLINE_OP_CALLER, /* the return address; for a tracepoint, where it fired; not for events */
	TAPLINE_OP_DURATION, /* exit, wait: ns since it began. Or see TAPLINE_START_STAMP. */
	TAPLINE_OP_EVENT, /* event: the address of its filled-in record; wait, marker: their own */
	TAPLINE_OP_CONSTANT, /* @operand */
	TAPLINE_OP_PLACE, /* the address of place @index */
	TAPLINE_OP_DATA, /* the address of the plan's string at offset @operand */
	TAPLINE_OP_CURRENT, /* the address of the task */
	TAPLINE_OP_COMM, /* the address of its name */
	TAPLINE_OP_PID, /* as numbered in the owner's namespace */
	TAPLINE_OP_TID,
	TAPLINE_OP_TASK, /* the task's enum tapline_task_value @index */
	TAPLINE_OP_CPU,
	TAPLINE_OP_TIME, /* CLOCK_MONOTONIC in ns */

	TAPLINE_OP_ADD, /* add @operand */
	/* Read @size (1, 2, 4 or 8) bytes at accumulator + @operand, and extend with zeros. */
	TAPLINE_OP_LOAD, /* from kernel or user memory, as the address says */
	TAPLINE_OP_LOAD_USER, /* from user memory only */
	/* Keep @size (1 to 64) bits from bit @index up, and extend with zeros or the sign. */
	TAPLINE_OP_BITS,
	TAPLINE_OP_SIGNED_BITS,
	TAPLINE_OP_SWAP_BYTES, /* reverse its low @size (2, 4 or 8) bytes, and drop the rest */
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
	/*
	 * Gives its left operand, an address. The right one bounds the string or bytes that the
	 * value reads there, and makes the value unreadable if it is negative.
	 */
	TAPLINE_OP_BOUND,
};

enum tapline_task_value {
	TAPLINE_TASK_UID, /* real, as numbered in the first user namespace */
	TAPLINE_TASK_GID,
	TAPLINE_TASK_PPID, /* as numbered in the owner's namespace */
	TAPLINE_TASK_CGROUP, /* its id in the cgroup2 hierarchy */
	TAPLINE_TASK_CONTEXT, /* what it is running: an enum tapline_context */
};

#define TAPLINE_TASK_VALUE_COUNT (TAPLINE_TASK_CONTEXT + 1)

enum tapline_context {
	TAPLINE_CONTEXT_TASK,
	TAPLINE_CONTEXT_SOFTIRQ,
	TAPLINE_CONTEXT_IRQ,
	TAPLINE_CONTEXT_NMI,
};

/*
 * As the @index of an exit's TAPLINE_OP_DURATION: the session's clock at the entry. Only these tell
 * for sure which call began first, since a record's time is read a while after its duration.
 */
#define TAPLINE_START_STAMP 1

#define TAPLINE_OP_FIRST_STEP TAPLINE_OP_ADD
#define TAPLINE_OP_COUNT (TAPLINE_OP_BOUND + 1)

/* For case labels. An op that is added past the end of its group is then missing from a switch. */
#define TAPLINE_OPS_THAT_START TAPLINE_OP_ARG... TAPLINE_OP_TIME
#define TAPLINE_OPS_WITH_ONE_OPERAND TAPLINE_OP_ADD... TAPLINE_OP_DYNAMIC
#define TAPLINE_OPS_WITH_TWO_OPERANDS TAPLINE_OP_PLUS... TAPLINE_OP_BOUND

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
	/* The @length bytes there; 0 after TAPLINE_OP_DYNAMIC or TAPLINE_OP_BOUND. */
	TAPLINE_VALUE_BYTES,
	/* The strings that @length pointers there lead to, recorded as an array of refs. */
	TAPLINE_VALUE_STRINGS,
	/* The kernel's name for that address, as text. */
	TAPLINE_VALUE_SYMBOL,
	/*
	 * Up to @length return addresses, innermost first. It has no ops. With TAPLINE_VALUE_USER they
	 * are the program's, and the first word is a tapline_user_stack_head(). Either stack is empty
	 * if the task is not in such code. A user stack is cut unless it led to a frame pointer of 0.
	 */
	TAPLINE_VALUE_STACK,
};

#define TAPLINE_VALUE_KIND_COUNT (TAPLINE_VALUE_STACK + 1)

/*
 * Says whose addresses follow: the process as the owner numbers it, and the page in which its
 * program's code ends (mm->end_code), which changes when it runs another. It is never 0.
 */
#define TAPLINE_HEAD_PAGE_SHIFT 12
static inline __u64 tapline_user_stack_head(__u32 pid, __u64 end_of_code)
{
	return 1ULL << 63 | (__u64)pid << 32 |
	       (__u32)((end_of_code - 1) >> TAPLINE_HEAD_PAGE_SHIFT);
}

#define TAPLINE_VALUE_SIGNED 0x1 /* WORD */
#define TAPLINE_VALUE_USER 0x2 /* STRING, BYTES, STRINGS: the text or bytes are in user memory */
/*
 * Each of the next four makes a value a walk, which has a @length of 0.
 *
 * STRING: the whole path of the struct path there. One with over TAPLINE_MAX_PATH_STEPS parts, or
 * too long for a string, is cut, and starts with "..." in place of its first parts.
 */
#define TAPLINE_VALUE_PATH 0x4
#define TAPLINE_VALUE_DENTRY 0x8 /* STRING: the same for a struct dentry, within its file system */
/*
 * The strings that the pointers there lead to, up to a NULL one. With TAPLINE_VALUE_USER, the
 * pointers are in user memory too. As a STRING, they have a space between them, and the text is cut
 * at one that cannot be read. As BYTES, each is a TAPLINE_ELEMENT_* byte, its text and a NUL.
 */
#define TAPLINE_VALUE_LIST 0x10
/*
 * The socket address there, within any bound. As BYTES, it has only what tells it from another: the
 * family, and then the port and address at their usual offsets, or an AF_UNIX name. Other bytes are
 * zeros. With no bound, an abstract name is cut after its NUL. As a STRING, it is formatted.
 */
#define TAPLINE_VALUE_SOCKADDR 0x20
#define TAPLINE_VALUE_WALKS \
	(TAPLINE_VALUE_PATH | TAPLINE_VALUE_DENTRY | TAPLINE_VALUE_LIST | TAPLINE_VALUE_SOCKADDR)

#define TAPLINE_ELEMENT_TEXT 1
#define TAPLINE_ELEMENT_FAULT 2 /* its text is empty */

/* Socket addresses are laid out alike on every architecture. */
#define TAPLINE_FAMILY_UNIX 1
#define TAPLINE_FAMILY_INET 2
#define TAPLINE_FAMILY_INET6 10

union tapline_sockaddr {
	__u16 family;
	struct {
		__u16 family;
		__be16 port;
		__u8 address[4];
	} inet;
	struct {
		__u16 family;
		__be16 port;
		__u32 flow;
		__u8 address[16];
	} inet6;
	struct {
		__u16 family;
		char name[108];
	} local;
};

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
/* With SYSTEM_CALL and an exit's event: its record is a struct tapline_call_record. */
#define TAPLINE_PLAN_WHOLE_CALL 0x800
#define TAPLINE_PLAN_OFF_CPU 0x1000 /* wait: from leaving the CPU, and not from being woken */
#define TAPLINE_PLAN_BY_TRACEPOINT 0x2000 /* wait: place 0 names a tracepoint */
#define TAPLINE_PLAN_FLAGS 0x3fff

/*
 * A wait ends when its task gets a CPU, and the hit is in that task. Place 0 is where that shows:
 * finish_task_switch(), or else the tracepoint sched_exit_tp.
 */
struct tapline_wait_record {
	__u64 duration; /* in ns */
	__u32 waker; /* its thread id in the owner's namespace; 0 for an interrupt */
	char state[4]; /* the letter of the state in which the task left the CPU */
	char waker_comm[16];
};

/*
 * A system call that has returned, so the memory behind its arguments is as it is by then. One that
 * began before the plan was armed is no hit, and one that seccomp refused counts as missed.
 */
struct tapline_call_record {
	__u64 reserved;
	__s32 number;
	__u32 is_native; /* 0 for a 32-bit call. The record of a call's entry has this here too. */
	__s64 result;
	__u64 duration; /* in ns */
	__u64 args[6]; /* as they were on entry */
	__u64 start_stamp;
};

/* A write to trace_marker. The text, without its last newline, is in kernel or user memory. */
struct tapline_marker_record {
	__u64 text;
	__u64 length;
};

/*
 * The program or library of a uprobe or uretprobe. At a uretprobe, arguments and the duration are
 * unreadable if the call's entry was not seen, and so are arguments on the stack.
 */
struct tapline_user_file {
	/* As stat() gave them. An engine refuses a file that differs, whose offsets would be wrong. */
	__u64 inode;
	__u64 size;
	__s64 mtime; /* in ns */
	__u32 path;
	__u32 semaphore; /* the offset of a count to raise while the probe is there; or 0 */
	__u32 is_function_start; /* so the return address is not in a frame record yet */
	__u32 reserved;
};

/* Offsets in struct mount, which is in none of the headers that modules get. */
struct tapline_mount_layout {
	__u16 mnt;
	__u16 mnt_parent;
	__u16 mnt_mountpoint;
	__u16 reserved;
};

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
	struct tapline_mount_layout mount; /* for TAPLINE_VALUE_PATH */
	struct tapline_user_file user;
};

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

/* Where a plan's records go. */
enum tapline_sink {
	TAPLINE_SINK_RING, /* its config is optional; see abi/ring.h */
	TAPLINE_SINK_STAT, /* see abi/rows.h */
	TAPLINE_SINK_SPAN, /* the rings too; see abi/span.h */
	TAPLINE_SINK_COUNT
};

#define TAPLINE_NO_PLAN 0xffffffffU /* as an id or an index */

#endif
