/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A source is a kind of hook. A site is one such hook, shared by all the plans that want it. Hits
 * read sites with preemption off; everything else holds the control lock.
 */
#ifndef TAPLINE_SOURCE_SOURCE_H
#define TAPLINE_SOURCE_SOURCE_H

#include <linux/rcupdate.h>
#include <linux/tracepoint.h>

#include "compat/unwind.h"
#include "control/plan.h"

struct ftrace_ops;
struct kprobe;
struct kretprobe;
struct module;

/* Plans with equal keys share a site. */
struct site_key {
	const struct source *source;
	unsigned long address;
	unsigned long variant; /* whatever else they must agree on */
	const struct scope *scope; /* their owner's, if the hook itself leaves tasks or CPUs out */
};

/* A source puts this first in a struct of its own. */
struct site {
	const struct tap __rcu *tap; /* its only plan's, or else fan_out */
	struct site_key key;
	struct tap fan_out;
	struct list_head plans;
	unsigned int plan_count;
	enum tapline_route route;
	bool needs_kprobes; /* see kprobe_switch_hold() */
	u64 outages_before;
	struct hlist_node node;
	struct list_head retired_node;
};

struct source {
	struct frame_ops frame_ops;
	size_t site_size;
	bool hooks_by_name; /* place 0 names a tracepoint, and not a symbol */
	bool needs_ftrace_on;

	/* Optional, and without the control lock: as a plan is made and destroyed. */
	int (*prepare)(struct plan *plan);
	void (*unprepare)(struct plan *plan);
	/*
	 * Optional, and without the control lock. Stops or restarts whatever prepare() set running,
	 * for a plan that is idle for long. Hits of a paused plan count as missed.
	 */
	void (*pause)(struct plan *plan, bool paused);

	/* Checks that place 0, which is in @module if that is set, can be hooked. Fills in @key. */
	int (*locate)(const struct plan *plan, struct module *module, struct site_key *key);
	/* Sets site->route. Hits may come at once, or only after commit(). */
	int (*hook)(struct site *site, const struct plan *first);
	/* The site lives on until commit() has run and all hits are over. */
	void (*unhook)(struct site *site);
	/* Optional. @only is the site's plan if it now has just one, or else NULL. */
	void (*plans_changed)(struct site *site, const struct plan *only);
	/* Optional. Does what hook() and unhook() put off. Only new hooks may make it fail. */
	int (*commit)(void);
	/* Optional. How many hits the kernel has kept from this site. It never falls. */
	u64 (*missed)(struct site *site);
};

extern const struct source tracepoint_source, entry_source, exit_source, kprobe_source,
	event_source, syscall_source, wait_source, uprobe_source, uretprobe_source, profile_source,
	marker_source;

/*
 * These batch: nothing is certain until sites_commit(). The same holder of the lock calls it after
 * attaching anything, and after detaching from a function's entry or from a trampoline.
 */
int site_attach(struct plan *plan, const struct site_key *key);
void site_detach(struct plan *plan);
/* Afterwards, no hit is running a plan that was detached. On failure, detach what was attached. */
int sites_commit(void);

/* Outlasts every hit that is running. Sends no interrupt, and needs no other CPU to schedule. */
void wait_for_hits(void);

/* The hits that the plan has missed, at this site and at earlier ones. */
u64 site_missed(const struct plan *plan);
/* A miss in the current task. The source's missed() would also blame plans that do not want it. */
void site_count_missed(const struct site *site);

/* Context: any that RCU is watching, with preemption off. */
static __always_inline void site_fire(const struct site *site, const u64 *frame,
				      unsigned long caller)
{
	const struct tap *tap = rcu_dereference_raw(site->tap);

	tap->fire(tap, frame, caller);
}

/*
 * Some kernels run traceable functions in the idle task while RCU is not watching. A hook that can
 * be reached from there brackets its use of sites with these when site_needs_idle_guard().
 */
static __always_inline bool site_needs_idle_guard(void)
{
	return unlikely(is_idle_task(current));
}

bool site_enter_idle(void);
void site_leave_idle(bool entered);

/* source/stack.c. Context: a hit that has its level. */
/* Use this, and never stack_trace_save(). With no @origin it starts here. @most is 2 or more. */
unsigned int stack_save(const struct stack_origin *origin, unsigned long *entries,
			unsigned int most);

/* The origin at the return address of a frame record, such as __builtin_frame_address(0). */
static __always_inline struct stack_origin stack_origin_of_record(const unsigned long *record)
{
	return (struct stack_origin){ .return_slot = (unsigned long)&record[1],
				      .frame_pointer = record[0] };
}

typedef int stack_start_fn(const struct hit *hit, unsigned long *entries, unsigned int count);
/*
 * An unwind() that traces the stack from @origin, or from here. @find_start returns where the traced
 * code's part starts, or -1, and may change the entries up to that one.
 */
int stack_unwind(const struct hit *hit, const struct stack_origin *origin,
		 stack_start_fn *find_start, unsigned long *entries, unsigned int most, bool *cut);
/* The unwind() of a hit that has no kernel code to show. */
int stack_unwind_nothing(const struct hit *hit, unsigned long *entries, unsigned int most,
			 bool *cut);
/* The first entry from @start up to but not including @end, or -1. */
int stack_find(const unsigned long *entries, unsigned int count, unsigned long start,
	       unsigned long end);

/* source/tracepoint.c. @module is NULL for the kernel proper. */
int tracepoint_source_init(void);
struct tracepoint *tracepoint_find(const struct module *module, const char *name);
int tracepoint_locate(const struct plan *plan, struct module *module, struct site_key *key);

