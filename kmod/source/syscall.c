// SPDX-License-Identifier: GPL-2.0
/*
 * The events of system calls, from one probe each on the tracepoints sys_enter and sys_exit and a
 * table by number. The frame is a record that we fill in as the event's format describes it.
 */
#include <linux/nospec.h>
#include <linux/rculist.h>
#include <linux/seccomp.h>

#include "run/hit.h"
#include "source/source.h"
#include "source/syscall/syscall.h"

/* A site's variant. Few plans read the common fields, the copies of memory or the stack. */
enum detail {
	ARGUMENTS_ONLY,
	WHOLE_RECORD,
	WHOLE_CALL, /* of an exit, but it is in the table of entries too */
	DETAIL_COUNT
};

/* A power of two, so that a mask keeps any number inside the tables, under speculation too. */
#define SLOTS (NR_syscalls < 512 ? 512 : 1024)
/* What sigreturn() and its like leave as their number. No call has its slot. */
#define NO_CALL (-1U)
static_assert(NR_syscalls < SLOTS && FOREIGN_X32_BASE % SLOTS == 0);

struct syscall_site {
	struct site site;
	const struct trace_event_call *event;
};

/*
 * Entries, or exits. A site is freed only after tracepoint_synchronize_unregister(), so a probe may
 * keep its pointer to one while it is preempted or asleep.
 */
struct side {
	/* How many sites may want a call whose number, in any kind of program, has these low bits. */
	u8 interest[SLOTS];
	u8 detailed_sites[SLOTS]; /* those that want more than ARGUMENTS_ONLY */
	struct syscall_site *sites[SLOTS][DETAIL_COUNT];
	struct tracepoint *tracepoint;
	struct iterator iterator;
	unsigned int site_count;
};

static struct side entries __read_mostly, exits __read_mostly;

static unsigned int whole_call_sites;
/* A call that is in flight must be taken at its exit even if its site has gone by then. */
static DECLARE_BITMAP(awaited_calls, SLOTS);

static const struct syscall_metadata *metadata_of(const struct trace_event_call *event)
{
	return event->data;
}

static struct side *side_of(const struct trace_event_call *event)
{
	return metadata_of(event)->enter_event == event ? &entries : &exits;
}

static __always_inline const struct syscall_site *find_site(const struct side *side,
							    enum detail detail, unsigned int number)
{
	return READ_ONCE(side->sites[number % SLOTS][detail]);
}

static __always_inline void fire(const struct syscall_site *self,
				 const struct syscall_record *record, unsigned long caller)
{
	if (PROBES_ARE_PREEMPTIBLE)
		preempt_disable_notrace();
	site_fire(&self->site, (const u64 *)record, caller);
	if (PROBES_ARE_PREEMPTIBLE)
		preempt_enable_notrace();
}

static void count_missed(const struct syscall_site *self)
{
	if (self)
		site_count_missed(&self->site);
}

static __always_inline bool is_execve(unsigned int number)
{
	return number == __NR_execve || number == __NR_execveat;
}

static void begin_whole_call(const struct syscall_record *record)
{
	const struct syscall_site *self;

	preempt_disable_notrace();
	self = find_site(&entries, WHOLE_CALL, record->number);
	if (self && unlikely(!in_flight_add(record, syscall_get_nr(current, current_pt_regs()))))
		count_missed(self);
	preempt_enable_notrace();
}

/* seccomp runs before the tracepoint at the entry, so a call that it refuses has only an exit. */
static __always_inline bool was_refused(struct pt_regs *regs)
{
	return seccomp_mode(&current->seccomp) && syscall_get_error(current, regs);
}

/* That of the 64-bit call, or NO_CALL. */
static unsigned int native_number(const struct pt_regs *regs, unsigned int number)
{
	bool is_32_bit = arch_call_was_32_bit(regs, number);
	unsigned int index = arch_foreign_index(number, is_32_bit);
	const struct foreign_call *call;

	if (!is_32_bit && number < SLOTS)
		return number;
	if (index >= FOREIGN_CALL_LIMIT)
		return NO_CALL;
	call = &foreign_calls[array_index_nospec(index, FOREIGN_CALL_LIMIT)];
	/* Pairs with the smp_store_release() in foreign_calls_relate(). */
	return smp_load_acquire(&call->match) == FOREIGN_SAME ? call->number : NO_CALL;
}

