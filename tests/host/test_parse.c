// SPDX-License-Identifier: GPL-2.0
/* The parser on its own, with no kernel to ask. */
#include "compile/kinds/kind.h"
#include "kernel/find/events.h"
#include "lang/span.h"
#include "lang/syntax.h"
#include "lang_kernel.h"
#include "util/cleanup.h"

struct refusal {
	const char *line;
	const char *carets;
	enum diagnostic diagnostic;
};

/* clang-format off */
static const struct refusal refusals[] = {
	{ "",
	  "|", DIAG_EMPTY_PROBE },
	{ "vfs_read count",
	  "^^^^^^^^", DIAG_UNKNOWN_KIND },
	{ "x vfs_read",
	  "^", DIAG_UNKNOWN_KIND },
	{ "s:synthetic/latency u64 lat",
	  "^^^^^^^^^^^^^^^^^^^", DIAG_OTHER_EVENT_KIND },
	{ "u:user_events/test u32 n",
	  "^^^^^^^^^^^^^^^^^^", DIAG_OTHER_EVENT_KIND },
	{ "-:fprobes/gone",
	  "^^^^^^^^^^^^^^", DIAG_OTHER_EVENT_KIND },
	{ "f:uprobes/read /bin/sh:0x4245c0",
	  "               ^^^^^^^^^^^^^^^^", DIAG_PATH_NEEDS_UPROBE },
	{ "p /bin/sh",
	  "  ^^^^^^^", DIAG_EXPECTED_PATH },
	{ "p /bin/sh:0x10(8",
	  "              ^^", DIAG_BAD_SEMAPHORE },
	{ "p /bin/sh:a.c:30",
	  "          ^^^^^^", DIAG_LINE_OF_PROGRAM },
	{ "profile 0",
	  "        ^", DIAG_BAD_HZ },
	{ "f1x vfs_read%return",
	  " ^^", DIAG_BAD_MAX_ACTIVE },
	{ "r100000 vfs_read",
	  " ^^^^^^", DIAG_MAX_ACTIVE_TOO_BIG },
	{ "f100 vfs_read",
	  " ^^^", DIAG_MAX_ACTIVE_NOT_AT_EXIT },
	{ "t100 kfree",
	  " ^^^", DIAG_MAX_ACTIVE_NOT_AT_EXIT },
	{ "f:/bar vfs_read",
	  "  |", DIAG_EXPECTED_GROUP_NAME },
	{ "f:foo.1/bar vfs_read",
	  "  ^^^^^", DIAG_BAD_GROUP_NAME },
	{ "f:gggggggggggggggggggggggggggggggggggggggggggggggggggggggggggggggg/ kfree",
	  "  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^", DIAG_GROUP_NAME_TOO_LONG },
	{ "f: vfs_read",
	  "  |", DIAG_EXPECTED_EVENT_NAME },
	{ "f:foo/bar.1 vfs_read",
	  "      ^^^^^", DIAG_BAD_EVENT_NAME },
	{ "f:1st vfs_read",
	  "  ^^^", DIAG_BAD_EVENT_NAME },
	{ "f:eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee kfree",
	  "  ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^", DIAG_EVENT_NAME_TOO_LONG },
	{ "f",
	  " |", DIAG_EXPECTED_TARGET },
	{ "f demo: n",
	  "       |", DIAG_EXPECTED_TARGET },
	{ "sched:",
	  "      |", DIAG_EXPECTED_TARGET },
	{ "t kmem/kfree",
	  "      ^", DIAG_BAD_TARGET },
	{ "f vfs_read()",
	  "          ^", DIAG_BAD_TARGET },
	{ "e sched_switch",
	  "  ^^^^^^^^^^^^", DIAG_EXPECTED_SYSTEM },
	{ "f vfs_read%hoge",
	  "          ^^^^^", DIAG_BAD_SUFFIX },
	{ "t kfree%return",
	  "       ^^^^^^^", DIAG_TRACEPOINT_RETURN },
	{ "f vfs_read+4",
	  "          ^^", DIAG_OFFSET_NEEDS_KPROBE },
	{ "f 0xffffffff81000000",
	  "  ^^^^^^^^^^^^^^^^^^", DIAG_ADDRESS_NEEDS_KPROBE },
	{ "p vfs_read-1",
	  "          ^^", DIAG_BAD_OFFSET },
	{ "p vfs_read+4x",
	  "          ^^^", DIAG_BAD_OFFSET },
	{ "r vfs_read+10",
	  "          ^^^", DIAG_RETURN_AT_OFFSET },
	{ "sched:sched_switch prev_pid",
	  "                   ^^^^^^^^", DIAG_FIELDS_ON_WHOLE_EVENT },
	{ "f vfs_read =count",
	  "           |", DIAG_EXPECTED_FIELD_NAME },
	{ "f vfs_read 0arg=count",
	  "           ^^^^", DIAG_BAD_FIELD_NAME },
	{ "f vfs_read a->b=count",
	  "           ^^^^", DIAG_BAD_FIELD_NAME },
	{ "f kfree nnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnnn=a",
	  "        ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^", DIAG_FIELD_NAME_TOO_LONG },
	{ "f vfs_read all=$arg*",
	  "               ^^^^^", DIAG_ALL_ARGUMENTS_NOT_ALONE },
	{ "f vfs_read $$args:u8",
	  "           ^^^^^^", DIAG_ALL_ARGUMENTS_NOT_ALONE },
	{ "f vfs_read +0($arg*)",
	  "              ^^^^^", DIAG_ALL_ARGUMENTS_NOT_ALONE },
	{ "f vfs_read name=",
	  "                |", DIAG_EXPECTED_VALUE },
	{ "f vfs_read +0()",
	  "              |", DIAG_EXPECTED_VALUE },
	{ "f vfs_read if < 0",
	  "              |", DIAG_EXPECTED_VALUE },
	{ "f vfs_read if count > 1 &&",
	  "                          |", DIAG_EXPECTED_VALUE },
	{ "f vfs_read $",
	  "            |", DIAG_EXPECTED_NAME },
	{ "f vfs_read file->",
	  "                 |", DIAG_EXPECTED_MEMBER },
	{ "f vfs_read +10",
	  "           ^^^", DIAG_EXPECTED_OPEN },
	{ "f vfs_read +0($stack",
	  "                    |", DIAG_EXPECTED_CLOSE },
	{ "f vfs_read +0($stack):u8[10",
	  "                           |", DIAG_EXPECTED_CLOSE },
	{ "f vfs_read if (count > 1",
	  "                        |", DIAG_EXPECTED_CLOSE },
	{ "f vfs_read if cpu & CPUS{1",
	  "                          |", DIAG_EXPECTED_CLOSE },
	{ "f vfs_read +($stack)",
	  "            |", DIAG_EXPECTED_NUMBER },
	{ "f vfs_read +1a($stack)",
	  "            ^^", DIAG_BAD_NUMBER },
	{ "f vfs_read @0xfg",
	  "            ^^^^", DIAG_BAD_NUMBER },
	{ "f vfs_read if count > 09",
	  "                      ^^", DIAG_BAD_NUMBER },
	{ "f vfs_read if count > 1.5",
	  "                      ^^^", DIAG_BAD_NUMBER },
	{ "f vfs_read if count > 1.5ns",
	  "                      ^^^^^", DIAG_BAD_NUMBER },
	{ "f vfs_read if count > 18446744073709551616",
	  "                      ^^^^^^^^^^^^^^^^^^^^", DIAG_NUMBER_TOO_BIG },
	{ "f vfs_read if count > -9223372036854775809",
	  "                      ^^^^^^^^^^^^^^^^^^^^", DIAG_NUMBER_TOO_BIG },
	{ "f vfs_read if count > 99999999999s",
	  "                      ^^^^^^^^^^^^", DIAG_NUMBER_TOO_BIG },
	{ "f vfs_read 42",
	  "           ^^", DIAG_BARE_NUMBER },
	{ "f vfs_read \\\"abc",
	  "                |", DIAG_UNCLOSED_STRING },
	{ "f vfs_read if comm == 'abc",
	  "                      ^^^^", DIAG_UNCLOSED_STRING },
	{ "f vfs_read @+10",
	  "           ^", DIAG_FILE_OFFSET },
	{ "f kfree (struct file *)object->f_mode",
	  "         ^^^^^^", DIAG_BAD_CAST },
	{ "f kfree (item,parent->node)object->id",
	  "                    ^^", DIAG_ARROW_IN_CAST },
	{ "f kfree (item)object",
	  "                    |", DIAG_CAST_NEEDS_MEMBER },
	{ "f vfs_read file- count",
	  "               ^", DIAG_BAD_HYPHEN },
	{ "f vfs_read file, count",
	  "               ^", DIAG_COMMA_BETWEEN_FIELDS },
	{ "f vfs_read count > 1",
	  "                 ^", DIAG_FORGOTTEN_IF },
	{ "f vfs_read count==1",
	  "                ^^", DIAG_FORGOTTEN_IF },
	{ "f vfs_read count>=1",
	  "                ^^^", DIAG_FORGOTTEN_IF },
	{ "f vfs_read +0(buf):u8[2]x",
	  "                        ^", DIAG_TRAILING_TEXT },
	{ "f vfs_read count:u128",
	  "                 ^^^^", DIAG_UNKNOWN_TYPE },
	{ "f vfs_read count:bool",
	  "                 ^^^^", DIAG_UNKNOWN_TYPE },
	{ "f vfs_read count:b8@8/8",
	  "                 ^^^^^^", DIAG_BAD_BITFIELD },
	{ "f vfs_read count:b0@0/8",
	  "                 ^^^^^^", DIAG_BAD_BITFIELD },
	{ "f vfs_read count:b1@0/24",
	  "                 ^^^^^^^", DIAG_BAD_BITFIELD },
	{ "f vfs_read +0(buf):u8[0]",
	  "                      ^", DIAG_BAD_ARRAY_LENGTH },
	{ "f vfs_read +0(buf):string[65]",
	  "                          ^^", DIAG_ARRAY_TOO_LONG },
	{ "f vfs_read +0(buf):symstr[2]",
	  "                   ^^^^^^", DIAG_BAD_ARRAY_TYPE },
	{ "f vfs_read if",
	  "             |", DIAG_EXPECTED_FILTER },
	{ "f vfs_read if count > 1 and count < 9",
	  "                        ^^^", DIAG_EXPECTED_OPERATOR },
	{ "f vfs_read if count = 1",
	  "                    ^", DIAG_SINGLE_EQUALS },
	{ "f vfs_read if count > 1)",
	  "                       ^", DIAG_UNOPENED_PARENTHESIS },
	{ "f vfs_read if count & 3 > 1",
	  "                    ^", DIAG_LOOSE_OPERATOR },
	{ "f vfs_read if count | 3 == 1",
	  "                    ^", DIAG_LOOSE_OPERATOR },
	{ "f vfs_read if count == 1 ^ 2",
	  "                         ^", DIAG_LOOSE_OPERATOR },
	{ "f vfs_read if (count > 1) + 1",
	  "              ^^^^^^^^^^^", DIAG_CONDITION_AS_VALUE },
	{ "f vfs_read count * 2",
	  "                 ^", DIAG_BLANKS_IN_FIELD },
	{ "f vfs_read count* 2",
	  "                ^", DIAG_EXPECTED_OPERAND },
	{ "f vfs_read (count + 1",
	  "                     |", DIAG_EXPECTED_CLOSE },
	{ "f kfree (file *)object->f_mode",
	  "              ^", DIAG_BAD_CAST },
	{ "f vfs_read +0(buf):be16[2]",
	  "                   ^^^^", DIAG_BAD_ARRAY_TYPE },
	{ "f vfs_read if cpu & CPUS{3-1}",
	  "                         ^^^", DIAG_BAD_CPU_LIST },
	{ "f vfs_read if cpu & CPUS{}",
	  "                         |", DIAG_BAD_CPU_LIST },
	{ "f vfs_read if cpu & CPUS{99999}",
	  "                         ^^^^^", DIAG_BAD_CPU_LIST },
	{ "f vfs_read if comm == \u201ccat\u201d",
	  "                      ^^^", DIAG_LOOKALIKE },
	{ "f vfs_read if comm == \"cat\u201d",
	  "                          ^^^", DIAG_LOOKALIKE },
	{ "f\u00a0vfs_read",
	  " ^^", DIAG_LOOKALIKE },
	{ "f vfs_read file\u2013>f_mode",
	  "               ^^^", DIAG_LOOKALIKE },
	{ "f vfs_read z\u00e4hler",
	  "            ^^", DIAG_BAD_CHARACTER },
};
/* clang-format on */

