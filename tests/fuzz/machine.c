// SPDX-License-Identifier: GPL-2.0
#include "kernel_shim.h"

/* Memory is a function of the address, so that a finding can be repeated. */
#undef copy_from_kernel_nofault
#define copy_from_kernel_nofault read_memory
#define copy_from_user_nofault read_memory
static long read_memory(void *to, const void *from, size_t size);

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "../../kmod/plan/check.c"
#include "../../kmod/plan/filter.c"
#include "../../kmod/plan/hit.c"
#include "../../kmod/plan/lower.c"
#include "../../kmod/plan/memory.c"
#include "../../kmod/plan/run.c"
#include "../../kmod/plan/value.c"
#include "../../kmod/ring/ring.c"
/* NOLINTEND(bugprone-suspicious-include) */

#include "fuzz.h"

/* What an address holds depends on its region. They repeat, in kernel and user memory. */
enum region {
	POINTERS, /* to each region in turn */
	SHORT_TEXT,
	ENDLESS_TEXT,
	UNMAPPED,
	REGIONS
};

#define REGION_SIZE 0x20000ULL
#define KERNEL_HALF 0xffff800000000000ULL

static struct plan plan;
static struct ring ring;

static struct {
	input_fn *take;
	void *context;
} taker;

static u64 address_in(unsigned int region)
{
	return (region / REGIONS % 2 ? KERNEL_HALF : 0) +
	       (REGIONS + region % REGIONS) * REGION_SIZE;
}

static long read_memory(void *to, const void *from, size_t size)
{
	u64 address = (uintptr_t)from;

	for (u8 *byte = to; size--; byte++, address++) {
		enum region region = address / REGION_SIZE % REGIONS;

		if (address - (uintptr_t)plan.data < plan.spec->data_size)
			*byte = plan.data[address - (uintptr_t)plan.data];
		else if (address - (uintptr_t)current->comm < sizeof(current->comm))
			*byte = current->comm[address - (uintptr_t)current->comm];
		else if (region == POINTERS)
			*byte = address_in(address / 8 % (2 * REGIONS)) >> address % 8 * 8;
		else if (region == SHORT_TEXT)
			*byte = "tap\033\xff\"\n"[address % 8];
		else if (region == ENDLESS_TEXT)
			*byte = 'a' + address % 23;
		else
			return -EFAULT;
	}
	return 0;
}

static void lower_to_frame(const struct plan *lowered, struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG)
		op->code = OP_FRAME;
}

/* The real sources index their frames with what the checker has let through. */
static bool fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	assert(op->code <= TAPLINE_OP_EVENT);
	assert(op->code != TAPLINE_OP_RETVAL || op->index < 2);
	assert(op->code != TAPLINE_OP_REGISTER || op->index < sizeof(struct pt_regs) / sizeof(u64));
	*value = hit->caller;
	return hit->caller != address_in(UNMAPPED);
}

static int find_stack_start(const struct hit *hit, unsigned long *entries, unsigned int count)
{
	return stack_find(entries, count, 0x1002, 0x1003);
}

static void take_record(const struct hit *hit, struct tapline_record *record)
{
	assert(record->header.size <= TAPLINE_RECORD_MAX);
	plan_count(hit->plan, recorded);
	if (taker.take)
		taker.take(record, record->header.size, taker.context);
}

/* Returns whether the hit was recorded. */
static bool fire(tap_handler *handler, const u64 *frame, unsigned long caller, unsigned int level)
{
	struct tapline_plan_counters before = *plan.counters;

	hit_state.depth = level;
	handler(&plan.tap, frame, caller);
	assert(hit_state.depth == level);
	assert(plan.counters->recorded + plan.counters->filtered ==
	       before.recorded + before.filtered + 1);
	return plan.counters->recorded > before.recorded;
}

static void fire_scene(unsigned int scene, u64 *frame)
{
	const struct tapline_test *tests = plan.tests;
	unsigned long caller = address_in(scene);
	bool is_recorded, is_recorded_slowly;

	for (unsigned int i = 0; i < plan.spec->arg_words; i++)
		frame[i] = scene ? address_in(scene + i) : i;
	for (unsigned int i = 0; i < plan.spec->place_count; i++)
		plan.addresses[i] = address_in(scene + i);
	shim.stack_depth = scene * scene * 8;
	/* The last level's scratch memory ends where the sanitizer sees an overrun. */
	is_recorded = fire(plan.tap.fire, frame, caller, TAPLINE_LEVELS - 1);
	if (!plan.ranges)
		return;
	/* A filter's own handler must agree with the general one. */
	plan.tests = tapline_plan_tests(plan.spec);
	is_recorded_slowly = fire(plan_run, frame, caller, 0);
	assert(is_recorded == is_recorded_slowly);
	plan.tests = tests;
}

bool machine_run(const struct tapline_plan *spec, size_t size, input_fn *take, void *context)
{
	static const struct frame_ops frame_ops = { lower_to_frame, fetch, find_stack_start };
	static const struct sink sink = { .write = take_record };
	static const struct scope everything;
	u64 *frame;

	if (plan_check(spec, size))
		return false;
	plan = (struct plan){ .spec = (struct tapline_plan *)spec,
			      .frame_ops = &frame_ops,
			      .sink = &sink,
			      .scope = &everything };
	frame = malloc(spec->arg_words * sizeof(*frame));
	if ((!hit_state.scratch && hit_init()) || plan_lower(&plan))
		abort();
	plan_choose_handlers(&plan);
	taker.take = take;
	taker.context = context;
	for (unsigned int scene = 0; scene <= REGIONS; scene++)
		fire_scene(scene, frame);
	plan_free_lowered(&plan);
	free(frame);
	return true;
}

void machine_open_ring(struct tapline_ring_state *state, void *data, size_t size)
{
	ring_init(&ring, state, data, size, 0, 0);
}

void machine_write(const struct tapline_record *record, uint32_t id, bool starts_packet)
{
	struct tapline_record *room;

	ring_mark_busy(&ring);
	if (starts_packet && !ring_turn_packet(&ring, 0))
		return;
	room = ring_reserve(&ring, record->header.size, starts_packet, 0);
	if (!room)
		return;
	memcpy(room, record, record->header.size);
	room->header.id = id;
	room->time = ring.state->head;
	ring_publish(&ring, (unsigned long)room + record->header.size);
}
