// SPDX-License-Identifier: GPL-2.0
/*
 * The reader against the module's own ring writer. Writers on several CPUs and levels take their
 * steps in a seeded order, also in the midst of a read.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "records.h"
#include "sink/ring/ring.h"
#include "session/reader.h"

#define CPUS 3
#define WRITERS (CPUS * TAPLINE_LEVELS)
#define TICKS_PER_NS 3
#define US 1000
#define NOTICES_MAX 4096

enum stage {
	IDLE,
	UNSEEN, /* it has read the clock, but its busy mark does not show yet */
	BUSY,
};

struct writer {
	struct ring ring;
	struct tapline_ring_state state;
	enum stage stage;
	uint64_t time;
	uint64_t written; /* the next hit's number */
	uint64_t read; /* the number that the reader should see next */
};

static struct world {
	struct writer writers[WRITERS];
	struct engine engine;
	struct reader reader;
	uint64_t random;
	uint64_t now; /* ns */
	uint64_t counter_offset;
	uint32_t clock_flags;
	unsigned int restlessness; /* the most steps that writers take inside a call of ours */
	uint64_t lost[TAPLINE_LOSS_COUNT];
	uint64_t notice_times[NOTICES_MAX];
	size_t notices_queued, notices_fetched;

	uint64_t last_time, events, gaps, notices, clock_notices;
	uint64_t marked[TAPLINE_LOSS_COUNT];
	uint64_t unplaced[CPUS]; /* losses marked, less those that the numbers have shown */
} world;

static struct field fields[] = {
	{ .label = "writer", .format = FIELD_UNSIGNED, .size = 4 },
	{ .label = "number", .format = FIELD_UNSIGNED, .size = 8 },
	{ .label = "time", .format = FIELD_UNSIGNED, .size = 8 },
	{ .label = "text", .format = FIELD_STRING },
};
static struct tapline_probe probe = { .name = "test/hit", .fields = fields, .field_count = 4 };

static uint64_t below(uint64_t limit)
{
	return next_random(&world.random) % limit;
}

static uint64_t ticks_at(uint64_t ns)
{
	return ns * TICKS_PER_NS - world.counter_offset;
}

/* Mostly short, now and then nearly a packet. */
static size_t text_size(uint64_t number)
{
	return number % 97 == 96 ? 7900 : number * 7 % 150;
}

static uint32_t tid_of(uint64_t number)
{
	return 100 + number / 3 % 5;
}

static void begin_hit(struct writer *writer)
{
	ring_mark_busy(&writer->ring);
	writer->stage = BUSY;
	writer->time = ++world.now;
}

static void finish_hit(struct writer *writer)
{
	uint64_t number = writer->written++;
	bool new_task = writer->ring.task.tid != tid_of(number);
	static struct draft_record draft;
	static char text[8000];
	char *room;

	memset(text, 'a' + number % 26, text_size(number));
	draft.record.header = (struct tapline_record_header){ .size = 16 + 4 * 8 };
	draft.record.time = ticks_at(writer->time);
	draft_set(&draft, 0, 0xdead00000000 | (writer - world.writers));
	draft_set(&draft, 1, number);
	draft_set(&draft, 2, writer->time);
	draft_set(&draft, 3, draft_append(&draft, text, text_size(number), 0));
	writer->ring.task.tid = tid_of(number);
	writer->stage = IDLE;
	room = ring_reserve(&writer->ring, draft.record.header.size, new_task, draft.record.time);
	if (!room) {
		world.lost[TAPLINE_LOSS_RING_FULL]++;
		return;
	}
	memcpy(room, &draft, draft.record.header.size);
	ring_publish(&writer->ring, (unsigned long)room + draft.record.header.size);
}

static void hit(struct writer *writer, unsigned int count)
{
	while (count--) {
		begin_hit(writer);
		finish_hit(writer);
	}
}

static void pass_time(uint64_t ns)
{
	world.now += ns;
	for (struct writer *writer = world.writers; writer < world.writers + WRITERS; writer++)
		if (writer->stage == UNSEEN && world.now - writer->time > 10 * US) {
			ring_mark_busy(&writer->ring);
			writer->stage = BUSY;
		}
}

static void take_steps(uint64_t count)
{
	while (count--) {
		/* The low-numbered writers are far busier than the rest. */
		struct writer *writer = &world.writers[below(1 + below(WRITERS))];

		pass_time(below(8 * US));
		if (writer->stage != IDLE) {
			finish_hit(writer);
		} else if (below(4)) {
			begin_hit(writer);
		} else {
			writer->stage = UNSEEN;
			writer->time = ++world.now;
		}
	}
}

