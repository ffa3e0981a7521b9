// SPDX-License-Identifier: GPL-2.0
/* The module's checker and runner on plans made by hand, which no compiler of ours would make. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/mman.h>

#include "run/check.h"
#include "run/generate.h"

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Has a field of each kind. Argument 0 is a number, 1 points to text, and 2 to two pointers. */
struct sample {
	struct tapline_plan plan;
	struct tapline_place place;
	struct tapline_op ops[5];
	struct tapline_test tests[2];
	struct tapline_value fields[8];
	char data[8];
};

enum {
	NUMBER,
	TEXT,
	SECOND_TEXT,
	BYTES,
	TEXTS,
	LOADED,
	SYMBOL,
	STACK
};

static const struct sample sample = {
	.plan = { .source = TAPLINE_SOURCE_ENTRY, .place_count = 1, .op_count = 5, .test_count = 2,
		  .field_count = 8, .data_size = 8, .arg_words = 3 },
	.ops = {
		{ .code = TAPLINE_OP_ARG, .index = 0 },
		{ .code = TAPLINE_OP_ARG, .index = 2 },
		{ .code = TAPLINE_OP_ARG, .index = 1 },
		{ .code = TAPLINE_OP_LOAD, .size = 2 },
		{ .code = TAPLINE_OP_SIGNED_BITS, .index = 8, .size = 8 },
	},
	/* number <= 9 || !(text ~ "no*") */
	.tests = {
		{ .left = { 0, 1, TAPLINE_VALUE_WORD, 0, 8 }, .kind = TAPLINE_TEST_RANGE,
		  .mask = ~0ULL, .span = 9, .on_true = TAPLINE_ACCEPT, .on_false = 1 },
		{ .left = { 2, 1, TAPLINE_VALUE_STRING, 0, 0 }, .kind = TAPLINE_TEST_GLOB, .low = 1,
		  .negate = 1, .on_true = TAPLINE_ACCEPT, .on_false = TAPLINE_REJECT },
	},
	.fields = {
		[NUMBER] = { 0, 1, TAPLINE_VALUE_WORD, 0, 8 },
		[TEXT] = { 2, 1, TAPLINE_VALUE_STRING, 0, 0 },
		[SECOND_TEXT] = { 2, 1, TAPLINE_VALUE_STRING, 0, 0 },
		[BYTES] = { 1, 1, TAPLINE_VALUE_BYTES, 0, 12 },
		[TEXTS] = { 1, 1, TAPLINE_VALUE_STRINGS, 0, 2 },
		[LOADED] = { 2, 3, TAPLINE_VALUE_WORD, TAPLINE_VALUE_SIGNED, 8 },
		[SYMBOL] = { 0, 1, TAPLINE_VALUE_SYMBOL, 0, 0 },
		[STACK] = { 0, 0, TAPLINE_VALUE_STACK, 0, 4 },
	},
	.data = "\0no*",
};

static struct program plan;
static u64 frame[TAPLINE_MAX_ARG_WORDS];
static u64 last_words[TAPLINE_RECORD_MAX / sizeof(u64)];
static struct tapline_record *const last = (struct tapline_record *)last_words;
static void (*during_write)(const struct hit *hit);
static const char *pointers[2];
/* Three pages, and then one that cannot be read. */
static char *pages;

static void lower_to_frame(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG)
		op->code = OP_FRAME;
}

static bool fetch_nothing(const struct hit *hit, const struct tapline_op *op, u64 *value)
{
	(void)hit;
	*value = op->code;
	return false;
}

static void keep_record(const struct hit *hit, struct tapline_record *record)
{
	if (during_write)
		during_write(hit);
	assert_in_range(record->header.size, sizeof(*record), TAPLINE_RECORD_MAX);
	assert_int_equal(record->header.size % sizeof(u64), 0);
	memcpy(last, record, record->header.size);
	program_count(hit->program, recorded);
}

