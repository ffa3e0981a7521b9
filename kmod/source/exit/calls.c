// SPDX-License-Identifier: GPL-2.0
/*
 * The two ends of a call through the trampoline. A call may sleep for ever, so it holds on to
 * nothing: its return looks the site up again. Context: any, but for adding and removing sites.
 */
#include <linux/hashtable.h>

#include "run/clock.h"
#include "run/hit.h"
#include "source/exit/exit.h"

/*
 * Each wrapped call makes the stack about 100 bytes deeper. Past these limits a call is left alone
 * and counted, so that deep recursion or a great many probes cannot overflow it. A module cannot
 * learn the bounds of the interrupt stacks, so the limit there is on the number of calls.
 */
#define TASK_STACK_RESERVE (THREAD_SIZE / 8 * 3)
#define INTERRUPT_CALLS_MAX 32

#define TICKET_INTERRUPT_STACK 1

static_assert(FRAME_WORDS == FRAME_ARGS + ARG_REGISTERS);
static_assert(FRAME_DATA + FRAME_COPY_WORDS >= TAPLINE_MAX_ARG_WORDS - ARG_REGISTERS);

static DEFINE_READ_MOSTLY_HASHTABLE(sites_by_body, 12);
/* Calls try it before the table: most runs have one site. */
static struct exit_site no_site;
static struct exit_site __rcu *newest_site __read_mostly = RCU_INITIALIZER(&no_site);
static DEFINE_PER_CPU(int, interrupt_calls);
/* The hit_context() that is reading the clock through the kernel's functions, or 0. */
static DEFINE_PER_CPU(unsigned int, clock_reader);

static __always_inline struct exit_site *find_site(unsigned long body)
{
	struct exit_site *self = rcu_dereference_raw(newest_site);

	if (likely(self->body == body))
		return self;
	hash_for_each_possible_rcu_notrace(sites_by_body, self, body_node, body)
		if (likely(self->body == body))
			return self;
	return NULL;
}

bool calls_add_site(struct exit_site *self)
{
	static u64 last_ticket;

	if (find_site(self->body))
		return false;
	self->ticket = last_ticket += 2;
	self->lowest_word = (self->entry_program ? FRAME_DATA : FRAME_TIME) -
			    (int)self->stack_words;
	self->lowest_word = round_down(self->lowest_word, STACK_ALIGNMENT_WORDS);
	hash_add_rcu(sites_by_body, &self->body_node, self->body);
	rcu_assign_pointer(newest_site, self);
	return true;
}

void calls_remove_site(struct exit_site *self)
{
	hash_del_rcu(&self->body_node);
	if (rcu_access_pointer(newest_site) == self)
		rcu_assign_pointer(newest_site, &no_site);
}

/* The caller's own words. The function gets a copy, so these stay as they were passed. */
static __always_inline const u64 *stack_args(const u64 *frame)
{
	return frame + FRAME_WORDS + sizeof(struct frame_record) / sizeof(u64);
}

/* The count came from user space, and too high a one can lead off the top of the stack. */
static __always_inline bool copy_stack_args(const struct exit_site *self, u64 *frame)
{
	u64 *copy = frame + self->lowest_word;

	for (unsigned int i = 0; i < self->stack_words; i++)
		__get_kernel_nofault(&copy[i], &stack_args(frame)[i], u64, unreadable);
	return true;
unreadable:
	return false;
}

/* The clock source's functions can be traced, and wrapping this call of one would never end. */
static noinline u64 read_slow_clock(void)
{
	unsigned int outer = raw_cpu_read(clock_reader);
	u64 now;

	raw_cpu_write(clock_reader, hit_context());
	barrier();
	now = clock_now();
	barrier();
	raw_cpu_write(clock_reader, outer);
	return now;
}