/* A tracepoint's frame is its call's argument registers, but for these. Word 0 was our pointer. */
#define TRACEPOINT_STACK_ARGS 0 /* where they start */
#define TRACEPOINT_FRAME_POINTER ARG_REGISTERS /* the caller's; only from a stub */
#define TRACEPOINT_FRAME_WORDS (ARG_REGISTERS + 1)

/* source/tracepoint_stub.c, which is built only if KERNEL_CHECKS_CALL_TYPES. */
struct stub_probe {
	/* Context: any, with preemption off. It may be running until wait_for_hits(). */
	void (*fire)(const struct stub_probe *probe, const u64 *frame, unsigned long caller);
	struct stub *stub;
	struct list_head node;
};

/* Whether the tracepoint can have such a probe. */
int stub_locate(const struct tracepoint *tracepoint, unsigned long *hook);
/* -EADDRINUSE if one of the kernel's `t` events has the tracepoint. */
int stub_probe_register(struct tracepoint *tracepoint, struct stub_probe *probe);
void stub_probe_unregister(struct stub_probe *probe);

/* source/tracepoint_modules.c */
int tracepoint_modules_init(void);
void tracepoint_modules_exit(void);
bool tracepoint_module_is_accepted(const struct module *module);

/* The code that calls a tracepoint's probes when there are several. */
struct iterator {
	unsigned long start;
	unsigned long end;
};

int iterator_measure(const struct tracepoint *tracepoint, struct iterator *iterator);
/* The entry just past the iterator's, or -1. */
int iterator_skip(const struct iterator *iterator, const unsigned long *entries,
		  unsigned int count);
/* The entry of the code that fired the tracepoint, or -1, for a probe that returns to hit->caller. */
int iterator_stack_start(const struct iterator *iterator, const struct hit *hit,
			 const unsigned long *entries, unsigned int count);

/* source/entry.c */
int entry_source_init(void);
int entry_commit(void);
/* Some calls may have passed a rider unseen. */
void entry_note_gap(struct site *rider);
/* The address of the ftrace call in the function at @start. */
int function_find_hook(unsigned long start, unsigned long *hook);
/* Frees the filter of an ops that is not registered, and makes it as new. */
void function_clear_ops(struct ftrace_ops *ops);
/* Argument word @index, which is past the registers, given the stack pointer on entry. */
bool function_read_stack_arg(unsigned long stack_pointer, unsigned int index, u64 *value);
/* The stack_start_fn of a hook at @address. */
int function_stack_start(const struct hit *hit, unsigned long address, unsigned long *entries,
			 unsigned int count);

/* source/ftrace_switch.c. These two keep the ftrace_enabled sysctl on, or give -ESHUTDOWN. */
int ftrace_switch_register(struct ftrace_ops *ops);
int ftrace_switch_hold(void);
/* Takes effect at the next commit. */
void ftrace_switch_release(void);
void ftrace_switch_commit(void);

/* source/caller.c. The return address that a function was entered with, but for kretprobes. */
unsigned long return_address_on_entry(unsigned long found, unsigned long sp, unsigned long fp);
/* The same, and past our trampoline. */
unsigned long caller_on_entry(unsigned long found, unsigned long sp, unsigned long fp);
/*
 * On entry the return address is in no frame record yet, so arm64's unwinder, coming from
 * @regs, passes over it. Puts it in after the function at @start, and returns the new start.
 */
int stack_insert_caller(unsigned long *entries, int start, struct pt_regs *regs);
/* Whether it is not another tracer's stand-in. Context: inside hit_enter(). */
bool caller_is_true(unsigned long caller);

/* source/kprobe.c. Turns an error of register_kprobe() into one of abi/ioctl.h. */
int kprobe_error(int error);

/*
 * source/kprobe_switch.c. A hook() that relies on a kprobe calls this first, and site.c does the
 * rest. It gives -ENETDOWN while kprobes are switched off, as does the test.
 */
int kprobe_switch_hold(struct site *site);
int kprobe_switch_test(void);
/* How often they were found switched off since then. */
u64 kprobe_switch_outages(const struct site *site);
/* Takes effect at the next commit. */
void kprobe_switch_release(const struct site *site);
void kprobe_switch_commit(void);

/* source/kprobe_removal.c. They are gone after the commit, which never fails. */
void kprobe_remove(struct kprobe *kprobe);
void kretprobe_remove(struct kretprobe *kretprobe);
int kprobe_removal_commit(void);

/* source/exit.c. The enum tapline_fallback of an armed plan. */
unsigned int exit_fallback(const struct plan *plan);
/* Whether it will try the trampoline. A kretprobe is registered at once, and slowly. */
bool exit_is_batched(const struct plan *plan);
/* Of the whole system. */
unsigned int count_threads(void);
int exit_source_init(void);
void exit_source_exit(void);
/* The commit() of entries and exits alike. */
int functions_commit(void);

/*
 * source/exit/direct.c. A rider is an entry's site that has no hook of its own: the trampoline of
 * the function whose ftrace call is at its address reports it.
 */
bool direct_can_carry(const struct plan *entry, unsigned long hook);
void direct_add_rider(struct site *rider);
void direct_remove_rider(struct site *rider);
/* False once its exit has gone, or has fallen back to a kretprobe. */
bool direct_carries(const struct site *rider);

/* source/user_stack.c. At the first instruction of a program's function. */
bool user_caller_on_entry(struct pt_regs *regs, u64 *caller);

int profile_source_init(void);
void profile_source_exit(void);

int event_source_init(void);
void event_source_exit(void);
/* Whether the plan is on an event of our own registry. */
bool event_source_is_ours(const struct plan *plan);

#endif
