// SPDX-License-Identifier: GPL-2.0
/* A client's callbacks on a function. The plan's fields are the argument words, then exit_words. */
#include "sink/callback/client.h"
#include "run/hit.h"

enum {
	WORD_RETVAL,
	WORD_DURATION = WORD_RETVAL + 2,
	WORD_CALLER,
	EXIT_WORDS
};

static const struct tapline_op exit_words[EXIT_WORDS] = {
	{ .code = TAPLINE_OP_RETVAL, .index = 0 },
	{ .code = TAPLINE_OP_RETVAL, .index = 1 },
	{ .code = TAPLINE_OP_DURATION },
	{ .code = TAPLINE_OP_CALLER },
};

static_assert(TAPLINE_CALL_DATA_SIZE <= CALL_DATA_WORDS * sizeof(u64));

struct function_hook {
	struct tapline_hook hook;
	struct tapline_function_ops ops;
};

/* A callback may use RCU, and cannot tell that a value was unreadable. End with callback_leave(). */
static __always_inline bool may_call(const struct program *program, bool readable)
{
	if (likely(readable && (!is_idle_task(current) || rcu_is_watching()) && callback_enter()))
		return true;
	program_count(program, lost[TAPLINE_LOSS_SINK]);
	return false;
}

/* Context: any, inside hit_enter(). */
static void call_client(const struct hit *hit, struct tapline_record *record)
{
	const struct function_hook *self = hit->program->sink_data;
	const struct frame_ops *frame_ops = hit->program->frame_ops;
	const u64 *at_exit = record->field + self->ops.arg_words;
	struct tapline_call call = { .args = record->field, .ops = &self->ops };

	if (!may_call(hit->program, !record->header.flags))
		return;
	program_count(hit->program, recorded);
	if (!self->ops.exit) {
		call.caller = frame_ops->best_caller(hit);
		self->ops.entry(self->hook.data, &call);
		callback_leave();
		return;
	}
	call.retval[0] = at_exit[WORD_RETVAL];
	call.retval[1] = at_exit[WORD_RETVAL + 1];
	call.duration = at_exit[WORD_DURATION];
	call.caller = at_exit[WORD_CALLER];
	if (self->ops.entry)
		call.call_data = frame_ops->call_data(hit);
	self->ops.exit(self->hook.data, &call);
	callback_leave();
}

/* Context: see tap_handler. A call that does not reach entry() is counted here, and not at exit. */
static bool begin_pair(const struct program *program, const struct call_entry *entry)
{
	const struct function_hook *self = program->sink_data;
	struct tapline_call call = { .call_data = entry->data, .ops = &self->ops };
	int level = hit_enter(program);
	const struct hit hit = { .program = program, .level = level };
	u64 *args, caller;
	bool is_called;

	if (level < 0)
		return false;
	__builtin_memset(call.call_data, 0, TAPLINE_CALL_DATA_SIZE);
	args = hit_scratch(&hit);
	for (unsigned int i = 0; i < self->ops.arg_words; i++)
		args[i] = i < ARG_REGISTERS ? entry->register_args[i] :
					      entry->stack_args[i - ARG_REGISTERS];
	is_called = may_call(program, entry->find_caller(entry, &caller));
	if (is_called) {
		call.args = args;
		call.caller = caller;
		self->ops.entry(self->hook.data, &call);
		callback_leave();
	}
	hit_leave(level);
	return is_called;
}

static int callback_open(struct program *program, const void *hook)
{
	const struct function_hook *self = hook;

	if (self->ops.entry && self->ops.exit)
		program->call_entered = begin_pair;
	return hook_open_sink(program, hook);
}

static const struct sink callback_sink = {
	.name = "callback",
	.open = callback_open,
	.write = call_client,
};

static const struct hook_kind function_kind = {
	.size = sizeof(struct function_hook),
	.stop = hook_stop_plan,
	.missed = hook_plan_missed,
};

static int find_function(struct hook_plan *recipe)
{
	int error;

	if (*recipe->name.module)
		return 0;
	error = find_kernel_function(recipe->name.name, &recipe->address);
	recipe->in_any_module = error == -ENOENT;
	return recipe->in_any_module ? 0 : error;
}

static int arm_function(struct tapline_hook *hook, const char *name,
			const struct tapline_function_ops *ops)
{
	struct tapline_op *fields = kcalloc(ops->arg_words + EXIT_WORDS, sizeof(*fields),
					    GFP_KERNEL);
	struct hook_plan recipe = {
		.source = ops->exit ? TAPLINE_SOURCE_EXIT : TAPLINE_SOURCE_ENTRY,
		.sink = &callback_sink,
		.flags = (ops->flags & TAPLINE_WAIT ? TAPLINE_PLAN_WAIT : 0) |
			 (ops->flags & TAPLINE_ALL_ARGUMENTS ? TAPLINE_PLAN_PROTOTYPE : 0),
		.arg_words = ops->arg_words,
		.fields = fields,
		.field_count = ops->arg_words + (ops->exit ? EXIT_WORDS : 0),
	};
	int error;

	if (!fields)
		return -ENOMEM;
	for (unsigned int i = 0; i < ops->arg_words; i++)
		fields[i] = (struct tapline_op){ .code = TAPLINE_OP_ARG, .index = i };
	memcpy(fields + ops->arg_words, exit_words, sizeof(exit_words));
	error = hook_split_name(name, &recipe.name) ?: find_function(&recipe);
	error = error ?: hook_arm_plan(hook, &recipe);
	kfree(fields);
	return error;
}

struct tapline_hook *__tapline_hook_function(const char *name,
					     const struct tapline_function_ops *ops, void *data,
					     struct module *client)
{
	struct tapline_hook *hook;

	if (!ops || (!ops->entry && !ops->exit) || ops->arg_words > TAPLINE_MAX_ARG_WORDS ||
	    ops->flags & ~(TAPLINE_WAIT | TAPLINE_ALL_ARGUMENTS))
		return ERR_PTR(-EINVAL);
	hook = hook_create(&function_kind, client, data);
	if (!hook)
		return ERR_PTR(-ENOMEM);
	container_of(hook, struct function_hook, hook)->ops = *ops;
	return hook_finish(hook, arm_function(hook, name, ops));
}
EXPORT_SYMBOL_GPL(__tapline_hook_function);
