// SPDX-License-Identifier: GPL-2.0
/* Events, and sites of the kinds that no BTF file gives: untyped, irregular and in modules. */
#include "lang_kernel.h"
#include "lang_runner.h"
#include "compile/compiler.h"
#include "util/cleanup.h"

struct record {
	int common_pid;
	int pid;
	char comm[8];
	short pair[2];
	uint32_t name;
	uint32_t relative;
	uint32_t numbers;
	uint32_t cpus;
	const void *item;
	char text[8];
	short data[3];
	uint64_t mask[128];
};

#define AT(member) offsetof(struct record, member)
#define FIELD(member, type, kind, unit, ...)                                                \
	{                                                                                   \
#member, type, EVENT_FIELD_##kind, AT(member), sizeof(record.member), unit, \
			__VA_ARGS__                                                         \
	}

static const struct item item = { .id = 42 };
static const struct record record = {
	.common_pid = 1,
	.pid = -2,
	.comm = "other",
	.pair = { -1, 2 },
	.name = 4 << 16 | AT(text),
	.relative = 3 << 16 | (AT(text) + 4 - AT(numbers)),
	.numbers = 6 << 16 | AT(data),
	.cpus = 1024 << 16 | AT(mask),
	.item = &item,
	.text = "abc\0de",
	.data = { 7, -8, 9 },
	.mask = { 1 },
};
static const struct event_field fields[] = {
	FIELD(common_pid, "int", SCALAR, 4, .is_signed = true, .is_common = true),
	FIELD(pid, "pid_t", SCALAR, 4, .is_signed = true),
	FIELD(comm, "char[8]", ARRAY, 1, .is_text = true),
	FIELD(pair, "short[2]", ARRAY, 2, .is_signed = true),
	FIELD(name, "__data_loc char[]", DATA_LOC, 1, .is_text = true),
	FIELD(relative, "__rel_loc char[]", REL_LOC, 1, .is_text = true),
	FIELD(numbers, "__data_loc short[]", DATA_LOC, 2, .is_signed = true),
	FIELD(cpus, "__data_loc cpumask_t", DATA_LOC, 8, .is_signed = false),
	FIELD(item, "void *", SCALAR, 8, .is_pointer = true),
};
static const struct event event = {
	.system = "sched",
	.name = "done",
	.id = 77,
	.place = { .module = "", .symbol = "done" },
	.fields = fields,
	.field_count = ARRAY_SIZE(fields),
};
static const struct scene scene = { .args = { 1, 2, 3 }, .results = { 4 }, .event = &record };

static struct tapline_probe_options options;
static struct tapline_probe *probe;
static char *message;

static int forget(void **state)
{
	probe_destroy(TAKE(probe));
	free(TAKE(message));
	return state ? lang_kernel_destroy(state) : 0;
}

static enum diagnostic compile(void **state, const struct site *site, const struct event *on,
			       const char *text)
{
	struct tapline_error *error = NULL;
	const struct origin origin = { .text = (char *)text };
	struct report report = { .origin = &origin, .error = &error };
	const struct site hooked = on ? site_of_event(on) : *site;
	AUTO(syntax_drop) struct syntax *syntax = NULL;
	struct compiler c;

	forget(NULL);
	assert_int_equal(syntax_parse_probe(&report, &syntax), 0);
	c = compiler_init(*state, &options, syntax, &error);
	c.site = &hooked;
	if (compile_probe(&c))
		message = error_text(error);
	probe = c.probe;
	tapline_error_destroy(error);
	return c.report.diagnostic;
}

static bool fire(void **state, const struct site *site, const struct event *on, const char *text)
{
	if (compile(state, site, on, text))
		fail_msg("%s", message);
	runner_load(probe);
	return runner_fire(&scene);
}