static __always_inline u64 *wrap(struct exit_site *self, u64 *frame, u64 now, bool plain)
{
	unsigned long room = (unsigned long)frame - (unsigned long)current->stack;
	bool on_task_stack = plain || room < THREAD_SIZE;

	if (!plain && ((on_task_stack ? room < TASK_STACK_RESERVE :
					raw_cpu_read(interrupt_calls) >= INTERRUPT_CALLS_MAX) ||
		       !copy_stack_args(self, frame))) {
		atomic64_inc(&self->missed);
		return NULL;
	}
	if (!plain && self->entry_program &&
	    !exit_announce_call(self->entry_program, frame, stack_args(frame), NULL))
		return NULL;
	frame[FRAME_TIME] = now;
	frame[FRAME_TICKET] = self->ticket | (on_task_stack ? 0 : TICKET_INTERRUPT_STACK);
	if (!on_task_stack)
		this_cpu_inc(interrupt_calls);
	this_cpu_inc(calls_in_flight);
	return frame + (plain ? FRAME_TIME : self->lowest_word);
}

static noinline u64 *enter_slowly(u64 *frame)
{
	bool entered = site_needs_idle_guard() && site_enter_idle();
	struct exit_site *self = find_site(frame[FRAME_BODY]);
	u64 *stack = NULL;

	if (self && clock_is_counter)
		stack = wrap(self, frame, arch_counter(), false);
	else if (self && raw_cpu_read(clock_reader) != hit_context())
		stack = wrap(self, frame, read_slow_clock(), false);
	if (entered)
		site_leave_idle(true);
	return stack;
}

/* The site, if the call needs none of what enter_slowly() can do. */
static __always_inline struct exit_site *find_plain_site(const u64 *frame)
{
	unsigned long room = (unsigned long)frame - (unsigned long)current->stack;
	struct exit_site *self;

	if (site_needs_idle_guard() || unlikely(!clock_is_counter) ||
	    unlikely(room < TASK_STACK_RESERVE || room >= THREAD_SIZE))
		return NULL;
	self = find_site(frame[FRAME_BODY]);
	return likely(self && self->lowest_word == FRAME_TIME) ? self : NULL;
}

u64 *trampoline_entered(u64 *frame)
{
	struct exit_site *self;
	u64 *stack;

	preempt_disable_notrace();
	self = find_plain_site(frame);
	stack = likely(self) ? wrap(self, frame, arch_counter(), true) : enter_slowly(frame);
	preempt_enable_notrace();
	return stack;
}

static __always_inline void report(u64 *frame, bool by_counter)
{
	const struct frame_record *record = (const struct frame_record *)(frame + FRAME_WORDS);
	const struct exit_site *self = find_site(frame[FRAME_BODY]);

	/* A later site at this address may have another clock, or expect FRAME_DATA. */
	if (unlikely(!self || self->ticket != frame[FRAME_TICKET]))
		return;
	frame[FRAME_TIME] = clock_ns_between(frame[FRAME_TIME],
					     by_counter ? arch_counter() : read_slow_clock());
	frame[FRAME_REGS] = 0;
	frame[FRAME_STACK_ARGS] = (unsigned long)stack_args(frame);
	site_fire(&self->site, frame, compat_plain_address(record->return_address));
}

static noinline void report_slowly(u64 *frame)
{
	bool entered = site_needs_idle_guard() && site_enter_idle();

	if (frame[FRAME_TICKET] & TICKET_INTERRUPT_STACK)
		this_cpu_dec(interrupt_calls);
	frame[FRAME_TICKET] &= ~TICKET_INTERRUPT_STACK;
	report(frame, clock_is_counter);
	if (entered)
		site_leave_idle(true);
}

void trampoline_returned(u64 *frame)
{
	preempt_disable_notrace();
	if (site_needs_idle_guard() || unlikely(!clock_is_counter) ||
	    unlikely(frame[FRAME_TICKET] & TICKET_INTERRUPT_STACK))
		report_slowly(frame);
	else
		report(frame, true);
	this_cpu_dec(calls_in_flight);
	preempt_enable_notrace();
}

unsigned int trampoline_hide(unsigned long *entries, unsigned int count)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < count; i++)
		if (!is_trampoline_return(entries[i]))
			entries[kept++] = entries[i];
	return kept;
}