static void fidget(void)
{
	if (world.restlessness)
		take_steps(below(world.restlessness));
}

static int fetch_clock(struct engine *engine, struct tapline_clock *clock)
{
	world.now++;
	*clock = (struct tapline_clock){ ticks_at(world.now), world.now, world.clock_flags,
					 world.notices_queued - world.notices_fetched };
	fidget();
	return 0;
}

static int fetch_notice(struct engine *engine, struct tapline_module_notice *notice)
{
	if (world.notices_fetched == world.notices_queued)
		return -EAGAIN;
	*notice = (struct tapline_module_notice){ world.notice_times[world.notices_fetched++],
						  TAPLINE_STATE_GONE, .count = 2,
						  .module = "demo" };
	return 0;
}

static int visit_statuses(struct engine *engine, bool wait, status_fn visit, void *context)
{
	struct tapline_plan_status status = { 0 };

	if (!wait && world.restlessness && !below(3))
		return -EAGAIN;
	memcpy(status.counters.lost, world.lost, sizeof(world.lost));
	return visit(context, &status);
}

static int release(struct engine *engine, uint32_t cpu, uint32_t level, uint64_t sequence)
{
	int result = ring_release(&world.writers[cpu * TAPLINE_LEVELS + level].ring, sequence);

	fidget();
	return result;
}

static void expect_in_order(uint64_t time)
{
	assert_true(time >= world.last_time);
	world.last_time = time;
}

static uint64_t integer_of(const struct tapline_event *event, size_t field)
{
	uint64_t value = 0;

	assert_int_equal(tapline_event_integer(event, field, &value), 0);
	return value;
}

static int on_event(void *context, const struct tapline_event *event)
{
	uint64_t index = integer_of(event, 0), number = integer_of(event, 1);
	struct writer *writer = &world.writers[index];
	unsigned int cpu = tapline_event_cpu(event);
	const void *text;
	size_t size;

	(void)context;
	/* Writers go on while the record is in our hands, and must not touch it. */
	fidget();
	expect_in_order(tapline_event_time(event));
	assert_in_range(tapline_event_time(event), integer_of(event, 2) - 1, integer_of(event, 2));
	assert_int_equal(cpu, index / TAPLINE_LEVELS);
	assert_int_equal(tapline_event_tid(event), tid_of(number));
	assert_int_equal(tapline_event_bytes(event, 3, &text, &size), 0);
	assert_int_equal(size, text_size(number));
	assert_true(!size || ((const char *)text)[size - 1] == (char)('a' + number % 26));

	/* Whatever this writer lost before this hit has been marked already. */
	assert_in_range(number, writer->read, writer->read + world.unplaced[cpu]);
	world.unplaced[cpu] -= number - writer->read;
	writer->read = number + 1;
	world.events++;
	return 0;
}

static int on_gap(void *context, const struct tapline_gap *gap)
{
	(void)context;
	expect_in_order(tapline_gap_time(gap));
	assert_true(tapline_gap_count(gap) > 0);
	assert_int_equal(tapline_gap_cpu(gap) >= 0, !strcmp(tapline_gap_cause(gap), "ring_full"));
	if (gap->cpu >= 0)
		world.unplaced[gap->cpu] += gap->count;
	world.marked[gap->cause] += gap->count;
	world.gaps++;
	return 0;
}

static int on_notice(void *context, const struct tapline_notice *notice)
{
	(void)context;
	expect_in_order(tapline_notice_time(notice));
	if (!notice->module) {
		world.clock_notices++;
		return 0;
	}
	assert_int_equal(notice->time, world.notice_times[world.notices++]);
	assert_non_null(strstr(tapline_notice_message(notice), "demo was unloaded: 2 probes are"));
	return 0;
}

static const struct engine_ops ops = {
	.clock = fetch_clock,
	.notice = fetch_notice,
	.statuses = visit_statuses,
	.release = release,
};
static const struct tapline_handlers handlers = { sizeof(handlers), NULL, on_event, on_gap,
						  on_notice };

