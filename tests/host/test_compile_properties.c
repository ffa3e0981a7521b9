// SPDX-License-Identifier: GPL-2.0
/* Seeded: filters agree with arithmetic, and whatever compiles is a plan that the module takes. */
#include "lang/syntax.h"
#include "lang_kernel.h"
#include "lang_runner.h"
#include "util/cleanup.h"

#define ARGUMENTS 8
#define SCENES 24

/* Something of integers() to compare: argument N has 8 << N / 2 bits, and is signed if N is even. */
struct term {
	char text[32];
	int argument; /* -1 for a constant */
	int cast; /* the argument whose type it is given; or -1 */
	wide_int constant;
};

static const char *const operators[] = { "==", "!=", "<", "<=", ">", ">=", "&" };
static const char *const type_names[] = { "s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64" };
static uint64_t seed = 0x9e3779b97f4a7c15;
static struct scene scenes[SCENES];

static uint64_t random_word(void)
{
	seed ^= seed << 13;
	seed ^= seed >> 7;
	seed ^= seed << 17;
	return seed;
}

static int random_below(size_t limit)
{
	return (int)((random_word() >> 16) % limit);
}

static wide_int as_type(uint64_t word, int type)
{
	switch (type) {
	case 0:
		return (int8_t)word;
	case 1:
		return (uint8_t)word;
	case 2:
		return (int16_t)word;
	case 3:
		return (uint16_t)word;
	case 4:
		return (int32_t)word;
	case 5:
		return (uint32_t)word;
	case 6:
		return (int64_t)word;
	default:
		return word;
	}
}

/* Mostly near 0, or where some width changes its sign or overflows. */
static uint64_t random_edge(void)
{
	static const uint64_t edges[] = { 0,	   0,	       0x80,	    0x100,     0x8000,
					  0x10000, 0x80000000, 0x100000000, 1ULL << 63 };
	uint64_t word = edges[random_below(ARRAY_SIZE(edges))] + random_below(3) - 1;

	if (!random_below(8))
		return random_word();
	return random_below(2) ? word : -word;
}

static void make_scenes(void)
{
	for (int i = 0; i < SCENES; i++) {
		for (int n = 0; n < ARGUMENTS; n++) {
			uint64_t mask = UINT64_MAX >> (64 - (8 << n / 2));

			scenes[i].args[n] = (random_edge() & mask) | (random_word() & ~mask);
		}
	}
}

static struct term make_value(int argument, int cast)
{
	struct term term = { .argument = argument, .cast = cast };

	snprintf(term.text, sizeof(term.text), "%c%s%s", 'a' + argument, cast < 0 ? "" : ":",
		 cast < 0 ? "" : type_names[cast]);
	return term;
}

static struct term make_constant(wide_int constant)
{
	struct term term = { .argument = -1, .constant = constant };

	snprintf(term.text, sizeof(term.text), "%s%llu", constant < 0 ? "-" : "",
		 (unsigned long long)(constant < 0 ? -constant : constant));
	return term;
}

static int type_of(const struct term *term)
{
	return term->cast < 0 ? term->argument : term->cast;
}

static wide_int worth(const struct term *term, const struct scene *scene)
{
	if (term->argument < 0)
		return term->constant;
	return as_type((uint64_t)as_type(scene->args[term->argument], term->argument),
		       type_of(term));
}

/* Bit N says whether it holds in scene N. */
static uint32_t truth(const struct term *left, size_t which, const struct term *right)
{
	uint32_t bits = 0;

	for (int i = 0; i < SCENES; i++) {
		wide_int a = worth(left, &scenes[i]), b = worth(right, &scenes[i]);
		const bool results[] = { a == b,  a != b, (a < b),     a <= b,
					 (a > b), a >= b, (a & b) != 0 };

		bits |= (uint32_t)results[which] << i;
	}
	return bits;
}

static void assert_truth(void **state, const char *filter, uint32_t expected)
{
	AUTO_FREE char *line = NULL;

	assert_true(asprintf(&line, "f integers if %s", filter) > 0);
	runner_load(compile_one(state, line));
	for (int i = 0; i < SCENES; i++)
		if (runner_fire(&scenes[i]) != (expected >> i & 1))
			fail_msg("%s is wrong in scene %d", filter, i);
}

static void assert_comparisons(void **state, struct term left, struct term right)
{
	char filter[128];

	make_scenes();
	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		snprintf(filter, sizeof(filter), "%s %s %s", left.text, operators[i], right.text);
		assert_truth(state, filter, truth(&left, i, &right));
		snprintf(filter, sizeof(filter), "!(%s%s%s)", left.text, operators[i], right.text);
		assert_truth(state, filter, ~truth(&left, i, &right));
	}
}

static void test_every_type_compares_rightly_with_constants(void **state)
{
	for (int argument = 0; argument < ARGUMENTS; argument++) {
		for (int cast = -1; cast < ARGUMENTS; cast++) {
			struct term value = make_value(argument, cast);

			for (int round = 0; round < 8; round++) {
				struct term constant =
					make_constant(as_type(random_edge(), type_of(&value)));

				assert_comparisons(state, round % 2 ? constant : value,
						   round % 2 ? value : constant);
			}
		}
	}
}

static void test_every_type_compares_rightly_with_every_other(void **state)
{
	for (int left = 0; left < ARGUMENTS; left++)
		for (int right = 0; right < ARGUMENTS; right++)
			for (int cast = -1; cast < ARGUMENTS; cast++)
				assert_comparisons(state, make_value(left, -1),
						   make_value(right, cast));
}