static void test_a_whole_event_has_all_of_its_own_fields(void **state)
{
	struct event shorter = event;

	shorter.field_count -= 2;
	assert_true(fire(state, NULL, &shorter, "sched:done"));
	assert_string_equal(
		runner_record(),
		"pid=-2 comm=\"other\" pair={-1,2} name=\"abc\" relative=\"de\" numbers={7,-8,9}");
	assert_string_equal(probe->name, "sched/done");
	assert_int_equal(probe->plan->event_id, 77);
	assert_int_equal(probe->plan->flags, TAPLINE_PLAN_SCHEDULER);
}

static void test_an_events_own_field_wins(void **state)
{
	assert_true(fire(state, NULL, &event, "e sched.done $pid $tid $comm if comm == 'other'"));
	assert_string_equal(runner_record(), "$pid=-2 $tid=101 $comm=\"other\"");
	assert_true(fire(state, NULL, &event, "e sched.done pid=$tid if pid == -2"));
}

static void test_event_fields_take_types_casts_and_offsets(void **state)
{
	assert_true(fire(
		state, NULL, &event,
		"e sched.done a=$name:string b=+1($name):string c=(item)item->id d=+0($item):u8 e=$pair[1] f=$pid:x16 g=$numbers:x8"));
	assert_string_equal(
		runner_record(),
		"a=\"abc\" b=\"bc\" c=42 d=42 e=2 f=0xfffe g={0x7,0x0,0xf8,0xff,0x9,0x0}");
	assert_true(fire(
		state, NULL, &event,
		"e sched.done a=+0($name):char b=+1($name):u8 c=+0($numbers):ip4 d=+0($name):string"));
	assert_string_equal(runner_record(), "a='a' b=98 c=4294443015 d=\"abc\"");
	assert_true(fire(state, NULL, &event, "sched:done if name ~ 'a*' && cpus == CPUS{0}"));
	assert_false(fire(state, NULL, &event, "sched:done if relative == 'd'"));
}

static void test_an_event_has_no_call_to_read(void **state)
{
	assert_int_equal(compile(state, NULL, &event, "e s.d $arg1"), DIAG_NOT_IN_EVENT);
	assert_int_equal(compile(state, NULL, &event, "e s.d $arg*"), DIAG_NOT_IN_EVENT);
	assert_int_equal(compile(state, NULL, &event, "e s.d $stack0"), DIAG_NOT_IN_EVENT);
	assert_int_equal(compile(state, NULL, &event, "e s.d $caller"), DIAG_NOT_IN_EVENT);
	assert_int_equal(compile(state, NULL, &event, "e s.d $numbers[9]"), DIAG_UNREADABLE);
	assert_int_equal(compile(state, NULL, &event, "e s.d $numbers:u8[9]"), DIAG_UNREADABLE);
	assert_int_equal(compile(state, NULL, &event, "e s.d $nme"), DIAG_NO_SUCH_EVENT_FIELD);
	assert_non_null(strstr(message, "did you mean \"name\""));
}

static void test_an_event_pins_its_module_and_cannot_wait(void **state)
{
	struct event in_module = event;

	in_module.place.module = "demo";
	assert_int_equal(compile(state, NULL, &in_module, "sched:done"), DIAG_NONE);
	assert_non_null(strstr(probe->warnings[0], "module demo cannot be unloaded"));
	options.wait = true;
	assert_int_equal(compile(state, NULL, &in_module, "sched:done"), DIAG_WAIT_FOR_EVENT);
	assert_int_equal(compile(state, NULL, &event, "sched:done"), DIAG_NONE);
	options.wait = false;
}

