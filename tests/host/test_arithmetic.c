// SPDX-License-Identifier: GPL-2.0
/* Operators, from the text of a probe to what the module's runners make of it. */
#include <dlfcn.h>
#include <inttypes.h>

#include "lang_kernel.h"
#include "lang_runner.h"
#include "twins.h"
#include "util/cleanup.h"
#include "util/text.h"

#define ADDRESS(pointer) ((uintptr_t)(pointer))
#define EXPRESSIONS 500
#define SCENES 12

static uint64_t seed = 0x5eed;

static uint64_t draw(void)
{
	seed ^= seed << 13;
	seed ^= seed >> 7;
	seed ^= seed << 17;
	return seed;
}

#define PICK(array) ((array)[draw() % ARRAY_SIZE(array)])

static const struct operator_form {
	const char *text;
	int precedence;
} operators[] = { { "*", 6 },  { "/", 6 },  { "%", 6 }, { "+", 5 }, { "-", 5 },
		  { "<<", 4 }, { ">>", 4 }, { "&", 3 }, { "^", 2 }, { "|", 1 } };

#define UNARY 7

/*
 * Writes text that is both C and a probe's value, with few parentheses, so that the two parsers
 * must agree. It avoids what C leaves undefined: no divisor is 0 or -1, no shift is past 31, and
 * constants alone never make an int.
 */
static void write_value(FILE *stream, unsigned int depth, int lowest, bool may_be_int_constant)
{
	static const char *const leaves[] = { "a",	    "b",   "c",		"d",  "e",
					      "f",	    "g",   "h",		"3U", "7L",
					      "0x80000000", "5UL", "4294967296" };
	static const char *const ints[] = { "1", "7", "255", "0x7fffffff", "017", "GREEN", "BLUE" };
	const struct operator_form *form = &PICK(operators);
	bool is_enclosed = form->precedence < lowest;

	if (!depth || draw() % 8 == 0) {
		fputs(may_be_int_constant && draw() % 3 == 0 ? PICK(ints) : PICK(leaves), stream);
		return;
	}
	if (draw() % 6 == 0) {
		fputs(draw() % 2 ? " -" : "~", stream);
		write_value(stream, depth - 1, UNARY, false);
		return;
	}
	fputs(is_enclosed ? "(" : "", stream);
	write_value(stream, depth - 1, form->precedence, false);
	fprintf(stream, draw() % 2 ? " %s " : "%s", form->text);
	if (strchr("/%<>", form->text[0])) {
		putc('(', stream);
		write_value(stream, depth - 1, 3, false);
		fputs(form->precedence == 4 ? "&31)" : "&~3|2)", stream);
	} else {
		write_value(stream, depth - 1, form->precedence + 1, true);
	}
	fputs(is_enclosed ? ")" : "", stream);
}

/* Prints value @index as the record of a field called v. */
typedef void c_function(int index, const uint64_t *args, char *record);

static void write_c(char *const *values, FILE *stream)
{
	fputs("int sprintf(char *, const char *, ...);\n"
	      "enum { GREEN = 5, BLUE = -2 };\n"
	      "#define CASE(n, x) case n: sprintf(record, _Generic(+(x), int: \"v=%d\", "
	      "unsigned: \"v=%u\", long: \"v=%ld\", unsigned long: \"v=%lu\"), +(x)); break;\n"
	      "void compute(int n, const unsigned long *w, char *record) {\n"
	      "signed char a = w[0]; unsigned char b = w[1]; short c = w[2]; unsigned short d = w[3];\n"
	      "int e = w[4]; unsigned f = w[5]; long g = w[6]; unsigned long h = w[7];\n"
	      "switch (n) {\n",
	      stream);
	for (size_t i = 0; i < EXPRESSIONS; i++)
		fprintf(stream, "CASE(%zu, %s)\n", i, values[i]);
	fputs("}}\n", stream);
}

static void *load_c(char *const *values)
{
	char path[] = "/tmp/tapline-arithmetic-XXXXXX";
	AUTO_CLOSE int fd = mkstemp(path);
	AUTO_FREE char *command = text_format("cc -w -fwrapv -shared -fPIC -x c -o %s -", path);
	FILE *compiler = popen(command, "w"); /* NOLINT(cert-env33-c) */
	void *library;

	assert_true(fd >= 0 && compiler);
	write_c(values, compiler);
	assert_int_equal(pclose(compiler), 0);
	library = dlopen(path, RTLD_NOW);
	unlink(path);
	assert_non_null(library);
	return library;
}

