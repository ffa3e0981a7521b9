// SPDX-License-Identifier: GPL-2.0
/*
 * An instruction of a program or library, or the return of its function, through a uprobe. An
 * instruction's frame is the task's struct pt_regs.
 *
 * Each plan pins its file from prepare() to unprepare(), and a site is hooked only while it has a
 * plan. So the inode outlasts the uprobe. The kernel calls handlers preemptibly, where
 * wait_for_hits() cannot see them, so uprobes_commit() waits for those before any site is freed.
 */
#include <linux/namei.h>
#include <linux/vmalloc.h>

#include "compat/uprobes.h"
#include "control/control.h"
#include "run/clock.h"
#include "run/spans.h"
#include "run/value.h"
#include "source/source.h"

#define SPARE_CALLS 16384
#define CALLS_PER_THREAD 4

/* The low bit of a site's variant, which is the inode: some plan needs the call's entry. */
#define KEEPS_ENTRIES 1UL

struct pinned_file {
	struct path path;
	struct inode *inode; /* the one that is mapped, which on an overlay is that of a layer */
};

struct uprobe_site {
	struct site site;
	struct compat_uprobe uprobe;
	const struct mm_struct *trial_mm; /* only ever compared */
	bool is_hooked;
	u64 serial;
};

struct call_match {
	u64 task[TASK_MATCH_WORDS];
	u64 site;
	u64 stack_pointer; /* on entry */
};

struct call {
	u64 stamp;
	u64 args[ARG_REGISTERS];
};

static_assert(offsetof(struct call, stamp) == CARRIED_STAMP);

struct return_frame {
	u64 result[2];
	u64 function;
	u64 duration;
	struct call call;
	/* Not so if the table had no room, or for a child that returns from its parent's call. */
	bool has_call;
};

/* The calls in flight, of all sites. It exists while any that keeps entries may have hits. */
static struct spans calls;
static unsigned int calls_users;
static bool must_wait_for_handlers;

static struct uprobe_site *uprobe_site_of(struct uprobe_consumer *consumer)
{
	return container_of(consumer, struct uprobe_site, uprobe.consumer);
}

static bool is_in_scope(const struct scope *scope, const struct task_struct *task)
{
	return scope->family ? test_bit(task->tgid, scope->family) : task->signal == scope->process;
}

/* A process that is being forked is in no list yet, and then in no family, so doubt means yes. */
static bool scope_may_use(const struct scope *scope, const struct mm_struct *mm)
{
	bool has_stranger = false, has_member = false;
	struct task_struct *task;

	if (mm == current->mm && is_in_scope(scope, current))
		return true;
	/* The child of a vfork() must not take a breakpoint from its parent. */
	if (mm == current->mm && atomic_read(&mm->mm_users) <= get_nr_threads(current))
		return false;
	rcu_read_lock();
	for_each_process(task) {
		if (READ_ONCE(task->mm) != mm)
			continue;
		has_stranger = true;
		has_member |= is_in_scope(scope, task) ||
			      (scope->follows &&
			       is_in_scope(scope, rcu_dereference(task->real_parent)));
	}
	rcu_read_unlock();
	return has_member || !has_stranger;
}

/*
 * Other processes get no breakpoint, and so pay nothing. But the kernel looks at the instruction only
 * as it first sets one, and hides a refusal that comes later. So the process that arms the site,
 * which has the file mapped for this purpose, gets one too.
 */
static bool wants_breakpoint(struct uprobe_consumer *consumer, UPROBE_FILTER_PARAMETERS)
{
	const struct uprobe_site *self = uprobe_site_of(consumer);

	return (mm == self->trial_mm && !READ_ONCE(self->is_hooked)) ||
	       scope_may_use(self->site.key.scope, mm);
}

/*
 * That of the trial, or one that fork() has copied without asking. The scope outlasts the handlers,
 * since its owner disarms before it goes.
 */