static struct origin origin;
static struct syntax *syntax;
static struct tapline_error *error;

static int forget(void **state)
{
	(void)state;
	syntax_drop(&syntax);
	tapline_error_destroy(TAKE(error));
	free(TAKE(origin.text));
	return 0;
}

static enum diagnostic parse(const char *line)
{
	struct report report = { .origin = &origin, .error = &error };
	int err;

	forget(NULL);
	origin.text = strdup(line);
	err = syntax_parse_probe(&report, &syntax);
	assert_int_equal(err, report.diagnostic ? -EINVAL : 0);
	return report.diagnostic;
}

static void assert_span(struct text_span span, const char *text)
{
	AUTO_FREE char *found = span_copy(origin.text, span);

	assert_string_equal(found, text);
}

static void test_bad_syntax_is_refused_at_its_cause(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		enum diagnostic found = parse(refusals[i].line);

		if (found != refusals[i].diagnostic)
			fail_msg("%s: %s", refusals[i].line, diagnostic_name(found));
		assert_carets(refusals[i].line, error, refusals[i].carets);
	}
}

static void test_the_tree_keeps_every_span(void **state)
{
	const struct expr *cast;

	(void)state;
	assert_int_equal(parse(" r16:g/e mod:sym+0 n=(s,a.b)(+u8(%di))->m:b2@3/8[4] if !(x>1) # c"),
			 DIAG_NONE);
	assert_span(syntax->span, "r16:g/e mod:sym+0 n=(s,a.b)(+u8(%di))->m:b2@3/8[4] if !(x>1)");
	assert_span(syntax->max_active_span, "16");
	assert_span(syntax->group, "g");
	assert_span(syntax->event, "e");
	assert_span(syntax->scope, "mod");
	assert_span(syntax->symbol, "sym");
	assert_span(syntax->fetches->name, "n");
	assert_span(syntax->fetches->expr->name, "m");
	assert_span(syntax->fetches->type.span, "b2@3/8[4]");
	assert_span(syntax->fetches->type.count_span, "4");
	cast = syntax->fetches->expr->inner;
	assert_span(cast->span, "(s,a.b)(+u8(%di))");
	assert_span(cast->qualifier, "a.b");
	assert_span(cast->inner->number_span, "8");
	assert_span(cast->inner->inner->span, "%di");
	assert_true(cast->inner->is_user);
	assert_span(syntax->filter_span, "!(x>1)");
	assert_span(syntax->filter->comparison_span, ">");
	assert_true(syntax->filter->negated);
}