static void load(struct tapline_plan *spec)
{
	static const struct frame_ops frame_ops = { .lower = lower_to_frame,
						    .fetch = fetch_nothing,
						    .unwind = shim_unwind };
	static const struct scope everything;

	program_free(&plan);
	plan = (struct program){ .frame_ops = &frame_ops,
				 .write = keep_record,
				 .scope = &everything };
	assert_int_equal(program_init(&plan, spec), 0);
	assert_int_equal(program_compile(&plan, NULL, false), 0);
}

static void fire(u64 number, const char *text)
{
	frame[0] = number;
	frame[1] = (uintptr_t)text;
	frame[2] = (uintptr_t)pointers;
	plan.tap.fire(&plan.tap, frame, 0);
}

static struct tapline_ref ref_of(unsigned int field)
{
	struct tapline_ref ref;

	memcpy(&ref, &last->field[field], sizeof(ref));
	return ref;
}

static const void *at(struct tapline_ref ref)
{
	assert_true(ref.offset + ref.size <= last->header.size);
	return (const char *)last + ref.offset;
}

static struct tapline_plan_counters counters(void)
{
	struct tapline_plan_counters total = {};

	program_add_counters(&plan, &total);
	return total;
}

static u64 fault_bits(void)
{
	if (!(last->header.flags & TAPLINE_RECORD_FAULTS))
		return 0;
	return last_words[last->header.size / sizeof(u64) - TAPLINE_FAULT_WORDS];
}

static int load_sample(void **state)
{
	static struct sample copy;

	(void)state;
	copy = sample;
	assert_int_equal(plan_check(&copy.plan, sizeof(copy)), 0);
	load(&copy.plan);
	during_write = NULL;
	pointers[0] = "first";
	pointers[1] = "second";
	return 0;
}

static void every_kind_of_field_has_its_value(void **state)
{
	const unsigned long stack[] = { 0x1002, 0x1003, 0x1004, 0x1005 };
	const struct tapline_ref *texts;

	(void)state;
	fire(7, "a\xfe and more");
	assert_int_equal(fault_bits(), 0);
	assert_int_equal(last->field[NUMBER], 7);
	assert_string_equal(at(ref_of(TEXT)), "a\xfe and more");
	assert_int_equal(ref_of(TEXT).size, 11);
	assert_memory_equal(at(ref_of(BYTES)), pointers, 12);
	texts = at(ref_of(TEXTS));
	assert_string_equal(at(texts[0]), "first");
	assert_string_equal(at(texts[1]), "second");
	assert_int_equal((s64)last->field[LOADED], -2);
	assert_string_equal(at(ref_of(SYMBOL)), "symbol_7+0x0/0x10");
	assert_int_equal(ref_of(STACK).size, sizeof(stack));
	assert_memory_equal(at(ref_of(STACK)), stack, sizeof(stack));
	assert_int_equal(ref_of(STACK).flags, TAPLINE_REF_CUT);
}

static void text_at_the_edge_of_memory_is_whole_or_a_fault(void **state)
{
	char *end = pages + 3 * PAGE_SIZE;

	(void)state;
	memset(end - 600, 'x', 600);
	end[-1] = '\0';
	for (size_t length = 0; length < 600; length++) {
		fire(0, end - 1 - length);
		assert_int_equal(ref_of(TEXT).flags, 0);
		assert_int_equal(ref_of(TEXT).size, length);
		assert_string_equal(at(ref_of(TEXT)), end - 1 - length);
	}
	end[-1] = 'x';
	fire(0, end - 5);
	assert_int_equal(fault_bits(), BIT(TEXT) | BIT(SECOND_TEXT));
}

