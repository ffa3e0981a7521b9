// SPDX-License-Identifier: GPL-2.0
#include "twins.h"

#include "made_up_memory.h"
#include "run/check.h"
#include "sink/ring/rings.h"
#include "sink/stat/feed.h"

#define FRAME_WORDS TAPLINE_MAX_ARG_WORDS
#define RING_SIZE (4 * TAPLINE_PACKET_SIZE)
#define KEY_LIMIT 64

enum runner {
	GENERAL,
	QUICK,
	RUNNERS
};

enum sink_kind {
	TO_WRITER, /* a sink that has only write() */
	TO_RING,
	TO_ROWS,
	TO_SPANS,
	SINK_KINDS
};

/* Records, less what may differ: garbage above a word, padding, and the order of their data. */
struct transcript {
	FILE *stream;
	char *bytes;
	size_t size;
};

struct twin {
	struct program programs[2]; /* the second starts spans */
	struct transcript transcripts[TAPLINE_LEVELS];
	struct lanes lanes;
	struct rings rings;
	struct tapline_ring_state states[TAPLINE_LEVELS];
	u64 seen[TAPLINE_LEVELS]; /* how far each ring has been read */
	struct stats stats;
	struct cpu_tables tables;
};

/* All of a hit that is not in made-up memory. */
struct scene {
	u64 frame[FRAME_WORDS];
	unsigned long caller;
	bool starts_span;
};

static struct {
	const struct tapline_plan *spec;
	struct twins_run *run;
	enum sink_kind kind;
	u64 random;
	struct twin *twin; /* the one that is running */
	struct scene scenes[2]; /* a hit, and one that may interrupt it */
	int steps_to_interrupt;
	bool was_interrupted;
	struct scope scope;
} now;

static unsigned int draw(unsigned int count)
{
	now.random = now.random * 6364136223846793005ULL + 1442695040888963407ULL;
	return (now.random >> 33) % count;
}

/* ---- The source ---- */

static bool read_object(void *to, u64 address, size_t size, const void *object, size_t object_size)
{
	u64 offset = address - (uintptr_t)object;

	if (offset > object_size || size > object_size - offset)
		return false;
	memcpy(to, (const char *)object + offset, size);
	return true;
}

static bool read_memory(void *to, u64 address, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		char *byte = (char *)to + i;

		if (!read_object(byte, address + i, 1, tapline_plan_data(now.spec),
				 now.spec->data_size) &&
		    !read_object(byte, address + i, 1, current, sizeof(*current)) &&
		    !read_object(byte, address + i, 1, now.scenes, sizeof(now.scenes)) &&
		    !made_up_read(byte, address + i, 1))
			return false;
	}
	return true;
}

static void lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG && op->index < 8)
		op->code = OP_FRAME;
	else if (op->code == TAPLINE_OP_EVENT)
		*op = (struct tapline_op){ .code = OP_FRAME_ADDRESS, .index = TWINS_EVENT_SIZE };
}

/* The real sources index their frames with what the checker has let through. */
static bool fetch(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	assert(op->code < TAPLINE_OP_EVENT);
	assert(op->code != TAPLINE_OP_RETVAL || op->index < 2);
	assert(op->code != TAPLINE_OP_REGISTER || op->index < sizeof(struct pt_regs) / sizeof(u64));
	*value = op->code == TAPLINE_OP_ARG ? hit->frame[op->index] : hit->caller + op->code;
	return hit->caller;
}

static u64 draw_word(void)
{
	static const u64 edges[] = { 0,	   1,	   2,	       3,   63,		64, 0x7f,
				     0x80, 0xffff, 1ULL << 31, ~0U, 1ULL << 63, -1, -2 };

	if (draw(6))
		return draw(4) ? made_up_pointers(draw(8)) : made_up_address(draw(1000));
	return edges[draw(sizeof(edges) / sizeof(*edges))];
}

/* Text, with garbage after its NUL, and __data_loc words that lead to it. */
static void draw_event(u64 *frame)
{
	for (unsigned int at = 0; at < TWINS_EVENT_SIZE / sizeof(u64); at += 4) {
		const char *text = made_up_texts[draw(MADE_UP_TEXTS)];

		memcpy(&frame[at + 1], text, min(strlen(text) + 1, 2 * sizeof(u64)));
		frame[at + 3] = (u64)draw(20) << 16 | (8 + 32 * draw(3));
	}
}