static void test_a_term_may_end_with_its_side(void **state)
{
	static const struct {
		const char *text;
		enum side side;
	} terms[] = {
		{ "n=a:u64", SIDE_START }, { "@sym", SIDE_END },     { "@end", SIDE_EITHER },
		{ "\\\"a,b\"", SIDE_END }, { "b:b2@3/8", SIDE_END }, { "(s,m)c->d", SIDE_START },
	};
	struct report report = { .origin = &origin, .error = &error };

	forget(state);
	origin.text =
		strdup("n=a:u64@start,@sym@end, @end,\\\"a,b\"@end,b:b2@3/8 @end ,(s,m)c->d@start");
	assert_int_equal(syntax_parse_terms(&report, "by", &syntax), 0);
	assert_int_equal(syntax->fetch_count, ARRAY_SIZE(terms));
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		assert_span(syntax->fetches[i].span, terms[i].text);
		assert_int_equal(syntax->fetches[i].side, terms[i].side);
	}
}

static void test_a_match_has_a_fetch_for_each_side(void **state)
{
	static const char *const fetches[] = { "p->pid", "next:u8", "cpu", "cpu" };
	struct report report = { .origin = &origin, .error = &error };

	forget(state);
	origin.text = strdup("p->pid = next:u8,cpu");
	assert_int_equal(syntax_parse_matches(&report, &syntax), 0);
	assert_int_equal(syntax->fetch_count, ARRAY_SIZE(fetches));
	for (size_t i = 0; i < ARRAY_SIZE(fetches); i++)
		assert_span(syntax->fetches[i].span, fetches[i]);
}