static noinline void end_whole_call(struct pt_regs *regs, unsigned int raw_number,
				    unsigned long caller)
{
	const struct syscall_site *self = NULL;
	struct syscall_record record;
	unsigned int first_number;

	preempt_disable_notrace();
	if (in_flight_take(&record, &first_number))
		self = find_site(&exits, WHOLE_CALL, record.number);
	else if (unlikely(was_refused(regs)))
		count_missed(find_site(&exits, WHOLE_CALL, native_number(regs, raw_number)));
	preempt_enable_notrace();
	if (!self)
		return;
	/* A debugger has changed the number, and so the exit of that call went by unseen. */
	if (unlikely(first_number != raw_number && raw_number != NO_CALL &&
		     !is_execve(record.number))) {
		count_missed(self);
		return;
	}
	record.common = (struct trace_entry){};
	record.whole.result = syscall_get_return_value(current, regs);
	record.frame_record = __builtin_frame_address(0);
	fire(self, &record, caller);
}

/* Given the number and the arguments or the result, serves the call's sites. */
static void fire_all(const struct side *side, struct syscall_record *record, unsigned long caller)
{
	const struct syscall_site *self = find_site(side, ARGUMENTS_ONLY, record->number);

	if (self)
		fire(self, record, caller);
	if (side == &entries)
		begin_whole_call(record);
	self = find_site(side, WHOLE_RECORD, record->number);
	if (!self)
		return;
	if (SYSCALL_USER_ARGS && side == &entries)
		syscall_copy_user_data(metadata_of(self->event), record);
	record->common = (struct trace_entry){
		.type = self->event->event.type,
		.flags = compat_task_trace_flags(),
		/* The kernel's own probe has switched preemption off once, and so has ours. */
		.preempt_count = IS_ENABLED(CONFIG_PREEMPT_COUNT),
		.pid = current->pid,
	};
	fire(self, record, caller);
}

static __always_inline void read_registers(const struct side *side, struct pt_regs *regs,
					   struct syscall_record *record)
{
	if (side == &entries)
		syscall_get_arguments(current, regs, record->args);
	else
		record->result = syscall_get_return_value(current, regs);
}

/* The call of a 32-bit program, or a number that is no call's. */
static noinline void fire_foreign(const struct side *side, struct pt_regs *regs, unsigned int index,
				  unsigned long caller)
{
	const struct foreign_call *call;
	struct syscall_record record;
	enum foreign_match match;

	if (index >= FOREIGN_CALL_LIMIT)
		return;
	call = &foreign_calls[array_index_nospec(index, FOREIGN_CALL_LIMIT)];
	/* Pairs with the smp_store_release() in foreign_calls_relate(). */
	match = smp_load_acquire(&call->match);
	if (match == FOREIGN_OTHER_ARGUMENTS)
		for (int detail = 0; detail < (side == &exits ? DETAIL_COUNT : WHOLE_CALL);
		     detail++)
			count_missed(find_site(side, detail, call->number));
	if (match != FOREIGN_SAME)
		return;
	record.number = call->number;
	record.is_native = false;
	record.frame_record = __builtin_frame_address(0);
	read_registers(side, regs, &record);
	for (int i = 0; side == &entries && index < FOREIGN_X32_BASE && i < SYSCALL_ARGS; i++)
		record.args[i] = call->signed_args & BIT(i) ? (long)(s32)record.args[i] :
							      (long)(u32)record.args[i];
	fire_all(side, &record, caller);
}

static noinline void fire_whole(const struct side *side, struct pt_regs *regs, unsigned int number,
				unsigned long caller)
{
	struct syscall_record record;

	record.number = number;
	record.is_native = true;
	record.frame_record = __builtin_frame_address(0);
	read_registers(side, regs, &record);
	fire_all(side, &record, caller);
}

static __always_inline void dispatch(const struct side *side, struct pt_regs *regs,
				     unsigned int number, bool is_32_bit, unsigned long caller)
{
	const struct syscall_site *self;
	struct syscall_record record;

	if (side == &exits && unlikely(rcu_access_pointer(syscalls_in_flight)))
		end_whole_call(regs, number, caller);
	if (unlikely(is_32_bit || number >= SLOTS))
		return fire_foreign(side, regs, arch_foreign_index(number, is_32_bit), caller);
	if (unlikely(READ_ONCE(side->detailed_sites[number % SLOTS])))
		return fire_whole(side, regs, number, caller);
	self = find_site(side, ARGUMENTS_ONLY, number);
	if (!self)
		return;
	record.number = number;
	record.is_native = true;
	read_registers(side, regs, &record);
	fire(self, &record, caller);
}

