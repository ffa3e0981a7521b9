// SPDX-License-Identifier: GPL-2.0
/*
 * The two ends of a call through the trampoline. A call may sleep for ever, so it holds on to
 * nothing: its return looks the site up again. Context: any, but for adding and removing sites.
 */
#include "run/clock.h"
#include "run/hit.h"
#include "source/exit/exit.h"

/* A module cannot learn the bounds of the interrupt stacks, so it limits the calls on them. */
#define INTERRUPT_CALLS_MAX 32

/* A call that needs report_slowly() has a negative generation, which is below that of any site. */
#define GENERATION_IS_SLOW BIT_ULL(63)
#define GENERATION_INTERRUPT_STACK BIT_ULL(62)

static_assert(FRAME_DATA + FRAME_COPY_WORDS >= TAPLINE_MAX_ARG_WORDS - ARG_REGISTERS);

/*
 * A site reports the calls whose generation is its own or a later one. The plain trampoline hands out
 * the last one. That is below the generation of its function's next site, because unregistering a
 * direct call waits for tasks that are preempted on their way through the trampoline.
 */
s64 last_generation __read_mostly;
const unsigned long task_stack_offset = offsetof(struct task_struct, stack);

static struct address_table sites_by_body __read_mostly;
static DEFINE_PER_CPU(int, interrupt_calls);
/* The hit_context() that is reading the clock through the kernel's functions, or 0. */
static DEFINE_PER_CPU(unsigned int, clock_reader);

int exit_source_init(void)
{
	address_table_init(&sites_by_body);
	return 0;
}

static __always_inline bool find_site(unsigned long body, struct exit_site **self)
{
	struct address_node *node;

	if (!address_table_find(&sites_by_body, body, &node))
		return false;
	*self = container_of(node, struct exit_site, body);
	return true;
}

struct exit_site *calls_find_site(unsigned long body)
{
	struct exit_site *self;

	return find_site(body, &self) ? self : NULL;
}

bool calls_add_site(struct exit_site *self)
{
	if (calls_find_site(self->body.address))
		return false;
	self->generation = last_generation + 1;
	WRITE_ONCE(last_generation, self->generation);
	self->is_plain = clock_is_counter && !self->stack_words && !self->entry_program;
	self->lowest_word = (self->entry_program ? FRAME_DATA : FRAME_TIME) -
			    (int)self->stack_words;
	self->lowest_word = round_down(self->lowest_word, STACK_ALIGNMENT_WORDS);
	address_table_add(&sites_by_body, &self->body);
	return true;
}

void calls_remove_site(struct exit_site *self)
{
	address_table_remove(&sites_by_body, &self->body);
}