static void draw_scene(struct scene *scene)
{
	for (unsigned int i = 0; i < FRAME_WORDS; i++)
		scene->frame[i] = draw_word();
	if (now.spec->source == TAPLINE_SOURCE_EVENT)
		draw_event(scene->frame);
	scene->caller = draw(8) ? made_up_pointers(draw(3)) : 0;
	scene->starts_span = now.kind == TO_SPANS && draw(2);
}

static void draw_surroundings(void)
{
	static const char names[][16] = { "tap", "tapline", "taplines", "fifteen-letters" };

	if (!draw(3)) {
		memcpy(current->comm, names[draw(4)], sizeof(current->comm));
		current->pid = current->tgid = 101 + !draw(3);
		current->start_time = current->pid;
	}
	shim.now += draw(5000);
	shim.stack_depth = draw(8) ? draw(12) : 100;
}

static void fire(const struct scene *scene)
{
	const struct tap *tap = &now.twin->programs[scene->starts_span].tap;
	const u64 *frame = scene->frame;
	unsigned int depth = hit_state.depth;

	if (tap->fire)
		tap->fire(tap, frame, scene->caller);
	else
		tap->fire_registers(tap, frame[1], frame[2], frame[3], frame[4]);
	assert(hit_state.depth == depth && !hit_state.context[depth]);
	assert(depth || !hit_state.workspace->has_failed);
}

static void fire_nested(void)
{
	shim.irq_count += 0x100;
	fire(&now.scenes[1]);
	shim.irq_count -= 0x100;
}

static void interrupt(void)
{
	if (hit_state.depth != 1 || now.steps_to_interrupt--)
		return;
	now.was_interrupted = true;
	fire_nested();
}

/* ---- Records ---- */

static void transcribe_data(FILE *stream, const struct tapline_record *record,
			    const struct tapline_ref *ref, bool is_text)
{
	const char *data = (const char *)record + ref->offset;
	size_t size = ref->flags & TAPLINE_REF_PADDED ? strnlen(data, ref->size) : ref->size;

	fprintf(stream, "[%x %zu]", ref->flags & ~TAPLINE_REF_PADDED, size);
	if (ref->flags & TAPLINE_REF_FAULT)
		return;
	assert(ref->offset % sizeof(u64) == 0 &&
	       ref->offset + size + is_text <= record->header.size);
	assert(!is_text || strlen(data) == size);
	fwrite(data, 1,
	       ref->flags & TAPLINE_REF_PADDED || is_text ? size : round_up(size, sizeof(u64)),
	       stream);
}

static void transcribe(unsigned int level, const struct tapline_record *record, bool is_whole)
{
	const u64 *end = (const u64 *)((const char *)record + record->header.size);
	FILE *stream = now.twin->transcripts[level].stream;

	assert(record->header.size <= TAPLINE_RECORD_MAX && !(record->header.size % sizeof(u64)));
	fprintf(stream, "\n%u %x:", record->header.id, record->header.flags);
	if (record->header.flags)
		fwrite(end - TAPLINE_FAULT_WORDS, sizeof(u64), TAPLINE_FAULT_WORDS, stream);
	for (unsigned int i = 0; i < now.spec->field_count; i++) {
		const struct tapline_value *field = &tapline_plan_fields(now.spec)[i];
		const struct tapline_ref *ref = (const struct tapline_ref *)&record->field[i];
		u64 word = record->field[i];

		if (field->kind == TAPLINE_VALUE_WORD)
			fprintf(stream, " %llx", is_whole ? word : value_narrow(field, word));
		else if (field->kind != TAPLINE_VALUE_STRINGS || ref->flags & TAPLINE_REF_FAULT)
			transcribe_data(stream, record, ref,
					field->kind == TAPLINE_VALUE_STRING ||
						field->kind == TAPLINE_VALUE_SYMBOL);
		else
			for (unsigned int element = 0; element < field->length; element++)
				transcribe_data(stream, record,
						(const struct tapline_ref *)((const char *)record +
									     ref->offset) +
							element,
						true);
	}
}

static void write_record(const struct hit *hit, struct tapline_record *record)
{
	assert(hit_state.context[hit->level] == hit_context());
	transcribe(hit->level, record, true);
	program_count(hit->program, recorded);
}