/* These two are apart from the probes, which then need no stack frame. */
static noinline void dispatch_entry(unsigned long caller, struct pt_regs *regs, unsigned int number)
{
	dispatch(&entries, regs, number, arch_call_is_32_bit(), caller);
}

static noinline void dispatch_exit(unsigned long caller, struct pt_regs *regs, unsigned int number)
{
	dispatch(&exits, regs, number, arch_call_was_32_bit(regs, number), caller);
}

/* Context of both: a task. Every call of every task comes here, and most are not probed. */
static void call_entered(void *unused, struct pt_regs *regs, long number)
{
	if (READ_ONCE(entries.interest[(unsigned int)number % SLOTS]))
		dispatch_entry(_RET_IP_, regs, number);
}

static void call_returned(void *unused, struct pt_regs *regs, long result)
{
	unsigned int number = syscall_get_nr(current, regs);

	if (READ_ONCE(exits.interest[number % SLOTS]))
		dispatch_exit(_RET_IP_, regs, number);
}

static void *probe_of(const struct side *side)
{
	return side == &entries ? call_entered : call_returned;
}

static struct syscall_site *syscall_site_of(struct site *site)
{
	return container_of(site, struct syscall_site, site);
}

static void syscall_lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_EVENT)
		*op = (struct tapline_op){
			.code = OP_FRAME_ADDRESS,
			.index = sizeof(struct syscall_record),
		};
}

static int syscall_stack_start(const struct hit *hit, unsigned long *found, unsigned int count)
{
	const struct side *side = side_of(syscall_site_of(hit->program->site)->event);

	return iterator_stack_start(&side->iterator, hit, found, count);
}

static int syscall_unwind(const struct hit *hit, unsigned long *found, unsigned int most, bool *cut)
{
	const struct syscall_record *record = (const struct syscall_record *)hit->frame;
	struct stack_origin origin = stack_origin_of_record(record->frame_record);

	return stack_unwind(hit, &origin, syscall_stack_start, found, most, cut);
}

/* These events are built in, and so need no reference. The search takes event_mutex. */
static int syscall_prepare(struct plan *plan)
{
	const char *name = plan_string(plan, tapline_plan_places(plan->spec)->symbol);
	struct trace_event_file *file = trace_get_event_file(NULL, "syscalls", name);
	struct trace_event_call *event;
	bool is_genuine;

	if (IS_ERR(file))
		return -ENOENT;
	event = file->event_call;
	/* Anyone can add an event to that system. */
	is_genuine = !(event->flags & (TRACE_EVENT_FL_DYNAMIC | TRACE_EVENT_FL_TRACEPOINT)) &&
		     !event->module && event->data && event->event.type == plan->spec->event_id;
	trace_put_event_file(file);
	if (!is_genuine || (unsigned int)metadata_of(event)->syscall_nr >= NR_syscalls)
		return -ENOENT;
	if (plan->spec->flags & TAPLINE_PLAN_WHOLE_CALL && side_of(event) != &exits)
		return -EINVAL;
	plan->source_data = event;
	return 0;
}

static int syscall_locate(const struct plan *plan, struct module *module, struct site_key *key)
{
	key->address = (unsigned long)plan->source_data;
	key->variant = plan->spec->flags & TAPLINE_PLAN_WHOLE_RECORD ? WHOLE_RECORD :
								       ARGUMENTS_ONLY;
	for (unsigned int i = 0; i < plan->spec->field_count; i++)
		if (tapline_plan_fields(plan->spec)[i].kind == TAPLINE_VALUE_STACK)
			key->variant = WHOLE_RECORD;
	if (plan->spec->flags & TAPLINE_PLAN_WHOLE_CALL)
		key->variant = WHOLE_CALL;
	return 0;
}

static int hold_side(struct side *side)
{
	int error = 0;

	if (!side->site_count) {
		side->tracepoint = tracepoint_find(NULL,
						   side == &entries ? "sys_enter" : "sys_exit");
		if (!side->tracepoint)
			return -ENOENT;
		error = iterator_measure(side->tracepoint, &side->iterator) ?:
				tracepoint_probe_register(side->tracepoint, probe_of(side), NULL);
	}
	side->site_count += !error;
	return error;
}

