// SPDX-License-Identifier: GPL-2.0
/* From the module's own ring writer to a recording and back, with seeded probes and values. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "recording/recorder.h"
#include "recording/recording.h"
#include "records.h"
#include "sink/ring/ring.h"
#include "session/tally.h"
#include "util/cleanup.h"

#define CPUS 2
#define PROBES 6
#define FIELDS 7
#define HOLD_ASKED 1
#define HOLD_READING 2

/* JSON Lines, gathered in memory. */
struct transcript {
	int fd;
	struct tapline_printer *printer;
};

static struct world {
	char path[64];
	uint64_t random;
	uint64_t now; /* in ns, which are ticks too */
	struct ring rings[CPUS];
	struct tapline_ring_state states[CPUS];
	uint64_t written[CPUS];
	uint64_t lost;
	unsigned long hold;
	bool writes_while_read;
	struct tapline_plan plan;
	struct tapline_probe probes[PROBES];
	struct field fields[PROBES][FIELDS];
	struct engine engine;
	struct reader reader;
	struct tapline_recorder *recorder;
	struct transcript expected;
} world;

static uint64_t below(uint64_t limit)
{
	return next_random(&world.random) % limit;
}

static struct transcript transcript_open(void)
{
	static const struct tapline_printer_options options = { sizeof(options), .json = true };
	struct transcript transcript = { .fd = memfd_create("transcript", 0) };

	assert_int_equal(tapline_printer_create(transcript.fd, &options, &transcript.printer), 0);
	return transcript;
}

static char *transcript_close(struct transcript transcript)
{
	size_t size;
	char *text;

	assert_int_equal(tapline_printer_flush(transcript.printer), 0);
	tapline_printer_destroy(transcript.printer);
	size = lseek(transcript.fd, 0, SEEK_CUR);
	text = calloc(1, size + 1);
	assert_int_equal(pread(transcript.fd, text, size, 0), size);
	close(transcript.fd);
	return text;
}

/* The first half have only numbers, which the recorder copies in bulk. Field 0 counts hits. */
static void invent_probe(size_t id)
{
	static struct enumerator names[] = { { "MINUS", -1 }, { "ZERO", 0 } };
	struct field *fields = world.fields[id];

	for (size_t i = 0; i < FIELDS; i++) {
		bool is_plain = id < PROBES / 2;

		fields[i] = (struct field){
			.label = "a\tlabel\\",
			.type_name = "type",
			.format = below(is_plain ? FIELD_SYMBOL : FIELD_STACK),
			.size = 1 << below(4),
			.is_signed = below(2),
			.is_array = !is_plain && !below(3),
			.enumerators = names,
			.enumerator_count = ARRAY_SIZE(names),
		};
		if (fields[i].is_array && !below(3))
			fields[i].bit_count = 1 + (fields[i].bit_offset = below(4));
	}
	fields[0] = (struct field){ .label = "number", .type_name = "u64", .size = 8 };
	if (id == PROBES - 1)
		fields[1] =
			(struct field){ .label = "s", .type_name = "s", .format = FIELD_STRING };
	world.probes[id] = (struct tapline_probe){ .name = "test/hit",
						   .origin.text = "t hit",
						   .symbol = "hit",
						   .plan = &world.plan,
						   .fields = fields,
						   .field_count = 2 + below(FIELDS - 1) };
}

static uint64_t invent_blob(struct draft_record *draft, size_t most)
{
	static char bytes[TAPLINE_RECORD_MAX];
	size_t size = below(most);

	for (size_t i = 0; i < size; i++)
		bytes[i] = (char)(1 + below(255));
	return draft_append(draft, bytes, size, below(8) ? 0 : TAPLINE_REF_CUT);
}

static uint64_t invent_value(struct draft_record *draft, const struct field *field, bool is_large)
{
	struct tapline_ref unreadable = { .flags = TAPLINE_REF_FAULT };
	uint64_t refs[3];

	if (!field_is_ref(field))
		return below(2) ? next_random(&world.random) : below(3) - 1;
	if (!field_is_string_array(field))
		return invent_blob(draft, is_large ? 6500 : 30);
	for (size_t i = 0; i < ARRAY_SIZE(refs); i++) {
		refs[i] = invent_blob(draft, 20);
		if (!below(8))
			memcpy(&refs[i], &unreadable, sizeof(unreadable));
	}
	return draft_append(draft, refs, sizeof(refs), 0);
}