/* Each record goes with the task that the ring says it is of. */
static void read_ring(unsigned int level, bool is_quick)
{
	struct ring *ring = &now.twin->lanes.level[level].ring;
	u64 head = ring->state->head, *seen = &now.twin->seen[level];

	assert(!(head & TAPLINE_HEAD_BUSY));
	for (u64 start = *seen & -TAPLINE_PACKET_SIZE; start < head; start += TAPLINE_PACKET_SIZE) {
		const struct tapline_packet *packet = (void *)(ring->data + start % RING_SIZE);
		size_t end = head - start < TAPLINE_PACKET_SIZE ? head - start : packet->used;
		const struct tapline_task_record *task = NULL;
		const struct tapline_record *record;

		for (size_t at = sizeof(*packet); at < end; at += record->header.size) {
			record = (const void *)((const char *)packet + at);
			if (record->header.id == TAPLINE_RECORD_TASK) {
				task = (const void *)record;
			} else if (start + at >= *seen) {
				assert(task && task->tid == (u32)current->pid &&
				       !strcmp(task->comm, current->comm) &&
				       record->time == shim.now);
				transcribe(level, record, false);
				if (is_quick && now.run->take)
					now.run->take(record, record->header.size,
						      now.run->context);
			}
		}
	}
	*seen = head;
	ring_release(ring, head / TAPLINE_PACKET_SIZE);
}

/* ---- Rows ---- */

static void add_column(struct tapline_stat_config *config, struct tapline_column column,
		       unsigned int field)
{
	if (config->spec.column_count == TAPLINE_STAT_MAX_COLUMNS)
		return;
	config->fields[config->spec.column_count] = field;
	config->spec.columns[config->spec.column_count++] = column;
}

static struct tapline_column draw_column(const struct tapline_value *field, unsigned int source)
{
	static const u32 rooms[] = { 8, 16, 16, 24, 256, TAPLINE_STAT_MAX_ROOM };
	bool is_word = field->kind == TAPLINE_VALUE_WORD;
	struct tapline_column column = {
		.role = draw(2) ? TAPLINE_COLUMN_KEY : TAPLINE_COLUMN_LAST + draw(is_word ? 3 : 1),
		.source = source,
		.kind = field->kind == TAPLINE_VALUE_SYMBOL ? TAPLINE_VALUE_STRING : field->kind,
		.flags = is_word && field->flags & TAPLINE_VALUE_SIGNED ? TAPLINE_COLUMN_SIGNED : 0,
		.size = is_word ? field->length : rooms[draw(sizeof(rooms) / sizeof(*rooms))],
	};

	if (column.role == TAPLINE_COLUMN_LAST && is_word && column.size == 8 && !column.flags &&
	    !draw(4))
		column.flags = TAPLINE_COLUMN_STAMP;
	return column;
}

static struct tapline_stat_config draw_config(void)
{
	struct tapline_stat_config config = {
		.spec = { draw(2), draw(8) ? KEY_LIMIT : 2, now.kind == TO_SPANS ? 4 : 0,
			  .shortest = draw(2) * 2000, .longest = ~0ULL },
		.tag = 7,
	};

	for (unsigned int i = 0; i < now.spec->field_count; i++) {
		const struct tapline_value *field = &tapline_plan_fields(now.spec)[i];
		struct tapline_column match;

		if (field->kind == TAPLINE_VALUE_STRINGS)
			continue;
		add_column(&config, draw_column(field, TAPLINE_FROM_HIT), i);
		if (now.kind != TO_SPANS)
			continue;
		add_column(&config, draw_column(field, TAPLINE_FROM_START), i);
		match = draw_column(field, TAPLINE_FROM_HIT);
		match.role = TAPLINE_COLUMN_MATCH;
		match.flags &= ~TAPLINE_COLUMN_STAMP;
		if (!draw(6))
			add_column(&config, match, i);
	}
	if (!draw(4))
		add_column(&config,
			   (struct tapline_column){ TAPLINE_COLUMN_KEY, TAPLINE_FROM_TAG,
						    .size = 8 },
			   0);
	if (now.kind == TO_SPANS)
		add_column(&config,
			   draw_column(&(struct tapline_value){ .length = 8 },
				       TAPLINE_FROM_DURATION),
			   0);
	assert(stat_spec_is_valid(&config.spec));
	return config;
}

static void open_stats(struct twin *twin, const struct tapline_stat_config *config)
{
	struct stats *stats = &twin->stats;

	*stats = (struct stats){ .is_armed = true, .tables = &twin->tables, .spec = config->spec };
	tapline_stat_lay_out(&stats->spec, &stats->layout);
	key_shape_init(&stats->key, &stats->spec, &stats->layout);
	twin->tables.active = calloc(1, stats->layout.table_size);
	table_init(twin->tables.active, &stats->spec, &stats->layout);
	if (stats->layout.spans_size)
		stats->spans.tags = calloc(1, stats_lay_out_spans(stats));
}