static uint64_t draw_word(void)
{
	static const uint64_t edges[] = { 0,	  1,	     -1ULL,	 0x80,	     0x8000,
					  0xffff, INT32_MAX, 0x80000000, UINT32_MAX, 1ULL << 63 };

	return draw() % 3 ? draw() : PICK(edges);
}

static void compare_with_c(void **state, int index, const char *value, c_function *compute)
{
	AUTO_FREE char *line = text_format("f integers v=(%s)", value);
	const struct tapline_probe *probe = compile_one(state, line);
	struct twins_run twins = { .seed = index + 1, .hits = 2 };
	char expected[32];

	runner_load(probe);
	for (int i = 0; i < SCENES; i++) {
		struct scene scene = { 0 };

		for (int word = 0; word < 8; word++)
			scene.args[word] = draw_word();
		compute(index, scene.args, expected);
		assert_true(runner_fire(&scene));
		if (strcmp(runner_record(), expected) != 0)
			fail_msg("%s gives %s, but C gives %s", line, runner_record(), expected);
	}
	assert_true(twins_compare(probe->plan, tapline_plan_size(probe->plan), &twins));
}

static void test_random_expressions_agree_with_the_c_compiler(void **state)
{
	char *values[EXPRESSIONS];
	void *library;

	for (size_t i = 0; i < EXPRESSIONS; i++) {
		struct text text;

		assert_non_null(text_open(&text));
		write_value(text.stream, 1 + i % 4, 0, false);
		values[i] = text_close(&text);
	}
	library = load_c(values);
	for (int i = 0; i < EXPRESSIONS; i++) {
		compare_with_c(state, i, values[i], (c_function *)dlsym(library, "compute"));
		free(values[i]);
	}
	dlclose(library);
}

static struct item items[3] = {
	{ .id = 2, .version = 4, .delta = -2, .label = "first", .scores = { 1, -2, 3 } },
	{ .id = -1, .name = "\x1f\x90\x01\x02", .count = { 9 } },
	{ .id = 3, .parent = items },
};
static const struct scene find_item = {
	.args = { ADDRESS(items), ADDRESS(&items[2].node), GREEN },
	.symbol = items,
};
/* The upper bits of a narrow argument are whatever the caller left there. */
static const struct scene integers = {
	.args = { 0xaaff, 0xaa80, 0xaaaafffe, 0xaaaa901f, 0xaaaaaaaa80000000, 0, -7ULL, 64 },
};

static void assert_records(void **state, const struct scene *scene, const char *line,
			   const char *expected)
{
	runner_load(compile_one(state, line));
	assert_true(runner_fire(scene));
	assert_string_equal(runner_record(), expected);
}

static void test_what_has_no_result_is_unreadable(void **state)
{
	assert_records(state, &integers, "f integers v=g/f w=g%f x=h<<h y=h>>g z=g/0 ok=e/a",
		       "v=(fault) w=(fault) x=(fault) y=(fault) z=(fault) ok=-2147483648");
	assert_int_equal(compile_one(state, "f integers g/0")->warning_count, 1);
}

static void test_constants_that_outgrow_an_int_make_a_long(void **state)
{
	assert_records(state, &integers, "f integers v=b<<32 w=4*1024*1024*1024 x=b*1s",
		       "v=549755813888 w=4294967296 x=128000000000");
	assert_int_equal(compile_one(state, "f integers v=(1+2)*GREEN-~0")->plan->op_count, 1);
}

static void test_a_final_type_is_that_of_the_whole_unless_operands_have_types(void **state)
{
	assert_records(state, &integers,
		       "f integers v=b+b:u8 w=b:u8+b:u8 x=1+d:be16 y=(g:u8)/2 z=g:u8/2 f-h:s64",
		       "v=0 w=256 x=8081 y=124 z=124 f-h=-64");
}

static void test_pointers_count_in_elements(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=(item+2)->id b=(item->id+item-1)->count c=(item,node)node->parent-(item+1) "
		"d=item->label+1:string e=(item->scores+2)[-1] f=&item->scores[2]-item->scores",
		"a=3 b=9 c=-1 d=\"irst\" e=-2 f=2");
}

static void test_casts_and_offsets_take_any_value(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=(item)( item + item->id )->id b=+0(item->label+item->id):char "
		"c=(item)(&@items)->version d=@items:s32*3 e=item->version-5 f=item->delta*item[1].count",
		"a=3 b='r' c=4 d=6 e=-1 f=-18");
}

static void test_an_index_outside_its_array_is_unreadable(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=item->scores[item->id] b=item->scores[item->id+1] c=item->scores[item[1].id] "
		"d=item[colour-GREEN+1].id e=item->label[item->id - 1]:char f=item->scores[item->version]",
		"a=3 b=(fault) c=(fault) d=-1 e='i' f=(fault)");
}