static void hit(unsigned int cpu, size_t id)
{
	const struct tapline_probe *probe = &world.probes[id];
	struct ring *ring = &world.rings[cpu];
	static struct draft_record draft;
	bool new_task = !below(20);
	struct task task = { 0 };
	char *room;

	draft_start(&draft, id, probe->field_count);
	draft.record.time = ++world.now;
	draft_set(&draft, 0, world.written[cpu]++);
	for (size_t i = 1; i < probe->field_count; i++) {
		draft_set(&draft, i, invent_value(&draft, &probe->fields[i], i == 1 && !below(4)));
		if (!below(40))
			draft_fault(&draft, i);
	}
	draft_finish(&draft);
	if (new_task) {
		ring->task.pid = ring->task.tid = below(1 << 22);
		strncpy(ring->task.comm, &"sixteen\nletters\xff"[below(17)], COMM_SIZE);
	}
	ring_mark_busy(ring);
	room = ring_reserve(ring, draft.record.header.size, new_task, world.now);
	if (!room) {
		world.lost++;
		return;
	}
	memcpy(room, &draft, draft.record.header.size);
	ring_publish(ring, (unsigned long)room + draft.record.header.size);
	task.pid = task.tid = ring->task.pid;
	task.comm_length = strnlen(memcpy(task.comm, ring->task.comm, COMM_SIZE), COMM_SIZE);
	tapline_printer_event(world.expected.printer,
			      &(struct tapline_event){ world.now, cpu, &task, probe, &draft.record,
						       0 });
}

static void hit_in_runs(uint64_t runs)
{
	while (runs--) {
		size_t cpu = below(CPUS), id = below(PROBES);

		for (uint64_t count = below(id < PROBES / 2 ? 60 : 4); count; count--)
			hit(cpu, id);
	}
}

static int fetch_clock(struct engine *engine, struct tapline_clock *clock)
{
	world.now++;
	*clock = (struct tapline_clock){ .time = world.now, .monotonic = world.now };
	return 0;
}

static int visit_statuses(struct engine *engine, bool wait, status_fn visit, void *context)
{
	struct tapline_plan_status status = { 0 };

	status.counters.lost[TAPLINE_LOSS_RING_FULL] = world.lost;
	return visit(context, &status);
}

static int release(struct engine *engine, uint32_t cpu, uint32_t level, uint64_t sequence)
{
	int result = ring_release(&world.rings[cpu], sequence);

	if (world.writes_while_read)
		hit_in_runs(below(40));
	return result;
}

static int hold(struct engine *engine, enum tapline_hold_step step)
{
	if (step == TAPLINE_HOLD_BEGIN && !(world.hold & HOLD_ASKED))
		return -EAGAIN;
	if (step == TAPLINE_HOLD_ASK)
		world.hold |= HOLD_ASKED;
	else
		world.hold = step == TAPLINE_HOLD_BEGIN ? HOLD_READING : world.hold & HOLD_ASKED;
	return 0;
}

static void add_ring(unsigned int cpu, size_t size, bool overwrites)
{
	struct ring_reader ring = {
		.state = &world.states[cpu], .data = malloc(size), .size = size, .cpu = cpu
	};

	ring_init(&world.rings[cpu], &world.states[cpu], (void *)ring.data, size, cpu, 0);
	if (overwrites)
		ring_overwrite_unless(&world.rings[cpu], &world.hold);
	assert_int_equal(merge_add(&world.reader.merge, &ring), 0);
}