static void release_side(struct side *side)
{
	if (!--side->site_count)
		tracepoint_probe_unregister(side->tracepoint, probe_of(side), NULL);
}

static void change_count(u8 *counts, unsigned int number, int change)
{
	WRITE_ONCE(counts[number % SLOTS], counts[number % SLOTS] + change);
}

static void change_interest(struct side *side, unsigned int number, int change)
{
	change_count(side->interest, number, change);
	for (unsigned int i = 0; i < foreign_call_count; i++)
		if (foreign_calls[i].number == number && foreign_calls[i].match)
			change_count(side->interest, i, change);
}

static void change_awaited(unsigned int number, int change)
{
	static const unsigned int changed[] = { ARCH_EXECVE_NUMBERS };

	change_interest(&exits, number, change);
	for (size_t i = 0; is_execve(number) && i < ARRAY_SIZE(changed); i++)
		change_count(exits.interest, changed[i], change);
}

static void show_site(struct side *side, unsigned int number, struct syscall_site *self)
{
	/* A hit that finds the site, in find_site(), finds it filled in. */
	smp_store_release(&side->sites[number][self->site.key.variant], self);
	change_count(side->detailed_sites, number, self->site.key.variant != ARGUMENTS_ONLY);
	change_interest(side, number, 1);
}

static void hide_site(struct side *side, unsigned int number, enum detail detail)
{
	change_interest(side, number, -1);
	change_count(side->detailed_sites, number, -(detail != ARGUMENTS_ONLY));
	WRITE_ONCE(side->sites[number][detail], NULL);
}

static int hold_whole_calls(void)
{
	int error = 0;

	if (!whole_call_sites) {
		error = hold_side(&entries);
		if (error)
			return error;
		error = in_flight_create();
		if (error)
			release_side(&entries);
		else
			change_count(exits.interest, NO_CALL, 1);
	}
	whole_call_sites += !error;
	return error;
}

static void release_whole_calls(void)
{
	unsigned int number;

	if (--whole_call_sites)
		return;
	for_each_set_bit(number, awaited_calls, SLOTS)
		change_awaited(number, -1);
	bitmap_zero(awaited_calls, SLOTS);
	change_count(exits.interest, NO_CALL, -1);
	in_flight_destroy();
	release_side(&entries);
}

/* These would keep their places among the calls in flight for ever. */
static bool never_returns(unsigned int number)
{
	return number == __NR_exit || number == __NR_exit_group;
}

static int syscall_hook(struct site *site, const struct plan *first)
{
	struct syscall_site *self = syscall_site_of(site);
	const struct syscall_metadata *call = metadata_of(first->source_data);
	struct side *side = side_of(first->source_data);
	bool is_whole = site->key.variant == WHOLE_CALL;
	int error = hold_side(side);

	if (error)
		return error;
	error = is_whole ? hold_whole_calls() : 0;
	if (error) {
		release_side(side);
		return error;
	}
	site->route = TAPLINE_ROUTE_TRACEPOINT;
	self->event = first->source_data;
	foreign_calls_relate(call);
	show_site(side, call->syscall_nr, self);
	if (!is_whole || never_returns(call->syscall_nr))
		return 0;
	if (!__test_and_set_bit(call->syscall_nr, awaited_calls))
		change_awaited(call->syscall_nr, 1);
	show_site(&entries, call->syscall_nr, self);
	return 0;
}

static void syscall_unhook(struct site *site)
{
	const struct trace_event_call *event = syscall_site_of(site)->event;
	unsigned int number = metadata_of(event)->syscall_nr;

	hide_site(side_of(event), number, site->key.variant);
	if (site->key.variant == WHOLE_CALL) {
		if (!never_returns(number))
			hide_site(&entries, number, WHOLE_CALL);
		release_whole_calls();
	}
	release_side(side_of(event));
}

const struct source syscall_source = {
	.frame_ops = {
		.lower = syscall_lower,
		.unwind = syscall_unwind,
	},
	.site_size = sizeof(struct syscall_site),
	.hooks_by_name = true,
	.prepare = syscall_prepare,
	.locate = syscall_locate,
	.hook = syscall_hook,
	.unhook = syscall_unhook,
};