static __always_inline bool is_stray_breakpoint(const struct uprobe_site *self)
{
	const struct scope *scope = self->site.key.scope;

	return scope && unlikely(!is_in_scope(scope, current)) &&
	       !scope_may_use(scope, current->mm);
}

/* Context from here to uprobe_lower(): the task, preemptible, on its way back to user space. */

static int instruction_hit(struct uprobe_consumer *consumer, UPROBE_HANDLER_PARAMETERS)
{
	const struct uprobe_site *self = uprobe_site_of(consumer);

	if (is_stray_breakpoint(self))
		return UPROBE_HANDLER_REMOVE;
	preempt_disable_notrace();
	site_fire(&self->site, (const u64 *)regs, 0);
	preempt_enable_notrace();
	return 0;
}

static __always_inline struct call_match match_call(const struct uprobe_site *self,
						    u64 stack_pointer)
{
	struct call_match match = { .site = self->serial, .stack_pointer = stack_pointer };

	spans_match_current(match.task);
	return match;
}

static int call_entered(struct uprobe_consumer *consumer, UPROBE_HANDLER_PARAMETERS)
{
	const struct uprobe_site *self = uprobe_site_of(consumer);
	struct call_match match = match_call(self, user_stack_pointer(regs));
	struct call call = {};

	if (is_stray_breakpoint(self))
		return UPROBE_HANDLER_REMOVE;
	if (unlikely(compat_uprobes_are_too_deep())) {
		site_count_missed(&self->site);
		return 0;
	}
	if (!(self->site.key.variant & KEEPS_ENTRIES))
		return 0;
	for (unsigned int i = 0; i < ARG_REGISTERS; i++)
		call.args[i] = ((const u64 *)regs)[arch_arg_word(i)];
	preempt_disable_notrace();
	spans_start(&calls, (const u64 *)&match, (const u64 *)&call);
	preempt_enable_notrace();
	return 0;
}

static int call_returned(struct uprobe_consumer *consumer, unsigned long function,
			 UPROBE_HANDLER_PARAMETERS)
{
	const struct uprobe_site *self = uprobe_site_of(consumer);
	struct call_match match = match_call(self, user_stack_pointer(regs) - STACK_ARGS_OFFSET);
	struct return_frame frame = { { arch_return_word(regs, 0), arch_return_word(regs, 1) },
				      function };

	preempt_disable_notrace();
	frame.has_call = self->site.key.variant & KEEPS_ENTRIES &&
			 spans_end(&calls, (const u64 *)&match, (u64 *)&frame.call);
	if (frame.has_call)
		frame.duration = clock_ns_since(frame.call.stamp);
	site_fire(&self->site, (const u64 *)&frame, instruction_pointer(regs));
	preempt_enable_notrace();
	return 0;
}

static void uprobe_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG && op->index < ARG_REGISTERS)
		op->index = arch_arg_word(op->index);
	else if (op->code == TAPLINE_OP_STACK)
		op->index = REGISTER_WORD(sp);
	else if (op->code == TAPLINE_OP_PLACE && !op->index)
		op->index = USER_IP_WORD;
	else if (op->code != TAPLINE_OP_REGISTER)
		return;
	op->code = OP_FRAME;
}

static bool uprobe_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	struct pt_regs *regs = (struct pt_regs *)hit->frame;

	if (op->code == TAPLINE_OP_ARG)
		return memory_read(value,
				   user_stack_pointer(regs) + STACK_ARGS_OFFSET +
					   (op->index - ARG_REGISTERS) * sizeof(u64),
				   sizeof(u64), true);
	return hit->program->spec->user.is_function_start && user_caller_on_entry(regs, value);
}

static void uretprobe_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_PLACE && !op->index)
		op->index = offsetof(struct return_frame, function) / sizeof(u64);
	else if (op->code != TAPLINE_OP_RETVAL)
		return;
	op->code = OP_FRAME;
}