static void start_recording(uint64_t seed, size_t ring_size, bool overwrites)
{
	static const struct engine_ops ops = {
		.clock = fetch_clock,
		.hold = hold,
		.statuses = visit_statuses,
		.release = release,
	};
	struct manifest *manifest;

	world = (struct world){ .path = "/tmp/tapline-test.XXXXXX",
				.random = seed,
				.now = 1 << 30 };
	assert_non_null(mkdtemp(world.path));
	world.expected = transcript_open();
	world.engine.ops = &ops;
	reader_init(&world.reader, &world.engine);
	for (unsigned int cpu = 0; cpu < CPUS; cpu++)
		add_ring(cpu, ring_size, overwrites);
	world.recorder = recorder_create(&world.reader);
	world.recorder->overwrites = overwrites;
	manifest = &world.recorder->manifest;
	for (size_t id = 0; id < PROBES; id++) {
		invent_probe(id);
		*APPEND(world.reader.layouts.by_id,
			world.reader.layouts.count) = record_layout_of(&world.probes[id]);
		*APPEND(manifest->probes, manifest->probe_count) =
			(struct listed_probe){ &world.probes[id], false, NO_FIELD };
	}
	assert_int_equal(recorder_start(world.recorder, world.path, NULL), 0);
	assert_int_equal(reader_start(&world.reader, NULL), 0);
}

static void read_rings(void)
{
	assert_int_equal(reader_read(&world.reader, &(struct tapline_handlers){ 0 }, NULL), 0);
}

/* Returns the events that the rings took. */
static char *stop_recording(bool finishes)
{
	world.writes_while_read = false;
	assert_int_equal(reader_drain(&world.reader, &(struct tapline_handlers){ 0 }, NULL), 0);
	if (finishes)
		assert_int_equal(recorder_finish(world.recorder, NULL, NULL), 0);
	tapline_recorder_destroy(world.recorder);
	for (unsigned int cpu = 0; cpu < CPUS; cpu++)
		free(world.rings[cpu].data);
	reader_destroy(&world.reader);
	return transcript_close(world.expected);
}

static void remove_recording(void)
{
	struct directory directory = { .fd = -1 };

	assert_int_equal(directory_claim(&directory, world.path, true, NULL), 0);
	assert_int_equal(directory_clear(&directory, NULL), 0);
	directory_abandon(&directory);
	directory_close(&directory);
	assert_int_equal(rmdir(world.path), 0);
}

static struct replayed {
	struct transcript transcript;
	uint64_t events, lost, last_time;
	bool is_in_snapshot;
	uint32_t snapshots;
	uint64_t next[CPUS]; /* the number that should come, plus 1; 0 if it is not known */
	uint64_t breaks; /* in the numbers, within a snapshot, that no gap explains */
} replayed;

static int on_event(void *context, const struct tapline_event *event)
{
	uint64_t number = event->record->field[0], *next = &replayed.next[event->cpu];

	assert_true(event->time >= replayed.last_time);
	replayed.last_time = event->time;
	replayed.events++;
	replayed.breaks += *next && *next != number + 1;
	*next = replayed.is_in_snapshot ? number + 2 : 0;
	return tapline_printer_event(replayed.transcript.printer, event);
}

static int on_gap(void *context, const struct tapline_gap *gap)
{
	replayed.lost += gap->count;
	if (gap->cpu != NO_CPU && replayed.next[gap->cpu])
		replayed.next[gap->cpu] += gap->count;
	return 0;
}

static int on_notice(void *context, const struct tapline_notice *notice)
{
	replayed.is_in_snapshot = !strcmp(notice->state, "start");
	replayed.snapshots = notice->snapshot;
	memset(replayed.next, 0, sizeof(replayed.next));
	return 0;
}

static int replay(char **text)
{
	static const struct tapline_handlers handlers = { sizeof(handlers), NULL, on_event, on_gap,
							  on_notice };
	struct tapline_recording *recording;
	int result;

	replayed = (struct replayed){ .transcript = transcript_open() };
	assert_int_equal(tapline_recording_open(world.path, &recording, NULL), 0);
	result = tapline_recording_read(recording, &handlers, NULL);
	tapline_recording_close(recording);
	*text = transcript_close(replayed.transcript);
	return result;
}

/* Every line of @part is in @whole, in the same order. */
static void assert_lines_within(const char *part, const char *whole)
{
	while (*part) {
		size_t length = strchr(whole, '\n') + 1 - whole;

		if (!strncmp(part, whole, length))
			part += length;
		whole += length;
		assert_true(*whole || !*part);
	}
}