static void test_a_byte_order_gives_the_number(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=item[1].name:be16 b=item[1].name:be32 c=+0(item[1].name):be64",
		"a=8080 b=529531138 c=2274318919923662848");
}

static void test_lines_without_operators_keep_their_meaning(void **state)
{
	assert_records(
		state, &find_item,
		"f find_item a=@items+4:b4@0/8 b=-0(item):s32 c=(item)+0(&item[2].parent)->id d=\\42",
		"a=4 b=2 c=2 d=0x2a");
}

static void test_both_sides_of_a_filter_are_computed(void **state)
{
	static const struct {
		const char *filter;
		bool holds;
	} cases[] = {
		{ "g + 7 == 0", true },
		{ "(g + 8) * 2 > h / 64 && !(h - 64)", true },
		{ "h*2 == b", true },
		{ "2 * 32 == h", true },
		{ "-g == 7", true },
		{ "h & 1 << 6", true },
		{ "h & (1 | MODE_WRITE)", false },
		{ "b & ~0x80", false },
		{ "(b & h * 2) == b", true },
		{ "(h & 0xff) > 63", true },
		{ "((h & 0xc0)) == 1 << 6", true },
		{ "(h & 3) + 1 == 1", true },
		{ "h & 64 & 1", false },
		{ "f | h ^ 64", false },
		{ "d:be16 == 8080 && d:be16 + 1 > 8080", true },
		{ "port / 1000 == 8", true },
		{ "(port) == 8080 && ((port)) > 8079", true },
		{ "h:u32/h:u16 == 1", true },
		{ "g == -(EPERM + 6)", true },
		{ "IS_ERR(g | 1)", true },
		{ "g / f == 0", false },
		{ "!(g / f == 0)", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *line = text_format("f integers port=d:be16 if %s", cases[i].filter);

		runner_load(compile_one(state, line));
		if (runner_fire(&integers) != cases[i].holds)
			fail_msg("%s should be %s", line, cases[i].holds ? "true" : "false");
	}
}

static enum diagnostic refuse_nested(void **state, const char *opening, size_t count,
				     const char *closing)
{
	char line[1024], *end = stpcpy(line, "f integers ");
	struct tapline_probes *probes;
	enum diagnostic diagnostic;

	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, opening);
	end = stpcpy(end, "h");
	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, closing);
	assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
	if (!tapline_probes_add(probes, line, NULL))
		assert_true(runner_accepts_plan(probes->items[0]));
	diagnostic = probes->diagnostic;
	tapline_probes_destroy(probes);
	return diagnostic;
}

static void test_a_value_that_the_module_could_not_compute_is_refused(void **state)
{
	assert_int_equal(refuse_nested(state, "g-(", TAPLINE_MAX_OPERANDS - 1, ")"), DIAG_NONE);
	assert_int_equal(refuse_nested(state, "g-(", TAPLINE_MAX_OPERANDS, ")"),
			 DIAG_TOO_MANY_OPERANDS);
	assert_int_equal(refuse_nested(state, "a*b*c+", 40, ""), DIAG_TOO_MANY_STEPS);
}

static void test_check_shows_how_a_value_is_computed(void **state)
{
	const struct tapline_probe *probe = compile_one(
		state, "f vfs_read (count-pos[0])/1000 +0(buf+count):be16 &file->f_error");

	assert_string_equal(probe->fields[0].location, "(rdx - +0(rcx)) / 1000");
	assert_string_equal(probe->fields[1].location, "be16(+0(rsi + rdx))");
	assert_string_equal(probe->fields[2].location, "rdi+4");
	assert_string_equal(probe->fields[2].type_name, "int *");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_random_expressions_agree_with_the_c_compiler),
		cmocka_unit_test(test_what_has_no_result_is_unreadable),
		cmocka_unit_test(test_constants_that_outgrow_an_int_make_a_long),
		cmocka_unit_test(test_a_final_type_is_that_of_the_whole_unless_operands_have_types),
		cmocka_unit_test(test_pointers_count_in_elements),
		cmocka_unit_test(test_casts_and_offsets_take_any_value),
		cmocka_unit_test(test_an_index_outside_its_array_is_unreadable),
		cmocka_unit_test(test_a_byte_order_gives_the_number),
		cmocka_unit_test(test_lines_without_operators_keep_their_meaning),
		cmocka_unit_test(test_both_sides_of_a_filter_are_computed),
		cmocka_unit_test(test_a_value_that_the_module_could_not_compute_is_refused),
		cmocka_unit_test(test_check_shows_how_a_value_is_computed),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