static void add_up_measure(struct tapline_measure *total, const struct tapline_measure *more,
			   const struct tapline_column *column)
{
	total->unreadable += more->unreadable;
	total->sum_high += more->sum_high +
			   __builtin_add_overflow(total->sum_low, more->sum_low, &total->sum_low);
	total->most = max(total->most, more->most);
	total->not_least = max(total->not_least, more->not_least);
	for (size_t i = 0; i < tapline_measure_words(column) - sizeof(*total) / sizeof(u64); i++)
		total->buckets[i] += more->buckets[i];
}

/* As the reader does, it adds up all the rows that have the key of @model. The caller frees it. */
static u64 *add_up_rows(const struct twin *twin, const u64 *model)
{
	const struct tapline_stat_layout *layout = &twin->stats.layout;
	u64 *total = calloc(layout->row_words, sizeof(u64));

	for (u32 index = 0; index < table_row_count(twin->tables.active); index++) {
		const u64 *row = table_row(twin->tables.active, index);

		if (!words_are_equal(row + TAPLINE_ROW_KEY, model + TAPLINE_ROW_KEY,
				     layout->key_words))
			continue;
		total[TAPLINE_ROW_COUNT] += row[TAPLINE_ROW_COUNT];
		for (u32 at = layout->last_at;
		     at < layout->last_at + TAPLINE_LEVELS * layout->last_words; at++)
			total[at] += row[at];
		for (u32 i = 0; i < twin->stats.spec.column_count; i++)
			if (twin->stats.spec.columns[i].role >= TAPLINE_COLUMN_MEASURE)
				add_up_measure((void *)(total + layout->columns[i].at),
					       (const void *)(row + layout->columns[i].at),
					       &twin->stats.spec.columns[i]);
	}
	return total;
}

static void compare_rows(const struct twin *twins)
{
	const struct table *quick = twins[QUICK].tables.active,
			   *general = twins[GENERAL].tables.active;

	assert(!memcmp(quick->events, general->events, sizeof(quick->events)));
	for (enum runner runner = 0; runner < RUNNERS; runner++) {
		for (u32 index = 0; index < table_row_count(twins[runner].tables.active); index++) {
			const u64 *model = table_row(twins[runner].tables.active, index);
			u64 *ours = add_up_rows(&twins[QUICK], model);
			u64 *theirs = add_up_rows(&twins[GENERAL], model);

			assert(words_are_equal(ours, theirs, quick->row_words));
			free(ours);
			free(theirs);
		}
	}
	now.run->tally.shadow_rows += !!quick->shadow[1];
	now.run->tally.spans += quick->events[TAPLINE_STAT_PAIRED];
}

/* ---- The twins ---- */

static void open_program(struct twin *twin, enum runner runner, struct tapline_stat_config config)
{
	static const struct frame_ops frame_ops = {
		.lower = lower, .fetch = fetch, .unwind = shim_unwind, .has_register_words = true
	};
	static const struct sink writer = { .write = write_record };
	static const struct sink *const sinks[SINK_KINDS] = { &writer, &ring_sink, &stat_sink,
							      &stat_sink };
	const struct sink *sink = sinks[now.kind];
	struct program *program = &twin->programs[config.starts_spans];
	struct stat_request request = { &twin->stats, &config };

	*program = (struct program){ .frame_ops = &frame_ops,
				     .scope = &now.scope,
				     .write = sink->write };
	if (program_init(program, now.spec) ||
	    (sink->open &&
	     sink->open(program, now.kind == TO_RING ?
					 (void *)&(struct ring_request){ &twin->rings, 0 } :
					 &request)) ||
	    (runner == QUICK && program_compile(program, sink->generate, true)))
		abort();
	for (unsigned int i = 0; i < now.spec->place_count; i++)
		program->addresses[i] = made_up_pointers(i);
	now.run->tally.programs += runner == QUICK;
	now.run->tally.compiled += !!program->native;
}

static void open_twin(struct twin *twin, enum runner runner, struct tapline_stat_config config)
{
	memset(twin, 0, sizeof(*twin));
	twin->rings.lanes = &twin->lanes;
	for (unsigned int level = 0; level < TAPLINE_LEVELS; level++) {
		struct transcript *transcript = &twin->transcripts[level];

		transcript->stream = open_memstream(&transcript->bytes, &transcript->size);
		if (now.kind == TO_RING)
			ring_init(&twin->lanes.level[level].ring, &twin->states[level],
				  malloc(RING_SIZE), RING_SIZE, 0, level);
	}
	if (now.kind >= TO_ROWS)
		open_stats(twin, &config);
	for (; config.starts_spans <= (now.kind == TO_SPANS); config.starts_spans++)
		open_program(twin, runner, config);
}