static void any_record_reads_back_as_it_was(void **state)
{
	uint64_t lost = 0;

	for (uint64_t seed = 0; seed < 12; seed++) {
		AUTO_FREE char *expected = NULL, *actual = NULL;

		start_recording(seed, TAPLINE_RING_MIN << seed % 4, false);
		for (int round = 0; round < 12; round++) {
			hit_in_runs(below(50));
			/* Now and then, more time passes than an event's own stamp can hold. */
			world.now += below(3) ? 0 : below(4 * TIME_RANGE);
			hit_in_runs(below(5));
			read_rings();
		}
		expected = stop_recording(true);
		assert_int_equal(replay(&actual), 0);
		assert_true(!strcmp(actual, expected));
		assert_int_equal(replayed.lost, world.lost);
		assert_int_equal(replayed.events + world.lost, world.written[0] + world.written[1]);
		lost += world.lost;
		remove_recording();
	}
	assert_true(lost > 0);
}

static void a_snapshot_has_every_event_between_its_bounds(void **state)
{
	for (uint64_t seed = 0; seed < 8; seed++) {
		AUTO_FREE char *expected = NULL, *actual = NULL;

		start_recording(seed, TAPLINE_RING_MIN << seed % 3, true);
		for (int snapshot = 0; snapshot < 4; snapshot++) {
			hit_in_runs(snapshot ? below(200) : 400);
			read_rings();
			assert_int_equal(world.recorder->snapshots, snapshot);
			tapline_recorder_snapshot(world.recorder);
			hit_in_runs(below(60));
			world.writes_while_read = seed % 2;
			read_rings();
		}
		expected = stop_recording(true);
		assert_int_equal(replay(&actual), 0);
		assert_lines_within(actual, expected);
		assert_int_equal(replayed.snapshots, 4);
		assert_int_equal(replayed.breaks, 0);
		assert_int_equal(replayed.lost, world.lost);
		assert_in_range(replayed.events, 100,
				world.written[0] + world.written[1] - world.lost - 100);
		remove_recording();
	}
}

static int open_stream(size_t *size)
{
	char path[96];
	int fd;

	snprintf(path, sizeof(path), "%s/cpu0-0", world.path);
	fd = open(path, O_RDWR);
	assert_true(fd >= 0);
	*size = lseek(fd, 0, SEEK_END);
	return fd;
}

static void a_write_that_ends_between_any_two_pages_leaves_whole_packets(void **state)
{
	AUTO_FREE char *expected = NULL;
	uint64_t events = UINT64_MAX;
	size_t size;
	int fd;

	start_recording(3, 16 * TAPLINE_RING_MIN, false);
	for (int round = 0; round < 40; round++) {
		for (uint64_t count = below(100); count; count--)
			hit(0, below(PROBES / 2));
		read_rings();
	}
	expected = stop_recording(false);
	fd = open_stream(&size);
	assert_true(size > 10 * BLOCK_BYTES);
	for (size_t pages = size / BLOCK_BYTES; pages; pages--) {
		AUTO_FREE char *actual = NULL;

		assert_int_equal(ftruncate(fd, pages * BLOCK_BYTES), 0);
		assert_int_equal(replay(&actual), 0);
		assert_memory_equal(actual, expected, strlen(actual));
		assert_in_range(replayed.events, 1, events - 1);
		events = replayed.events;
	}
	close(fd);
	remove_recording();
}

static void a_flipped_bit_costs_its_packet_and_never_changes_a_value(void **state)
{
	AUTO_FREE char *expected = NULL;
	int noticed = 0, fd;
	size_t size;

	start_recording(1, 16 * TAPLINE_RING_MIN, false);
	hit_in_runs(60);
	expected = stop_recording(true);
	fd = open_stream(&size);
	for (int trial = 0; trial < 80; trial++) {
		AUTO_FREE char *actual = NULL;
		off_t at = trial < 40 ? trial : (off_t)below(size);
		unsigned char byte, flipped;
		int result;

		assert_int_equal(pread(fd, &byte, 1, at), 1);
		flipped = byte ^ 1 << below(8);
		assert_int_equal(pwrite(fd, &flipped, 1, at), 1);
		result = replay(&actual);
		assert_int_equal(result, strcmp(actual, expected) ? -EBADMSG : result);
		assert_lines_within(actual, expected);
		assert_true(replayed.events + BLOCK_BYTES / 25 >=
			    world.written[0] + world.written[1]);
		noticed += result == -EBADMSG;
		assert_int_equal(pwrite(fd, &byte, 1, at), 1);
	}
	assert_true(noticed > 60);
	close(fd);
	remove_recording();
}