static void long_text_is_cut_and_leaves_room_for_later_fields(void **state)
{
	(void)state;
	memset(pages, 'x', 3 * PAGE_SIZE);
	pages[TAPLINE_MAX_STRING + 1] = '\0';
	fire(0, pages + 1);
	assert_int_equal(ref_of(TEXT).flags, 0);
	assert_int_equal(ref_of(TEXT).size, TAPLINE_MAX_STRING);
	fire(0, pages);
	assert_int_equal(ref_of(TEXT).flags, TAPLINE_REF_CUT);
	assert_int_equal(strlen(at(ref_of(TEXT))), TAPLINE_MAX_STRING);
	assert_int_equal(ref_of(SECOND_TEXT).flags, TAPLINE_REF_CUT);
	assert_int_equal(strlen(at(ref_of(SECOND_TEXT))), ref_of(SECOND_TEXT).size);
	assert_memory_equal(at(ref_of(BYTES)), pointers, 12);
	assert_int_equal(ref_of(SYMBOL).flags, TAPLINE_REF_CUT);
	assert_int_equal(ref_of(STACK).flags, TAPLINE_REF_CUT);
}

static void unreadable_values_are_marked_and_counted(void **state)
{
	const struct tapline_ref *texts;

	(void)state;
	pointers[0] = NULL;
	fire(0, NULL);
	assert_int_equal(fault_bits(), BIT(TEXT) | BIT(SECOND_TEXT) | BIT(LOADED));
	texts = at(ref_of(TEXTS));
	assert_int_equal(texts[0].flags, TAPLINE_REF_FAULT);
	assert_string_equal(at(texts[1]), "second");
	assert_int_equal(counters().faults, 4);
}

static void a_negated_test_on_an_unreadable_value_is_false_too(void **state)
{
	(void)state;
	fire(10, "yes");
	assert_int_equal(counters().recorded, 1);
	fire(10, "nope");
	fire(10, NULL);
	assert_int_equal(counters().recorded, 1);
	assert_int_equal(counters().filtered, 2);
	assert_int_equal(counters().faults, 1);
}

static void call_the_traced_function(const struct hit *hit)
{
	(void)hit;
	fire(1, "own");
}

static void a_call_that_a_hit_makes_counts_as_filtered(void **state)
{
	(void)state;
	during_write = call_the_traced_function;
	fire(0, "outer");
	assert_int_equal(counters().recorded, 1);
	assert_int_equal(counters().filtered, 1);
}

static void interrupt_with_a_hit(const struct hit *hit)
{
	shim.irq_count += 0x100;
	fire(hit->level + 1, "inner");
	shim.irq_count -= 0x100;
}

static void interrupts_nest_until_the_levels_run_out(void **state)
{
	(void)state;
	during_write = interrupt_with_a_hit;
	fire(0, "outer");
	assert_int_equal(counters().recorded, TAPLINE_LEVELS);
	assert_int_equal(counters().lost[TAPLINE_LOSS_NESTING], 1);
	assert_string_equal(at(ref_of(TEXT)), "outer");
	assert_int_equal(hit_state.depth, 0);
}

#define FLAW(member, value)                                                            \
	{                                                                              \
#member, offsetof(struct sample, member), sizeof(sample.member), value \
	}