static void test_without_types_arguments_are_words(void **state)
{
	struct site site = { "x", "x", { .module = "demo", .symbol = "x" }, .no_prototype = "why" };

	assert_true(fire(state, &site, NULL, "f x $arg1 $arg3:u8 $retval"));
	assert_string_equal(runner_record(), "$arg1=0x1 $arg3=3 $retval=0x4");
	assert_int_equal(probe->plan->flags, 0);
	assert_true(fire(state, &site, NULL, "t x $arg1"));
	assert_string_equal(runner_record(), "$arg1=0x2");
	assert_int_equal(compile(state, &site, NULL, "f x $arg*"), DIAG_NO_PROTOTYPE);
	assert_int_equal(compile(state, &site, NULL, "f x count"), DIAG_NO_PROTOTYPE);
	assert_non_null(strstr(message, ": why\n"));

	site.irregular = "it is a copy";
	assert_int_equal(compile(state, &site, NULL, "f x $arg1"), DIAG_UNREADABLE);
	assert_int_equal(compile(state, &site, NULL, "f x $retval"), DIAG_UNREADABLE);
}

static void test_text_shows_a_modules_function_by_its_own_name(void **state)
{
	struct site site = { "ext4_sync",
			     "ext4_sync.isra.0",
			     { .module = "ext4", .symbol = "" },
			     .no_prototype = "why" };

	assert_int_equal(compile(state, &site, NULL, "f ext4:*%return"), DIAG_NONE);
	assert_string_equal(probe->name, "fprobes/ext4_ext4_sync__exit");
	assert_string_equal(probe_title(probe), "ext4_sync__exit");
	/* A recording keeps only the line. */
	free(TAKE(probe->title));
	syntax_drop(&probe->syntax);
	assert_int_equal(probe_make_title(probe), 0);
	assert_string_equal(probe->title, "fprobes/ext4_sync__exit");
	assert_int_equal(compile(state, &site, NULL, "f:mine ext4:ext4_sync"), DIAG_NONE);
	assert_string_equal(probe_title(probe), "mine");
	site.name = site.symbol = "mb_find";
	assert_int_equal(compile(state, &site, NULL, "p ext4:*"), DIAG_NONE);
	assert_string_equal(probe_title(probe), "p_ext4:mb_find_0");
}

static void test_a_copys_arguments_are_true_or_refused(void **state)
{
	struct argument arguments[] = {
		{ "lost", .location = { LOCATION_UNKNOWN, .reason = "it was split" } },
		{ "fixed", .location = { LOCATION_CONSTANT, .constant = 7 } },
		{ "moved", .location = { LOCATION_WORDS, 0, 1 } },
		{ "copied", .location = { LOCATION_REFERENCE, 1, 1 } },
	};
	struct prototype prototype = { "void x()", arguments, 4, .is_variadic = false };
	struct site site = { "x", "x.isra.0", { .module = "", .symbol = "" },
			     0,	  &prototype, .irregular = "it is a copy" };
	struct member id;

	assert_int_equal(target_find_struct(*state, NULL, "item", &arguments[3].type, NULL), 0);
	assert_true(type_find_member(arguments[3].type, "id", &id));
	arguments[0].type = arguments[1].type = arguments[2].type = id.type;
	assert_true(fire(state, &site, NULL, "f x fixed $arg3 copied.id"));
	assert_string_equal(runner_record(), "fixed=7 $arg3=1 copied.id=(fault)");
	assert_int_equal(compile(state, &site, NULL, "f x%return copied.id"), DIAG_UNREADABLE);
	assert_int_equal(compile(state, &site, NULL, "f x $arg*"), DIAG_UNREADABLE);
	assert_non_null(strstr(message, "cannot read lost: it was split"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_whole_event_has_all_of_its_own_fields),
		cmocka_unit_test(test_an_events_own_field_wins),
		cmocka_unit_test(test_event_fields_take_types_casts_and_offsets),
		cmocka_unit_test(test_an_event_has_no_call_to_read),
		cmocka_unit_test(test_an_event_pins_its_module_and_cannot_wait),
		cmocka_unit_test(test_without_types_arguments_are_words),
		cmocka_unit_test(test_text_shows_a_modules_function_by_its_own_name),
		cmocka_unit_test(test_a_copys_arguments_are_true_or_refused),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, forget);
}