static bool uretprobe_fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	const struct return_frame *frame = (const struct return_frame *)hit->frame;
	const u64 *registers = (const u64 *)task_pt_regs(current);

	if (op->code == TAPLINE_OP_DURATION) {
		*value = op->index == TAPLINE_START_STAMP ? frame->call.stamp : frame->duration;
		return frame->has_call;
	}
	if (op->code == TAPLINE_OP_ARG) {
		*value = op->index < ARG_REGISTERS ? frame->call.args[op->index] : 0;
		return op->index < ARG_REGISTERS && frame->has_call;
	}
	if (op->code == TAPLINE_OP_CALLER)
		*value = hit->caller;
	else
		*value = registers[op->code == TAPLINE_OP_STACK ? REGISTER_WORD(sp) : op->index];
	return true;
}

static void uprobe_locate_hit(const struct hit *hit, unsigned long addresses[2])
{
	addresses[0] = hit->frame[USER_IP_WORD];
}

static void uretprobe_locate_hit(const struct hit *hit, unsigned long addresses[2])
{
	addresses[0] = ((const struct return_frame *)hit->frame)->function;
	addresses[1] = hit->caller;
}

static struct pt_regs *user_registers(const struct hit *hit, struct pt_regs *regs,
				      unsigned long address, unsigned long spare[2])
{
	return task_pt_regs(current);
}

static bool is_same_file(const struct path *path, const struct tapline_user_file *wanted)
{
	struct kstat stat;

	return !vfs_getattr(path, &stat, STATX_BASIC_STATS, AT_STATX_SYNC_AS_STAT) &&
	       S_ISREG(stat.mode) && stat.ino == wanted->inode && stat.size == wanted->size &&
	       timespec64_to_ns(&stat.mtime) == wanted->mtime;
}

/*
 * A breakpoint at an offset of other contents would corrupt whoever ran them. So nobody may write to
 * the file from here on, as if it were running.
 */
static int pin_contents(struct pinned_file *file, const struct tapline_user_file *wanted)
{
	if (!d_is_reg(file->path.dentry))
		return -ENOEXEC;
	file->inode = d_real_inode(file->path.dentry);
	if (!atomic_dec_unless_positive(&file->inode->i_writecount))
		return -EBADFD;
	if (is_same_file(&file->path, wanted))
		return 0;
	atomic_inc(&file->inode->i_writecount);
	return -ENOEXEC;
}

/* The path is that of the calling process. */
static int uprobe_prepare(struct plan *plan)
{
	struct pinned_file *file;
	int error;

	if (!IS_ENABLED(CONFIG_UPROBES))
		return -ENOPKG;
	file = kzalloc(sizeof(*file), GFP_KERNEL);
	if (!file)
		return -ENOMEM;
	error = kern_path(plan_string(plan, plan->spec->user.path), LOOKUP_FOLLOW, &file->path);
	if (error) {
		error = error == -ENOMEM ? error : -ENOEXEC;
		goto free_file;
	}
	error = pin_contents(file, &plan->spec->user);
	if (error)
		goto put_path;
	plan->source_data = file;
	return 0;

put_path:
	path_put(&file->path);
free_file:
	kfree(file);
	return error;
}

static void uprobe_unprepare(struct plan *plan)
{
	struct pinned_file *file = plan->source_data;

	atomic_inc(&file->inode->i_writecount);
	path_put(&file->path);
	kfree(file);
}

static bool reads_entry(const struct tapline_plan *spec)
{
	for (unsigned int i = 0; spec->source == TAPLINE_SOURCE_URETPROBE && i < spec->op_count;
	     i++)
		if (tapline_plan_ops(spec)[i].code == TAPLINE_OP_ARG ||
		    tapline_plan_ops(spec)[i].code == TAPLINE_OP_DURATION)
			return true;
	return false;
}