static void each_flaw_is_refused(void **state)
{
	static const struct {
		const char *name;
		size_t offset, size;
		u64 value;
	} flaws[] = {
		FLAW(plan.source, TAPLINE_SOURCE_COUNT),
		FLAW(plan.source, TAPLINE_SOURCE_TRACEPOINT),
		FLAW(plan.source, TAPLINE_SOURCE_EVENT),
		FLAW(plan.flags, 0x80000000),
		FLAW(plan.op_count, 6),
		FLAW(plan.name, 8),
		FLAW(plan.arg_words, 2),
		FLAW(plan.arg_words, TAPLINE_MAX_ARG_WORDS + 1),
		FLAW(plan.max_active, TAPLINE_MAX_ACTIVE + 1),
		FLAW(place.module, 8),
		FLAW(place.build_id_size, TAPLINE_BUILD_ID_MAX + 1),
		FLAW(ops[0].code, OP_FRAME),
		FLAW(ops[0].code, TAPLINE_OP_RETVAL),
		FLAW(ops[0].code, TAPLINE_OP_REGISTER),
		FLAW(ops[0].code, TAPLINE_OP_ADD),
		FLAW(ops[1].code, TAPLINE_OP_PLACE),
		FLAW(ops[3].code, TAPLINE_OP_CPU),
		FLAW(ops[3].code, TAPLINE_OP_PLUS),
		FLAW(ops[4].code, TAPLINE_OP_COUNT),
		FLAW(ops[3].size, 16),
		FLAW(ops[4].size, 0),
		FLAW(ops[4].index, 57),
		FLAW(tests[0].on_false, 0),
		FLAW(tests[0].on_false, 2),
		FLAW(tests[0].kind, TAPLINE_TEST_LESS),
		FLAW(tests[1].low, 8),
		FLAW(tests[1].left.kind, TAPLINE_VALUE_BYTES),
		FLAW(fields[NUMBER].length, 3),
		FLAW(fields[NUMBER].op_count, 0),
		FLAW(fields[LOADED].op_count, 4),
		FLAW(fields[BYTES].length, 0),
		FLAW(fields[BYTES].length, TAPLINE_RECORD_MAX),
		FLAW(fields[TEXTS].length, TAPLINE_MAX_STRINGS + 1),
		FLAW(fields[STACK].length, TAPLINE_MAX_FRAMES + 1),
		FLAW(fields[NUMBER].flags, TAPLINE_VALUE_PATH),
		FLAW(fields[BYTES].flags, TAPLINE_VALUE_LIST),
		FLAW(data[7], 'x'),
	};

	(void)state;
	for (size_t i = 0; i < COUNT(flaws); i++) {
		struct sample flawed = sample;

		memcpy((char *)&flawed + flaws[i].offset, &flaws[i].value, flaws[i].size);
		if (plan_check(&flawed.plan, sizeof(flawed)) != -EINVAL)
			fail_msg("%s = %llu passed", flaws[i].name, flaws[i].value);
	}
	for (size_t size = 0; size < sizeof(sample); size++)
		assert_int_equal(plan_check(&sample.plan, size), -EINVAL);
}

/* The sanitizers are the other half of this test. */
static void whatever_passes_the_check_runs_and_is_counted_once(void **state)
{
	struct sample *mutant = malloc(sizeof(*mutant));
	unsigned int seed = 1, passed = 0;

	(void)state;
	memset(pages, 'x', 3 * PAGE_SIZE);
	for (int round = 0; round < 20000; round++) {
		*mutant = sample;
		for (int change = rand_r(&seed) % 4; change >= 0; change--)
			((u8 *)mutant)[rand_r(&seed) % sizeof(*mutant)] = rand_r(&seed) %
									  (round % 2 ? 24 : 256);
		if (plan_check(&mutant->plan, sizeof(*mutant)))
			continue;
		passed++;
		load(&mutant->plan);
		fire(rand_r(&seed) % 12, round % 3 ? "text" : pages);
		assert_int_equal(counters().recorded + counters().filtered, 1);
	}
	assert_true(passed > 1000);
	free(mutant);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(every_kind_of_field_has_its_value, load_sample),
		cmocka_unit_test_setup(text_at_the_edge_of_memory_is_whole_or_a_fault, load_sample),
		cmocka_unit_test_setup(long_text_is_cut_and_leaves_room_for_later_fields,
				       load_sample),
		cmocka_unit_test_setup(unreadable_values_are_marked_and_counted, load_sample),
		cmocka_unit_test_setup(a_negated_test_on_an_unreadable_value_is_false_too,
				       load_sample),
		cmocka_unit_test_setup(a_call_that_a_hit_makes_counts_as_filtered, load_sample),
		cmocka_unit_test_setup(interrupts_nest_until_the_levels_run_out, load_sample),
		cmocka_unit_test(each_flaw_is_refused),
		cmocka_unit_test_setup(whatever_passes_the_check_runs_and_is_counted_once,
				       load_sample),
	};

	pages = mmap(NULL, 4 * PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
		     0);
	if (pages == MAP_FAILED || mprotect(pages + 3 * PAGE_SIZE, PAGE_SIZE, PROT_NONE) ||
	    hit_init())
		return 1;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