static void world_create(uint64_t seed, size_t ring_size)
{
	world = (struct world){ .random = seed, .now = 5000000000 };
	world.engine.ops = &ops;
	reader_init(&world.reader, &world.engine);
	world.reader.layouts = (struct record_layouts){ malloc(sizeof(struct record_layout)), 1 };
	world.reader.layouts.by_id[0] = record_layout_of(&probe);
	for (unsigned int i = 0; i < WRITERS; i++) {
		struct writer *writer = &world.writers[i];
		struct ring_reader ring = { .state = &writer->state,
					    .data = malloc(ring_size),
					    .size = ring_size,
					    .cpu = i / TAPLINE_LEVELS,
					    .level = i % TAPLINE_LEVELS };

		ring_init(&writer->ring, &writer->state, (void *)ring.data, ring_size, ring.cpu,
			  ring.level);
		assert_int_equal(merge_add(&world.reader.merge, &ring), 0);
	}
	assert_int_equal(reader_start(&world.reader, NULL), 0);
}

static void world_destroy(void)
{
	for (unsigned int i = 0; i < WRITERS; i++)
		free(world.writers[i].ring.data);
	reader_destroy(&world.reader);
}

static void read_after(uint64_t ns)
{
	pass_time(ns);
	assert_int_equal(reader_read(&world.reader, &handlers, NULL), 0);
}

static void drain_and_check_the_books(void)
{
	uint64_t hits = 0;

	world.restlessness = 0;
	for (struct writer *writer = world.writers; writer < world.writers + WRITERS; writer++) {
		if (writer->stage != IDLE)
			finish_hit(writer);
		hits += writer->written;
	}
	assert_int_equal(reader_drain(&world.reader, &handlers, NULL), 0);
	assert_memory_equal(world.marked, world.lost, sizeof(world.lost));
	assert_int_equal(world.events + world.lost[TAPLINE_LOSS_RING_FULL], hits);
	assert_int_equal(world.reader.layouts.by_id[0].seen, world.events);
	assert_int_equal(world.notices, world.notices_queued);
	world_destroy();
}

static void queue_notices(size_t count)
{
	while (count--)
		world.notice_times[world.notices_queued++] = ++world.now;
}

static void any_interleaving_is_ordered_and_accounted_for(void **state)
{
	uint64_t gaps = 0, laps = 0;

	(void)state;
	for (uint64_t seed = 0; seed < 24; seed++) {
		world_create(seed, TAPLINE_RING_MIN << seed % 4);
		world.restlessness = seed % 3 * 2;
		for (int round = 0; round < 150; round++) {
			take_steps(below(below(20) ? 100 : 4000));
			world.lost[TAPLINE_LOSS_MISSED] += !below(10);
			world.lost[TAPLINE_LOSS_NESTING] += !below(50);
			queue_notices(below(10) ? 0 : 1 + below(3));
			read_after(below(10) ? 0 : 60000 * US);
		}
		gaps += world.marked[TAPLINE_LOSS_RING_FULL] > 0;
		laps += world.writers[0].ring.next_sequence / world.writers[0].ring.packet_count;
		drain_and_check_the_books();
	}
	/* Or the seeds never reached the cases that matter. */
	assert_true(gaps >= 12 && laps >= 100);
}

static void a_busy_writer_holds_later_events_back_but_an_idle_one_does_not(void **state)
{
	(void)state;
	world_create(1, TAPLINE_RING_MIN);
	hit(&world.writers[0], 2);
	read_after(100 * US);
	assert_int_equal(world.events, 2);

	begin_hit(&world.writers[5]);
	hit(&world.writers[0], 3);
	read_after(1000000 * US);
	assert_int_equal(world.events, 2);

	finish_hit(&world.writers[5]);
	read_after(100 * US);
	assert_int_equal(world.events, 6);
	drain_and_check_the_books();
}

static void a_gap_is_marked_without_waiting_for_another_event(void **state)
{
	(void)state;
	world_create(1, TAPLINE_RING_MIN);
	hit(&world.writers[4], 1000);
	read_after(100 * US);
	assert_int_equal(world.gaps, 1);
	assert_int_equal(world.unplaced[1], 1000 - world.events);

	hit(&world.writers[4], 1);
	read_after(100 * US);
	assert_int_equal(world.gaps, 1);
	assert_int_equal(world.unplaced[1], 0);
	drain_and_check_the_books();
}

static void other_losses_are_marked_during_the_run(void **state)
{
	(void)state;
	world_create(1, TAPLINE_RING_MIN);
	world.lost[TAPLINE_LOSS_MISSED] = 7;
	read_after(200000 * US);
	read_after(1000 * US);
	assert_int_equal(world.marked[TAPLINE_LOSS_MISSED], 7);
	drain_and_check_the_books();
}

static void a_flood_of_notices_keeps_its_place_among_events(void **state)
{
	(void)state;
	world_create(1, 16 * TAPLINE_RING_MIN);
	for (int i = 0; i < 10 * READER_ASIDES_MAX; i++) {
		queue_notices(1);
		pass_time(US);
		hit(&world.writers[0], 1);
	}
	drain_and_check_the_books();
}