static int uprobe_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	const struct pinned_file *file = plan->source_data;
	const struct scope *scope = &plan->owner->scope;
	u64 offset = plan->program.addresses[0];

	if (module || offset > U32_MAX || offset >= plan->spec->user.size)
		return -EINVAL;
	key->address = (u64)plan->spec->user.semaphore << 32 | offset;
	key->variant = (unsigned long)file->inode | (reads_entry(plan->spec) ? KEEPS_ENTRIES : 0);
	/* The end of a span may come from any process, and its sink has opened the scope. */
	if (plan->program.scope->narrowed && (scope->process || scope->family))
		key->scope = scope;
	return 0;
}

static int make_calls(void)
{
	u32 count = min_t(u64, SPARE_CALLS + (u64)CALLS_PER_THREAD * count_threads(),
			  TAPLINE_MAX_SPANS);

	calls.tags = vzalloc(spans_lay_out(&calls, count, sizeof(struct call_match) / sizeof(u64),
					   sizeof(struct call) / sizeof(u64)));
	return calls.tags ? 0 : -ENOMEM;
}

static int uprobes_commit(void)
{
	if (must_wait_for_handlers)
		compat_uprobes_wait();
	must_wait_for_handlers = false;
	if (!calls_users) {
		vfree(calls.tags);
		calls.tags = NULL;
	}
	return 0;
}

static int uprobe_hook(struct site *site, const struct plan *first)
{
	static u64 last_serial;
	struct uprobe_site *self = container_of(site, struct uprobe_site, site);
	struct uprobe_consumer *consumer = &self->uprobe.consumer;
	bool keeps_entries = site->key.variant & KEEPS_ENTRIES;
	bool is_return = site->key.source == &uretprobe_source;
	int error = keeps_entries && !calls.tags ? make_calls() : 0;

	if (error)
		return error;
	site->route = TAPLINE_ROUTE_UPROBE;
	self->serial = ++last_serial;
	self->trial_mm = site->key.scope ? current->mm : NULL;
	self->uprobe.inode = ((const struct pinned_file *)first->source_data)->inode;
	self->uprobe.offset = lower_32_bits(site->key.address);
	consumer->handler = is_return ? call_entered : instruction_hit;
	consumer->ret_handler = is_return ? call_returned : NULL;
	consumer->filter = site->key.scope ? wants_breakpoint : NULL;
	error = compat_uprobe_register(&self->uprobe, upper_32_bits(site->key.address));
	if (error) {
		/* No commit follows a failed hook, and the table may be new. */
		uprobes_commit();
		return error == -ENOMEM ? error : -ELIBBAD;
	}
	WRITE_ONCE(self->is_hooked, true);
	calls_users += keeps_entries;
	return 0;
}

static void uprobe_unhook(struct site *site)
{
	compat_uprobe_unregister(&container_of(site, struct uprobe_site, site)->uprobe);
	calls_users -= site->key.variant & KEEPS_ENTRIES;
	must_wait_for_handlers = true;
}

const struct source uprobe_source = {
	.frame_ops = {
		.lower = uprobe_lower,
		.fetch = uprobe_fetch,
		.unwind = stack_unwind_nothing,
		.locate = uprobe_locate_hit,
		.sample_registers = user_registers,
	},
	.site_size = sizeof(struct uprobe_site),
	.prepare = uprobe_prepare,
	.unprepare = uprobe_unprepare,
	.locate = uprobe_locate,
	.hook = uprobe_hook,
	.unhook = uprobe_unhook,
	.commit = uprobes_commit,
};

const struct source uretprobe_source = {
	.frame_ops = {
		.lower = uretprobe_lower,
		.fetch = uretprobe_fetch,
		.unwind = stack_unwind_nothing,
		.locate = uretprobe_locate_hit,
		.sample_registers = user_registers,
	},
	.site_size = sizeof(struct uprobe_site),
	.prepare = uprobe_prepare,
	.unprepare = uprobe_unprepare,
	.locate = uprobe_locate,
	.hook = uprobe_hook,
	.unhook = uprobe_unhook,
	.commit = uprobes_commit,
};