/* The count came from user space, and too high a one can lead off the top of the stack. */
static __always_inline bool copy_stack_args(const struct exit_site *self, u64 *frame)
{
	u64 *copy = frame + self->lowest_word;

	for (unsigned int i = 0; i < self->stack_words; i++)
		__get_kernel_nofault(&copy[i], &frame_stack_args(frame)[i], u64, unreadable);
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

/* THREAD_SIZE or more if the frame is not on the task's stack. */
static __always_inline unsigned long room_below(const u64 *frame)
{
	return (unsigned long)frame - (unsigned long)current->stack;
}

static noinline u64 *wrap_slowly(struct exit_site *self, u64 *frame)
{
	bool on_task_stack = room_below(frame) < THREAD_SIZE;
	u64 generation = self->generation;

	if (unlikely(!clock_is_counter) && raw_cpu_read(clock_reader) == hit_context())
		return NULL;
	if ((on_task_stack ? room_below(frame) < TASK_STACK_RESERVE :
			     raw_cpu_read(interrupt_calls) >= INTERRUPT_CALLS_MAX) ||
	    !copy_stack_args(self, frame)) {
		atomic64_inc(&self->missed);
		return NULL;
	}
	if (likely(clock_is_counter)) {
		frame[FRAME_TIME] = arch_counter();
	} else {
		frame[FRAME_TIME] = read_slow_clock();
		generation |= GENERATION_IS_SLOW;
	}
	if (self->entry_program && !exit_announce_call(self->entry_program, frame, NULL))
		return NULL;
	if (!on_task_stack) {
		this_cpu_inc(interrupt_calls);
		generation |= GENERATION_IS_SLOW | GENERATION_INTERRUPT_STACK;
	}
	frame[FRAME_GENERATION] = generation;
	this_cpu_inc(calls_in_flight);
	return frame + self->lowest_word;
}

static __always_inline unsigned long return_address_of(const u64 *frame)
{
	return compat_plain_address(frame_record_of(frame)->return_address);
}

static __always_inline u64 *enter(u64 *frame)
{
	const struct site *rider;
	struct exit_site *self;

	if (unlikely(!find_site(frame[FRAME_BODY], &self)))
		return NULL;
	rider = rcu_dereference_raw(self->rider);
	if (rider)
		site_fire(rider, frame + FRAME_REGISTERS, return_address_of(frame));
	if (unlikely(!self->is_plain ||
		     room_below(frame) - TASK_STACK_RESERVE >= THREAD_SIZE - TASK_STACK_RESERVE))
		return wrap_slowly(self, frame);
	frame[FRAME_GENERATION] = self->generation;
	this_cpu_inc(calls_in_flight);
	frame[FRAME_TIME] = arch_counter();
	return frame + round_down(FRAME_TIME, STACK_ALIGNMENT_WORDS);
}

static noinline u64 *enter_in_idle_task(u64 *frame)
{
	bool entered = site_enter_idle();
	u64 *stack = enter(frame);

	site_leave_idle(entered);
	return stack;
}

u64 *trampoline_entered(u64 *frame)
{
	u64 *stack;

	preempt_disable_notrace();
	stack = site_needs_idle_guard() ? enter_in_idle_task(frame) : enter(frame);
	preempt_enable_notrace();
	return stack;
}

static __always_inline void report(const struct exit_site *self, u64 *frame, bool by_counter)
{
	const struct tap *tap = rcu_dereference_raw(self->site.tap);

	if (tap != READ_ONCE(self->untimed_tap)) {
		u64 now = by_counter ? arch_counter_ordered() : read_slow_clock();

		frame[FRAME_START_STAMP] = frame[FRAME_TIME];
		frame[FRAME_TIME] = clock_ns_between(frame[FRAME_START_STAMP], now);
	}
	frame[FRAME_REGS] = 0;
	tap->fire(tap, frame, return_address_of(frame));
}

static noinline void report_slowly(u64 *frame)
{
	bool entered = site_needs_idle_guard() && site_enter_idle();
	struct exit_site *self;
	s64 generation = frame[FRAME_GENERATION] &
			 ~(GENERATION_IS_SLOW | GENERATION_INTERRUPT_STACK);

	if (frame[FRAME_GENERATION] & GENERATION_INTERRUPT_STACK)
		this_cpu_dec(interrupt_calls);
	/* A later site at this address may have another clock, or expect FRAME_DATA. */
	if (find_site(frame[FRAME_BODY], &self) && generation >= self->generation)
		report(self, frame, clock_is_counter);
	if (entered)
		site_leave_idle(true);
}

void trampoline_returned(u64 *frame)
{
	struct exit_site *self;

	preempt_disable_notrace();
	if (likely(!site_needs_idle_guard() && find_site(frame[FRAME_BODY], &self) &&
		   (s64)frame[FRAME_GENERATION] >= self->generation))
		report(self, frame, true);
	else
		report_slowly(frame);
	this_cpu_dec(calls_in_flight);
	preempt_enable_notrace();
}

int trampoline_find(const unsigned long *entries, unsigned int count)
{
	return stack_find(entries, count, (unsigned long)tapline_trampoline,
			  (unsigned long)tapline_trampoline_unwrapped);
}

unsigned int trampoline_hide(unsigned long *entries, unsigned int count)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < count; i++)
		if (!is_trampoline_return(entries[i]))
			entries[kept++] = entries[i];
	return kept;
}