/* With their checksums put right, changed bytes reach the decoder, and the sanitizers judge it. */
static void any_events_in_a_sound_packet_are_safe_to_read(void **state)
{
	char original[STORED_PACKET_MAX], bytes[STORED_PACKET_MAX];
	struct stored_packet packet;
	int refused = 0, fd;
	size_t size, summed;
	uint32_t seed;

	start_recording(2, 16 * TAPLINE_RING_MIN, false);
	seed = world.recorder->manifest.seed;
	for (int i = 0; i < 30; i++)
		hit(0, i % (PROBES - 1));
	free(stop_recording(false));
	fd = open_stream(&size);
	assert_true(pread(fd, original, sizeof(original), 0) > (ssize_t)STORED_PACKET_MIN);
	memcpy(&packet, original, sizeof(packet));
	summed = round_up_to(packet.content_bits / 8, sizeof(uint64_t));
	assert_true(summed > 500);
	for (int trial = 0; trial < 500; trial++) {
		AUTO_FREE char *actual = NULL;
		struct checksum checksum;

		memcpy(bytes, original, summed);
		for (int i = 0; i <= trial % 8; i++)
			bytes[sizeof(packet) + below(summed - sizeof(packet))] = (char)below(256);
		checksum = checksum_of(bytes, summed, seed);
		memcpy(bytes + summed, &checksum, sizeof(checksum));
		assert_true(pwrite(fd, bytes, summed + sizeof(checksum), 0) > 0);
		refused += replay(&actual) == -EBADMSG;
	}
	assert_in_range(refused, 100, 499);
	close(fd);
	remove_recording();
}

static void old_ticks_keep_their_times_after_hours_of_drift(void **state)
{
	AUTO_FREE struct clock_history *history = calloc(1, sizeof(*history));
	const uint64_t step = 20000000, steps = 1000000;

	/* Three ticks a ns, and after the first half, 3.0003. */
	for (uint64_t i = 0; i <= steps; i++) {
		uint64_t extra = i > steps / 2 ? (i - steps / 2) * step / 10000 * 3 : 0;

		assert_true(clock_history_add(history,
					      (struct clock_pair){ .ticks = 3 * i * step + extra,
								   .ns = i * step }));
	}
	for (uint64_t ns = 1; ns < steps * step / 3; ns *= 3) {
		struct clock_line line = clock_history_find(history, 3 * ns);

		assert_in_range(clock_line_convert(&line, 3 * ns), ns - 1, ns);
	}
}

static void a_snapshot_from_long_before_has_true_times_around_a_suspend(void **state)
{
	AUTO_FREE struct clock_history *history = calloc(1, sizeof(*history));
	const uint64_t step = 20000000, slept = 60 * NS_PER_SECOND, suspend = 100 * step + step / 2;

	for (uint64_t ns = 0; ns < 100000 * step; ns += step)
		assert_true(clock_history_add(
			history,
			(struct clock_pair){ .ticks = 3 * (ns + (ns > suspend ? slept : 0)),
					     .ns = ns }));
	for (uint64_t ns = step; ns < 200 * step; ns += step / 7) {
		uint64_t ticks = 3 * (ns + (ns > suspend ? slept : 0));
		struct clock_line line = clock_history_find(history, ticks);

		assert_in_range(clock_line_convert(&line, ticks), ns - 1, ns + 1);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_record_reads_back_as_it_was),
		cmocka_unit_test(a_snapshot_has_every_event_between_its_bounds),
		cmocka_unit_test(a_write_that_ends_between_any_two_pages_leaves_whole_packets),
		cmocka_unit_test(a_flipped_bit_costs_its_packet_and_never_changes_a_value),
		cmocka_unit_test(any_events_in_a_sound_packet_are_safe_to_read),
		cmocka_unit_test(old_ticks_keep_their_times_after_hours_of_drift),
		cmocka_unit_test(a_snapshot_from_long_before_has_true_times_around_a_suspend),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