static void the_pause_follows_how_fast_rings_fill(void **state)
{
	uint64_t idle;

	(void)state;
	world_create(1, 4 << 20);
	for (int i = 0; i < 20; i++)
		read_after(world.reader.pause);
	idle = world.reader.pause;
	assert_true(idle >= 10000 * US);
	hit(&world.writers[0], 4000);
	read_after(idle);
	assert_true(world.reader.pause <= idle / 2);
	hit(&world.writers[0], 12000);
	read_after(100 * US);
	assert_int_equal(world.reader.pause, 0);
	drain_and_check_the_books();
}

static void an_unstable_counter_brings_one_notice(void **state)
{
	(void)state;
	world_create(1, TAPLINE_RING_MIN);
	world.clock_flags = TAPLINE_CLOCK_UNSTABLE;
	for (int i = 0; i < 5; i++)
		read_after(100 * US);
	assert_int_equal(world.clock_notices, 1);
	drain_and_check_the_books();
}

static void a_counter_that_restarts_does_not_stall_the_stream(void **state)
{
	(void)state;
	world_create(1, TAPLINE_RING_MIN);
	read_after(1000 * US);
	hit(&world.writers[0], 3);
	world.counter_offset = ticks_at(world.now);
	read_after(100 * US);
	assert_int_equal(world.events, 3);
	hit(&world.writers[1], 3);
	read_after(100 * US);
	assert_int_equal(world.events, 6);
	assert_int_equal(world.clock_notices, 1);
	drain_and_check_the_books();
}

static void a_suspend_moves_no_event_and_brings_one_notice(void **state)
{
	(void)state;
	world_create(1, TAPLINE_RING_MIN);
	read_after(1000 * US);
	for (int i = 0; i < 6; i++) {
		pass_time(100000 * US);
		if (i == 3)
			world.counter_offset -= 60000000000 * TICKS_PER_NS;
		hit(&world.writers[i], 1);
	}
	for (int i = 0; i < 3; i++)
		read_after(100 * US);
	assert_int_equal(world.events, 6);
	assert_int_equal(world.clock_notices, 1);
	drain_and_check_the_books();
}

static void expect_failure(int code, const char *words)
{
	struct tapline_error *error = NULL;

	assert_int_equal(reader_drain(&world.reader, &handlers, &error), code);
	assert_non_null(strstr(tapline_error_message(error), words));
	tapline_error_destroy(error);
	world_destroy();
}

static void gaps_that_the_counters_deny_are_a_failure(void **state)
{
	(void)state;
	world_create(1, TAPLINE_RING_MIN);
	hit(&world.writers[0], 1000);
	world.lost[TAPLINE_LOSS_RING_FULL]--;
	expect_failure(-EPROTO, "the gaps add up to");
}

static void a_damaged_head_or_packet_header_is_a_failure(void **state)
{
	(void)state;
	for (int damage = 0; damage < 6; damage++) {
		struct writer *writer = &world.writers[6];
		struct tapline_packet *packet;

		world_create(1, 2 * TAPLINE_RING_MIN);
		hit(writer, 90);
		packet = (void *)writer->ring.data;
		assert_true(writer->state.head > TAPLINE_PACKET_SIZE);
		packet->sequence += damage == 0;
		packet->cpu += damage == 1;
		packet->used += damage == 2 ? TAPLINE_PACKET_SIZE : damage == 3 ? -8 : 0;
		writer->state.head += damage == 4 ? 1ULL << 40 : damage == 5 ? 4 : 0;
		expect_failure(-EBADMSG, "of ring 2 on CPU 1 is damaged");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_interleaving_is_ordered_and_accounted_for),
		cmocka_unit_test(a_busy_writer_holds_later_events_back_but_an_idle_one_does_not),
		cmocka_unit_test(a_gap_is_marked_without_waiting_for_another_event),
		cmocka_unit_test(other_losses_are_marked_during_the_run),
		cmocka_unit_test(a_flood_of_notices_keeps_its_place_among_events),
		cmocka_unit_test(the_pause_follows_how_fast_rings_fill),
		cmocka_unit_test(an_unstable_counter_brings_one_notice),
		cmocka_unit_test(a_counter_that_restarts_does_not_stall_the_stream),
		cmocka_unit_test(a_suspend_moves_no_event_and_brings_one_notice),
		cmocka_unit_test(gaps_that_the_counters_deny_are_a_failure),
		cmocka_unit_test(a_damaged_head_or_packet_header_is_a_failure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