static void close_twin(struct twin *twin)
{
	for (unsigned int side = 0; side <= (now.kind == TO_SPANS); side++) {
		if (now.kind >= TO_ROWS)
			stat_sink.close(&twin->programs[side]);
		program_free(&twin->programs[side]);
	}
	for (unsigned int level = 0; level < TAPLINE_LEVELS; level++) {
		fclose(twin->transcripts[level].stream);
		free(twin->transcripts[level].bytes);
		free(twin->lanes.level[level].ring.data);
	}
	free(twin->tables.active);
	free(twin->stats.spans.tags);
}

/* Where the order of two hits can matter, as to spans and to a table that fills up, none nests. */
static bool may_nest(const struct twin *twin)
{
	return now.kind != TO_SPANS &&
	       (now.kind != TO_ROWS || twin->stats.spec.keys >= 2 * now.run->hits);
}

static void hit_both(struct twin *twins)
{
	draw_surroundings();
	draw_scene(&now.scenes[0]);
	draw_scene(&now.scenes[1]);
	if (draw(2))
		now.scenes[1] = now.scenes[0];
	now.steps_to_interrupt = may_nest(twins) && draw(2) ? (int)draw(60) : -1;
	now.was_interrupted = false;

	now.twin = &twins[QUICK];
	shim.interrupt = interrupt;
	fire(&now.scenes[0]);
	shim.interrupt = NULL;

	now.twin = &twins[GENERAL];
	fire(&now.scenes[0]);
	if (now.was_interrupted) {
		hit_state.depth = 1;
		fire_nested();
		hit_state.depth = 0;
	}
	now.run->tally.hits += 1 + now.was_interrupted;
	now.run->tally.nested += now.was_interrupted;
	for (enum runner runner = 0; now.kind == TO_RING && runner < RUNNERS; runner++) {
		now.twin = &twins[runner];
		read_ring(0, runner == QUICK);
		read_ring(1, runner == QUICK);
	}
}

static void compare_counters(const struct twin *twins, u64 hits)
{
	for (unsigned int side = 0; side <= (now.kind == TO_SPANS); side++) {
		const struct program *program = &twins[QUICK].programs[side];
		struct tapline_plan_counters quick = {}, general = {};

		program_add_counters(program, &quick);
		program_add_counters(&twins[GENERAL].programs[side], &general);
		assert(!memcmp(&quick, &general, sizeof(quick)));
		hits -= quick.recorded + quick.filtered;
		for (unsigned int cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
			hits -= quick.lost[cause];
		now.run->tally.quick_recorded += program->counters->outermost_recorded;
		now.run->tally.quick_filtered += program->counters->outermost_filtered;
		now.run->tally.faults += quick.faults;
	}
	assert(!hits);
}

static void compare_transcripts(struct twin *twins)
{
	for (unsigned int level = 0; level < TAPLINE_LEVELS; level++) {
		struct transcript *quick = &twins[QUICK].transcripts[level];
		struct transcript *general = &twins[GENERAL].transcripts[level];

		fflush(quick->stream);
		fflush(general->stream);
		assert(quick->size == general->size &&
		       !memcmp(quick->bytes, general->bytes, quick->size));
	}
}

static void compare_on_sink(void)
{
	static unsigned long family[] = { 0, BIT(101 - 64) };
	static struct twin twins[RUNNERS];
	struct tapline_stat_config config = {};
	unsigned long hits_before = now.run->tally.hits;

	if (now.kind >= TO_ROWS)
		config = draw_config();
	now.scope = (struct scope){ .narrowed = !draw(4), .family = family };
	clock_is_counter = draw(4);
	for (enum runner runner = 0; runner < RUNNERS; runner++)
		open_twin(&twins[runner], runner, config);
	for (unsigned int i = 0; i < now.run->hits; i++)
		hit_both(twins);
	compare_counters(twins, now.run->tally.hits - hits_before);
	compare_transcripts(twins);
	if (now.kind >= TO_ROWS)
		compare_rows(twins);
	for (enum runner runner = 0; runner < RUNNERS; runner++)
		close_twin(&twins[runner]);
}

bool twins_compare(const struct tapline_plan *spec, size_t size, struct twins_run *run)
{
	if (plan_check(spec, size))
		return false;
	if (!hit_state.workspace && hit_init())
		abort();
	now.spec = spec;
	now.run = run;
	now.random = run->seed;
	shim.cpu = run->seed % 4;
	shim.read = read_memory;
	for (now.kind = 0; now.kind < SINK_KINDS; now.kind++)
		compare_on_sink();
	shim.read = NULL;
	return true;
}