static void test_default_names_are_the_kernels(void **state)
{
	static const char *const cases[][3] = {
		{ "f kfree", "kfree", "fprobes/kfree__entry" },
		{ "f kfree%return", "kfree", "fprobes/kfree__exit" },
		{ "f vfs_read +0($retval)", "vfs_read", "fprobes/vfs_read__exit" },
		{ "f demo:poll", "poll", "fprobes/demo_poll__entry" },
		{ "f a.isra.0", "a.isra.0", "fprobes/a_isra_0__entry" },
		{ "f:mine/ kfree", "kfree", "mine/kfree__entry" },
		{ "f:my-group.name kfree", "kfree", "my-group/name" },
		{ "t:name kfree", "kfree", "tracepoints/name" },
		{ "t 9p_client_req", "9p_client_req", "tracepoints/_9p_client_req" },
		{ "p kfree+0x10", "kfree", "kprobes/p_kfree_16" },
		{ "p demo:poll%return", "poll", "kprobes/r_demo_poll_0" },
		{ "r kfree", "kfree", "kprobes/r_kfree_0" },
		{ "p 0xffffffff81000000", "", "kprobes/p_0xffffffff81000000" },
		{ "e sys/ev", "ev", "eprobes/ev" },
		{ "sys:e*", "ev", "sys/ev" },
		{ "syscall open*", "openat", "syscall/openat" },
		{ "syscall read%return", "read", "syscall/read__exit" },
		{ "syscall read $retval", "read", "syscall/read__exit" },
		{ "syscall:mine/ read", "read", "mine/read" },
		{ "f x", "a_name_that_is_so_long_that_the_kernel_cuts_its_suffix_short",
		  "fprobes/a_name_that_is_so_long_that_the_kernel_cuts_its_suffix_short__e" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct site site = { cases[i][1],
					   .event = &(struct event){ .system = "sys" } };
		AUTO_FREE char *name = NULL;

		assert_int_equal(parse(cases[i][0]), DIAG_NONE);
		name = kind_name_probe(syntax, &site);
		assert_string_equal(name, cases[i][2]);
	}
}

static void test_systems_that_look_like_kinds_are_systems(void **state)
{
	static const char *const lines[] = { "f2fs:f2fs_*",	   "r8152:tx if len > 1",
					     "e1000e:x",	   "tcp:tcp_probe",
					     "r8152:tx if(len>1)", "syscall:x if a" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		assert_int_equal(parse(lines[i]), DIAG_NONE);
		assert_int_equal(syntax->kind, PROBE_WHOLE_EVENT);
	}
	assert_int_equal(parse("r815:tx vfs_read"), DIAG_NONE);
	assert_int_equal(syntax->max_active, 815);
}

static void test_numbers_and_times_have_their_worth(void **state)
{
	static const struct {
		const char *line;
		int64_t number;
	} cases[] = {
		{ "t x if a == 010", 8 },	{ "t x if a == 0X1f", 31 },
		{ "t x if a==-0x10", -16 },	{ "t x if a == 200us", 200000 },
		{ "t x if a == 3ms", 3000000 }, { "t x if a == 1.25s", 1250000000 },
		{ "t x if a == 010ns", 10 },	{ "t x if a == -9223372036854775808", INT64_MIN },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(parse(cases[i].line), DIAG_NONE);
		assert_true(syntax->filter->right.expr->number == cases[i].number);
	}
}

static void test_quotes_protect_what_they_hold(void **state)
{
	(void)state;
	assert_int_equal(parse("f x \\\"a=b #c\":string if y == '\u201c\" #' # \u201c"), DIAG_NONE);
	assert_span(syntax->fetches->expr->name, "a=b #c");
	assert_span(syntax->filter->right.expr->name, "\u201c\" #");
}

static enum diagnostic parse_repeated(const char *head, const char *opening, size_t count,
				      const char *middle, const char *closing)
{
	AUTO_FREE char *line = malloc(64 + count * (strlen(opening) + strlen(closing)));
	char *end = stpcpy(line, head);

	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, opening);
	end = stpcpy(end, middle);
	for (size_t i = 0; i < count; i++)
		end = stpcpy(end, closing);
	return parse(line);
}

