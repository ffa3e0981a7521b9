// SPDX-License-Identifier: GPL-2.0
#include "kernel_shim.h"

/* Memory is a function of the address, so that a finding can be repeated. */
#undef copy_from_kernel_nofault
#define copy_from_kernel_nofault read_memory
#define copy_from_user_nofault read_memory
static long read_memory(void *to, const void *from, size_t size);

/* NOLINTBEGIN(bugprone-suspicious-include) */
#include "run/check.c"
#include "run/hit.c"
#include "run/program.c"
#include "run/memory.c"
#include "run/general.c"
#include "run/value.c"
#include "sink/ring/ring.c"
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

static struct program plan;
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

static void lower_to_frame(struct tapline_op *op)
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

static void take_record(const struct hit *hit, struct tapline_record *record)
{
	assert(record->header.size <= TAPLINE_RECORD_MAX);
	program_count(hit->program, recorded);
	if (taker.take)
		taker.take(record, record->header.size, taker.context);
}

/* Returns whether the hit was recorded. */
static bool fire(tap_handler *handler, const u64 *frame, unsigned long caller, unsigned int level)
{
	struct tapline_plan_counters before = plan.counters->any_level;

	hit_state.depth = level;
	handler(&plan.tap, frame, caller);
	assert(hit_state.depth == level);
	assert(plan.counters->any_level.recorded + plan.counters->any_level.filtered ==
	       before.recorded + before.filtered + 1);
	return plan.counters->any_level.recorded > before.recorded;
}

static void fire_scene(unsigned int scene, u64 *frame)
{
	unsigned long caller = address_in(scene);

	for (unsigned int i = 0; i < plan.spec->arg_words; i++)
		frame[i] = scene ? address_in(scene + i) : i;
	for (unsigned int i = 0; i < plan.spec->place_count; i++)
		plan.addresses[i] = address_in(scene + i);
	shim.stack_depth = scene * scene * 8;
	/* The last level's scratch memory ends where the sanitizer sees an overrun. */
	fire(plan.tap.fire, frame, caller, TAPLINE_LEVELS - 1);
}

bool machine_run(const struct tapline_plan *spec, size_t size, input_fn *take, void *context)
{
	static const struct frame_ops frame_ops = { .lower = lower_to_frame,
						    .fetch = fetch,
						    .unwind = shim_unwind };
	static const struct scope everything;
	u64 *frame;

	if (plan_check(spec, size))
		return false;
	plan = (struct program){ .frame_ops = &frame_ops,
				 .write = take_record,
				 .scope = &everything };
	frame = malloc(spec->arg_words * sizeof(*frame));
	if ((!hit_state.scratch && hit_init()) || program_init(&plan, spec))
		abort();
	taker.take = take;
	taker.context = context;
	for (unsigned int scene = 0; scene <= REGIONS; scene++)
		fire_scene(scene, frame);
	program_free(&plan);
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