static void test_a_constant_that_does_not_fit_is_never_wrapped(void **state)
{
	struct tapline_probes *probes;
	char line[128];

	assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
	for (int round = 0; round < 2000; round++) {
		struct term value = make_value(random_below(ARGUMENTS), -1);
		struct term constant = make_constant(as_type(random_edge(), 6 + random_below(2)));
		bool fits = as_type((uint64_t)constant.constant, value.argument) ==
			    constant.constant;

		snprintf(line, sizeof(line), "f integers if %s %s %s", value.text,
			 operators[random_below(6)], constant.text);
		tapline_probes_add(probes, line, NULL);
		assert_int_equal(probes->diagnostic, fits ? DIAG_NONE : DIAG_CONSTANT_OUT_OF_RANGE);
	}
	tapline_probes_destroy(probes);
}

static uint32_t write_masked(FILE *stream, const struct term *value)
{
	uint64_t mask = random_edge(), bits = scenes[0].args[value->argument] & mask;
	struct term mask_term = make_constant(as_type(mask, type_of(value)));
	struct term bits_term = make_constant(as_type(bits, type_of(value)));
	uint32_t holds = 0;

	fprintf(stream, "(%s & %s) == %s", value->text, mask_term.text, bits_term.text);
	for (int i = 0; i < SCENES; i++)
		if ((worth(value, &scenes[i]) & mask_term.constant) == bits_term.constant)
			holds |= 1U << i;
	return holds;
}

static uint32_t write_leaf(FILE *stream)
{
	struct term left = make_value(random_below(ARGUMENTS), -1);
	struct term right = random_below(2) ? make_value(random_below(ARGUMENTS), -1) :
					      make_constant(as_type(random_edge(), left.argument));
	size_t which = random_below(ARRAY_SIZE(operators));

	if (!random_below(4))
		return write_masked(stream, &left);
	fprintf(stream, "%s %s %s", left.text, operators[which], right.text);
	return truth(&left, which, &right);
}

/* Writes a run of && and ||, and works it out with C's precedence. */
static uint32_t write_filter(FILE *stream, int depth)
{
	uint32_t any = 0, all = UINT32_MAX;

	for (int left = 1 + random_below(3); left--;) {
		bool negated = !random_below(3);

		fputs(negated ? "!(" : "(", stream);
		all &= (depth ? write_filter(stream, depth - 1) : write_leaf(stream)) ^
		       (negated ? UINT32_MAX : 0);
		putc(')', stream);
		if (left && random_below(2)) {
			fputs(" && ", stream);
		} else if (left) {
			fputs(" || ", stream);
			any |= all;
			all = UINT32_MAX;
		}
	}
	return any | all;
}

static void test_logic_survives_the_moving_of_negations(void **state)
{
	for (int round = 0; round < 1500; round++) {
		AUTO_FREE char *filter = NULL;
		uint32_t expected;
		size_t size;
		FILE *stream = open_memstream(&filter, &size);

		make_scenes();
		expected = write_filter(stream, random_below(3));
		assert_int_equal(fclose(stream), 0);
		assert_truth(state, filter, expected);
	}
}

static const char *const sound_lines[] = {
	"f16:g/e find_item%return a=(item,node)node->id item->scores[1]:x8 $retval->name if a<0",
	"p find_item +u8(%di):string[2] \\\"x\" @hits+2:b2@1/8[2] this_cpu_read(@hits) $stack1",
	"f by_value $arg* h=handle.sign:s64 if (size & 3) == 1 || !(cpu & CPUS{0,2-5})",
	"t item_done item->node $comm $comm[2] if item->label.ustring ~ 'a*' && status != -ENOENT",
	"r vfs_read file:%pD $caller:symstr if $retval < count && duration > 1.5ms",
	"f find_item if mask == CPUS{0} || item->colour == BLUE || caller.function == kfree",
};

/* Replaces a piece of @line with a piece of a sound one. */
static void splice(char *line, size_t room)
{
	const char *donor = sound_lines[random_below(ARRAY_SIZE(sound_lines))];
	size_t length = strlen(line), at = random_below(length + 1);
	size_t end = at + random_below(length - at < 8 ? length - at + 1 : 8);
	AUTO_FREE char *tail = strdup(line + end);

	snprintf(line + at, room - at, "%.*s%s", random_below(12),
		 donor + random_below(strlen(donor)), tail);
}

static void test_a_damaged_line_is_refused_or_makes_a_sound_plan(void **state)
{
	struct tapline_probes *probes;
	unsigned int compiled = 0;

	for (size_t i = 0; i < ARRAY_SIZE(sound_lines); i++)
		compile_one(state, sound_lines[i]);
	assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
	for (int round = 0; round < 40000; round++) {
		struct tapline_error *error = NULL;
		struct text_span span;
		char line[256];

		snprintf(line, sizeof(line), "%s", sound_lines[round % ARRAY_SIZE(sound_lines)]);
		splice(line, sizeof(line));
		if (tapline_probes_add(probes, line, &error) &&
		    (!error_span(error, &span) || span.start + span.length > strlen(line)))
			fail_msg("%s is refused without a caret in it", line);
		for (size_t i = 0; i < probes->count; i++, compiled++)
			if (!runner_accepts_plan(probes->items[i]))
				fail_msg("the module would refuse the plan of %s", line);
		probes_truncate(probes, 0);
		tapline_error_destroy(error);
	}
	assert_true(compiled > 1000);
	tapline_probes_destroy(probes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_every_type_compares_rightly_with_constants),
		cmocka_unit_test(test_every_type_compares_rightly_with_every_other),
		cmocka_unit_test(test_a_constant_that_does_not_fit_is_never_wrapped),
		cmocka_unit_test(test_logic_survives_the_moving_of_negations),
		cmocka_unit_test(test_a_damaged_line_is_refused_or_makes_a_sound_plan),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
