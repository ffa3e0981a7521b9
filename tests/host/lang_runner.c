// SPDX-License-Identifier: GPL-2.0
#include "lang_runner.h"

#include <setjmp.h>

#include "run/check.h"
#include "run/generate.h"

#include <cmocka.h>

#include "util/cleanup.h"

static const struct tapline_probe *loaded;
static struct program loaded_plan;
static u64 kept_words[TAPLINE_RECORD_MAX / sizeof(u64)];
static bool was_kept;

/* The frame is the scene. */
static void lower_to_scene(struct tapline_op *op)
{
	static const size_t offsets[TAPLINE_OP_EVENT + 1] = {
		[TAPLINE_OP_ARG] = offsetof(struct scene, args),
		[TAPLINE_OP_RETVAL] = offsetof(struct scene, results),
		[TAPLINE_OP_REGISTER] = offsetof(struct scene, registers),
		[TAPLINE_OP_STACK] = offsetof(struct scene, stack),
		[TAPLINE_OP_CALLER] = offsetof(struct scene, caller),
		[TAPLINE_OP_DURATION] = offsetof(struct scene, duration),
		[TAPLINE_OP_EVENT] = offsetof(struct scene, event),
	};

	if (op->code > TAPLINE_OP_EVENT)
		return;
	op->index += offsets[op->code] / sizeof(u64);
	op->code = OP_FRAME;
}

static void keep(const struct hit *hit, struct tapline_record *record)
{
	(void)hit;
	memcpy(kept_words, record, record->header.size);
	was_kept = true;
}

bool runner_accepts_plan(const struct tapline_probe *probe)
{
	return !plan_check(probe->plan, tapline_plan_size(probe->plan));
}

void runner_load(const struct tapline_probe *probe)
{
	static const struct frame_ops frame_ops = { .lower = lower_to_scene };
	static const struct scope everything;

	if (!runner_accepts_plan(probe))
		fail_msg("the module would refuse the plan of %s", probe->text);
	if (!loaded)
		assert_int_equal(hit_init(), 0);
	loaded = probe;
	program_free(&loaded_plan);
	loaded_plan =
		(struct program){ .frame_ops = &frame_ops, .write = keep, .scope = &everything };
	assert_int_equal(program_init(&loaded_plan, probe->plan), 0);
	assert_int_equal(program_compile(&loaded_plan, NULL, false), 0);
}

bool runner_fire(const struct scene *scene)
{
	u64 frame[sizeof(*scene) / sizeof(u64)];

	memcpy(frame, scene, sizeof(frame));
	for (unsigned int i = 0; i < loaded->plan->place_count; i++)
		loaded_plan.addresses[i] = (uintptr_t)scene->symbol;
	shim.cpu = scene->cpu;
	was_kept = false;
	loaded_plan.tap.fire(&loaded_plan.tap, frame, 0);
	return was_kept;
}

const struct tapline_record *runner_raw_record(void)
{
	assert_true(was_kept);
	return (const struct tapline_record *)kept_words;
}

static void print_integer(const struct field *field, const void *bytes, FILE *stream)
{
	unsigned int shift = 64 - 8 * field->size;
	u64 word = 0;

	memcpy(&word, bytes, field->size);
	if (field->bit_count)
		word = word >> field->bit_offset & UINT64_MAX >> (64 - field->bit_count);
	if (field->is_signed)
		fprintf(stream, "%lld", (s64)(word << shift) >> shift);
	else if (field->format == FIELD_CHAR)
		fprintf(stream, "'%c'", (char)word);
	else if (field->format == FIELD_HEX || field->format == FIELD_SYMBOL)
		fprintf(stream, "0x%llx", word);
	else
		fprintf(stream, "%llu", word);
}

static void print_element(const struct field *field, const void *bytes, FILE *stream)
{
	struct tapline_ref ref;

	if (field->format != FIELD_STRING) {
		print_integer(field, bytes, stream);
		return;
	}
	memcpy(&ref, bytes, sizeof(ref));
	if (ref.flags & TAPLINE_REF_FAULT)
		fputs("(fault)", stream);
	else
		fprintf(stream, "\"%.*s\"", ref.size, (const char *)kept_words + ref.offset);
}

static void print_field(const struct field *field, const u64 *word, FILE *stream)
{
	size_t step = field->format == FIELD_STRING ? sizeof(struct tapline_ref) : field->size;
	struct tapline_ref ref;

	if (!field->is_array) {
		print_element(field, word, stream);
		return;
	}
	memcpy(&ref, word, sizeof(ref));
	putc('{', stream);
	for (size_t at = 0; at < ref.size; at += step) {
		fputs(at ? "," : "", stream);
		print_element(field, (const char *)kept_words + ref.offset + at, stream);
	}
	putc('}', stream);
}

const char *runner_record(void)
{
	static char text[4 * TAPLINE_RECORD_MAX];
	AUTO_FCLOSE FILE *stream = fmemopen(text, sizeof(text), "w");
	struct tapline_record_header header;
	const u64 *fields = kept_words + sizeof(struct tapline_record) / sizeof(u64), *faults;

	assert_true(was_kept);
	text[0] = '\0';
	memcpy(&header, kept_words, sizeof(header));
	faults = kept_words + header.size / sizeof(u64);
	for (size_t i = 0; i < loaded->field_count; i++) {
		fprintf(stream, "%s%s=", i ? " " : "", loaded->fields[i].label);
		if (header.flags && (faults - TAPLINE_FAULT_WORDS)[i / 64] >> i % 64 & 1)
			fputs("(fault)", stream);
		else
			print_field(&loaded->fields[i], &fields[i], stream);
	}
	return text;
}