static void test_limits_are_reached_but_not_passed(void **state)
{
	(void)state;
	assert_int_equal(parse_repeated("f x ", "+0(", LIMIT_DEPTH, "a", ")"), DIAG_NONE);
	assert_int_equal(parse_repeated("f x ", "+0(", LIMIT_DEPTH + 1, "a", ")"), DIAG_TOO_DEEP);
	assert_int_equal(parse_repeated("f x ", "(s)(", 16000, "", ""), DIAG_TOO_DEEP);
	assert_int_equal(parse_repeated("f x a", "->a", LIMIT_DEPTH, "", ""), DIAG_NONE);
	assert_int_equal(parse_repeated("f x a", "->a", 20000, "", ""), DIAG_TOO_DEEP);
	assert_int_equal(parse_repeated("f x a", "+a", 20000, "", ""), DIAG_TOO_DEEP);
	assert_int_equal(parse_repeated("f x ", "~", 60000, "a", ""), DIAG_TOO_DEEP);
	assert_int_equal(parse_repeated("f x ", "a[", 30000, "", ""), DIAG_TOO_DEEP);
	assert_int_equal(parse_repeated("f x if ", "(", LIMIT_DEPTH, "a>1", ")"), DIAG_NONE);
	assert_int_equal(parse_repeated("f x if ", "(", 60000, "", ""), DIAG_TOO_DEEP);
	assert_int_equal(parse_repeated("f x if ", "!", 60000, "a", ""), DIAG_NONE);
	assert_int_equal(parse_repeated("f x if a", "||a", 255, "", ""), DIAG_NONE);
	assert_int_equal(parse_repeated("f x if a", "||a", 256, "", ""), DIAG_TOO_MANY_TESTS);
	assert_int_equal(parse_repeated("f x", " a", 192, "", ""), DIAG_NONE);
	assert_int_equal(parse_repeated("f x", " a", 193, "", ""), DIAG_TOO_MANY_FIELDS);
	assert_int_equal(parse_repeated("f ", "x", LIMIT_SYMBOL + 1, "", ""), DIAG_SYMBOL_TOO_LONG);
	assert_int_equal(parse_repeated("f x", " ", LIMIT_LINE - 3, "", ""), DIAG_NONE);
	assert_int_equal(parse_repeated("f x", " ", LIMIT_LINE - 2, "", ""), DIAG_LINE_TOO_LONG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_bad_syntax_is_refused_at_its_cause),
		cmocka_unit_test(test_the_tree_keeps_every_span),
		cmocka_unit_test(test_a_term_may_end_with_its_side),
		cmocka_unit_test(test_a_match_has_a_fetch_for_each_side),
		cmocka_unit_test(test_default_names_are_the_kernels),
		cmocka_unit_test(test_systems_that_look_like_kinds_are_systems),
		cmocka_unit_test(test_numbers_and_times_have_their_worth),
		cmocka_unit_test(test_quotes_protect_what_they_hold),
		cmocka_unit_test(test_limits_are_reached_but_not_passed),
	};

	return cmocka_run_group_tests(tests, NULL, forget);
}
