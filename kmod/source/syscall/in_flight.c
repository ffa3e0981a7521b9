// SPDX-License-Identifier: GPL-2.0
/* The arguments and start times of system calls that have yet to return, by task. */
#include <linux/hash.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "run/clock.h"
#include "source/source.h"
#include "source/syscall/syscall.h"

#define LEAST_SLOTS 16384
#define SLOTS_PER_THREAD 4
/* A task's slot is among this many, from the one that its address hashes to. */
#define WINDOW 32

/* Only the task that has claimed it touches the rest. */
struct call_slot {
	const struct task_struct *task;
	u64 start;
	u16 number;
	bool is_native;
	unsigned int raw_number;
	unsigned long args[SYSCALL_ARGS];
};

struct syscalls_in_flight {
	struct rcu_head rcu;
	unsigned int bits;
	struct call_slot slots[];
};

struct syscalls_in_flight __rcu *syscalls_in_flight __read_mostly;

int in_flight_create(void)
{
	unsigned int bits = order_base_2(max(LEAST_SLOTS + 0U, SLOTS_PER_THREAD * count_threads()));
	struct syscalls_in_flight *calls = kvzalloc(struct_size(calls, slots, BIT(bits) + WINDOW),
						    GFP_KERNEL);

	if (!calls)
		return -ENOMEM;
	calls->bits = bits;
	rcu_assign_pointer(syscalls_in_flight, calls);
	return 0;
}

void in_flight_destroy(void)
{
	struct syscalls_in_flight *calls = rcu_replace_pointer(syscalls_in_flight, NULL, true);

	kvfree_rcu(calls, rcu);
}

static __always_inline struct call_slot *window_of_current(void)
{
	struct syscalls_in_flight *calls = rcu_dereference_raw(syscalls_in_flight);

	return calls ? &calls->slots[hash_ptr(current, calls->bits)] : NULL;
}

bool in_flight_add(const struct syscall_record *entry, unsigned int raw_number)
{
	struct call_slot *slot = window_of_current();

	for (int i = 0; slot && i < WINDOW; i++, slot++) {
		const struct task_struct *task = READ_ONCE(slot->task);

		/* The acquire pairs with the release in in_flight_take(). */
		if (task != current && (task || cmpxchg_acquire(&slot->task, NULL, current)))
			continue;
		slot->number = entry->number;
		slot->is_native = entry->is_native;
		slot->raw_number = raw_number;
		__builtin_memcpy(slot->args, entry->args, sizeof(slot->args));
		slot->start = clock_now();
		return true;
	}
	return !slot;
}

bool in_flight_take(struct syscall_record *record, unsigned int *raw_number)
{
	struct call_slot *slot = window_of_current();

	for (int i = 0; slot && i < WINDOW; i++, slot++) {
		if (READ_ONCE(slot->task) != current)
			continue;
		record->whole.duration = clock_ns_since(slot->start);
		record->whole.start_stamp = slot->start;
		record->number = slot->number;
		record->is_native = slot->is_native;
		*raw_number = slot->raw_number;
		__builtin_memcpy(record->whole.args, slot->args, sizeof(slot->args));
		smp_store_release(&slot->task, NULL);
		return true;
	}
	return false;
}
