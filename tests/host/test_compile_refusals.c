// SPDX-License-Identifier: GPL-2.0
/* Probes that parse, but do not fit the kernel. */
#include "lang_kernel.h"
#include "util/cleanup.h"

struct refusal {
	const char *line;
	const char *carets;
	enum diagnostic diagnostic;
};

/* clang-format off */
static const struct refusal refusals[] = {
	{ "f vfs_raed%return",
	  "  ^^^^^^^^", DIAG_NO_SUCH_TARGET },
	{ "t sched_swich",
	  "  ^^^^^^^^^^^", DIAG_NO_SUCH_TARGET },
	{ "f vfs_read cuont",
	  "           ^^^^^", DIAG_NO_SUCH_ARGUMENT },
	{ "f vfs_read pid",
	  "           ^^^", DIAG_NO_SUCH_ARGUMENT },
	{ "f vfs_read if cuont > 1",
	  "              ^^^^^", DIAG_NO_SUCH_ARGUMENT },
	{ "t item_done __data",
	  "            ^^^^^^", DIAG_NO_SUCH_ARGUMENT },
	{ "f vfs_* nothing",
	  "        ^^^^^^^", DIAG_NO_SUCH_ARGUMENT },
	{ "t item_done name",
	  "            ^^^^", DIAG_FIELD_OF_EVENT },
	{ "t item_done $id",
	  "            ^^^", DIAG_FIELD_OF_EVENT },
	{ "f vfs_read $count",
	  "           ^^^^^^", DIAG_NO_SUCH_VARIABLE },
	{ "f vfs_read $arg1x",
	  "           ^^^^^^", DIAG_NO_SUCH_VARIABLE },
	{ "f find_item if colour == GREN",
	  "                         ^^^^", DIAG_NO_SUCH_CONSTANT },
	{ "f vfs_read if $retval == -ENOEN",
	  "                          ^^^^^", DIAG_NO_SUCH_CONSTANT },
	{ "f vfs_read $euid",
	  "           ^^^^^", DIAG_FOREIGN_VARIABLE },
	{ "kprobe:vfs_read",
	  "^^^^^^^^^^^^^^^", DIAG_FOREIGN_SPELLING },
	{ "r by_value if IS_ERR($retval)",
	  "                     ^^^^^^^", DIAG_NEVER_AN_ERROR },
	{ "f integers if d == htons(65536)",
	  "                         ^^^^^", DIAG_TOO_BIG_TO_SWAP },
	{ "f kfree @thing.member",
	  "         ^^^^^", DIAG_UNTYPED_VARIABLE },
	{ "p vfs_read %none",
	  "           ^^^^^", DIAG_NO_SUCH_REGISTER },
	{ "f kfree (itme)object->id",
	  "         ^^^^", DIAG_NO_SUCH_STRUCT },
	{ "f kfree @nowhere:thing:u8",
	  "                 ^^^^^", DIAG_NO_SUCH_SYMBOL },
	{ "f vfs_read file->f_mod",
	  "                 ^^^^^", DIAG_NO_SUCH_MEMBER },
	{ "f kfree (item,node.nxt)object->id",
	  "                   ^^^", DIAG_NO_SUCH_MEMBER },
	{ "f vfs_read $arg0",
	  "           ^^^^^", DIAG_BAD_ARGUMENT_NUMBER },
	{ "f print $arg99999999999999999999",
	  "        ^^^^^^^^^^^^^^^^^^^^^^^^", DIAG_BAD_ARGUMENT_NUMBER },
	{ "f vfs_read $arg5",
	  "           ^^^^^", DIAG_TOO_FEW_ARGUMENTS },
	{ "t item_done +0($arg3)",
	  "               ^^^^^", DIAG_TOO_FEW_ARGUMENTS },
	{ "f vfs_read $stack10000",
	  "           ^^^^^^^^^^^", DIAG_BAD_STACK_NUMBER },
	{ "p vfs_read+8 count",
	  "             ^^^^^", DIAG_NOT_AT_ENTRY },
	{ "p vfs_read+8 $arg1",
	  "             ^^^^^", DIAG_NOT_AT_ENTRY },
	{ "p vfs_read+8 $arg*",
	  "             ^^^^^", DIAG_NOT_AT_ENTRY },
	{ "p vfs_read+8 $caller",
	  "             ^^^^^^^", DIAG_NOT_AT_ENTRY },
	{ "p vfs_read $retval",
	  "           ^^^^^^^", DIAG_NOT_AT_EXIT },
	{ "t item_done $retval",
	  "            ^^^^^^^", DIAG_NOT_AT_EXIT },
	{ "f vfs_read if duration > 1ms",
	  "              ^^^^^^^^", DIAG_NOT_AT_EXIT },
	{ "f vfs_read %ax",
	  "           ^^^", DIAG_REGISTER_NEEDS_KPROBE },
	{ "f kfree%return $retval",
	  "               ^^^^^^^", DIAG_NO_RETURN_VALUE },
	{ "f vfs_read count count:x64",
	  "                 ^^^^^", DIAG_DUPLICATE_FIELD },
	{ "f vfs_read a=buf a=count",
	  "                 ^", DIAG_DUPLICATE_FIELD },
	{ "f vfs_read count $arg*",
	  "                 ^^^^^", DIAG_DUPLICATE_FIELD },
	{ "f vfs_read count->x",
	  "           ^^^^^", DIAG_NOT_A_POINTER },
	{ "f vfs_read pos->x",
	  "           ^^^", DIAG_NOT_A_POINTER },
	{ "f kfree object->id",
	  "        ^^^^^^", DIAG_UNTYPED_POINTER },
	{ "f kfree +8(object)->id",
	  "        ^^^^^^^^^^", DIAG_UNTYPED_POINTER },
	{ "f vfs_read file.f_mode",
	  "               ^", DIAG_NEEDS_ARROW },
	{ "f vfs_read file->f_path->dentry",
	  "                       ^^", DIAG_NEEDS_DOT },
	{ "f vfs_read count.x",
	  "           ^^^^^", DIAG_NOT_A_STRUCT },
	{ "f vfs_read count[0]",
	  "           ^^^^^", DIAG_NOT_AN_ARRAY },
	{ "f find_item item->scores[3]",
	  "                         ^", DIAG_INDEX_OUT_OF_RANGE },
	{ "f find_item item->scores[-1]",
	  "                         ^^", DIAG_INDEX_OUT_OF_RANGE },
	{ "f vfs_read +0($comm)",
	  "              ^^^^^", DIAG_NOT_AN_ADDRESS },
	{ "f by_value +0(handle)",
	  "              ^^^^^^", DIAG_NOT_AN_ADDRESS },
	{ "f kfree (item,delta)object->id",
	  "              ^^^^^", DIAG_CAST_TO_BITFIELD },
	{ "f vfs_read file:string",
	  "           ^^^^", DIAG_NOT_TEXT },
	{ "f find_item item->id:string",
	  "            ^^^^^^^^", DIAG_NOT_TEXT },
	{ "f vfs_open dentry:%pD",
	  "           ^^^^^^", DIAG_WRONG_POINTER },
	{ "f vfs_read $comm:u64",
	  "           ^^^^^", DIAG_ONLY_TEXT },
	{ "f vfs_read $comm:string[1]",
	  "           ^^^^^", DIAG_ONLY_TEXT },
	{ "f vfs_read buf:x8[4]",
	  "           ^^^", DIAG_ARRAY_NOT_IN_MEMORY },
	{ "f vfs_read $stack1:x8[8]",
	  "           ^^^^^^^", DIAG_ARRAY_NOT_IN_MEMORY },
	{ "f by_value pair:u64",
	  "           ^^^^", DIAG_UNREADABLE },
	{ "f by_value if handle == 1",
	  "              ^^^^^^", DIAG_NOT_ONE_VALUE },
	{ "f find_item if item->scores == 1",
	  "               ^^^^^^^^^^^^", DIAG_NOT_ONE_VALUE },
	{ "f kfree +0(object):u64[512] +8(object):u64[512]",
	  "                            ^^^^^^^^^^", DIAG_RECORD_TOO_BIG },
	{ "f vfs_read if 1 == 2",
	  "              ^^^^^^", DIAG_TWO_CONSTANTS },
	{ "f vfs_read if count == -1",
	  "                       ^^", DIAG_CONSTANT_OUT_OF_RANGE },
	{ "f integers if b == 256",
	  "                   ^^^", DIAG_CONSTANT_OUT_OF_RANGE },
	{ "f integers if e < 0x80000000",
	  "                  ^^^^^^^^^^", DIAG_CONSTANT_OUT_OF_RANGE },
	{ "f integers if f & 0x100000000",
	  "                  ^^^^^^^^^^^", DIAG_CONSTANT_OUT_OF_RANGE },
	{ "f find_item if item->delta == 4",
	  "                              ^", DIAG_CONSTANT_OUT_OF_RANGE },
	{ "f vfs_read if comm == 1",
	  "              ^^^^", DIAG_TEXT_AGAINST_NUMBER },
	{ "f vfs_read if comm == bash",
	  "                      ^^^^", DIAG_TEXT_AGAINST_NUMBER },
	{ "f vfs_read if count == \"many\"",
	  "              ^^^^^", DIAG_NUMBER_AGAINST_TEXT },
	{ "f vfs_read if comm < \"m\"",
	  "                   ^", DIAG_BAD_OPERATOR },
	{ "f vfs_read if count ~ 1",
	  "                    ^", DIAG_BAD_OPERATOR },
	{ "f vfs_read if cpu < CPUS{1}",
	  "                  ^", DIAG_BAD_OPERATOR },
	{ "f integers if (a & 1) == 'x'",
	  "                         ^^^", DIAG_MASK_NOT_CONSTANT },
	{ "f vfs_read 1+cuont",
	  "             ^^^^^", DIAG_NO_SUCH_ARGUMENT },
	{ "f find_item colour-GREN",
	  "                   ^^^^", DIAG_NO_SUCH_CONSTANT },
	{ "f vfs_read $comm+1",
	  "           ^^^^^", DIAG_NOT_AN_OPERAND },
	{ "f vfs_read buf:string+1",
	  "           ^^^", DIAG_NOT_AN_OPERAND },
	{ "f vfs_read file->f_path*2",
	  "           ^^^^^^^^^^^^", DIAG_NOT_AN_OPERAND },
	{ "f vfs_read &count",
	  "            ^^^^^", DIAG_NO_ADDRESS },
	{ "f find_item &item->delta",
	  "             ^^^^^^^^^^^", DIAG_NO_ADDRESS },
	{ "f vfs_read buf-pos",
	  "              ^", DIAG_UNLIKE_POINTERS },
	{ "f vfs_read buf+buf",
	  "               ^^^", DIAG_POINTER_NOT_A_COUNT },
	{ "f vfs_read buf[pos]",
	  "               ^^^", DIAG_POINTER_NOT_A_COUNT },
	{ "f find_item item->scores[1+2]",
	  "                         ^^^", DIAG_INDEX_OUT_OF_RANGE },
	{ "f vfs_read if count == 1/0",
	  "                       ^^^", DIAG_UNREADABLE },
	{ "f integers if (a & 6) == 1",
	  "                         ^", DIAG_BITS_OUTSIDE_MASK },
	{ "f vfs_read if caller.function == 0x10",
	  "                                 ^^^^", DIAG_NOT_A_FUNCTION },
};
/* clang-format on */

/* The caller destroys the error. */
static struct tapline_error *refuse(void **state, const char *line, enum diagnostic expected)
{
	struct tapline_error *error = NULL;
	struct tapline_probes *probes;

	assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
	if (!tapline_probes_add(probes, line, &error) || probes->diagnostic != expected)
		fail_msg("%s: %s", line, diagnostic_name(probes->diagnostic));
	assert_true(tapline_error_is_usage(error));
	assert_int_not_equal(tapline_probes_add(probes, line, NULL), 0);
	assert_int_equal(tapline_probes_count(probes), 0);
	tapline_probes_destroy(probes);
	return error;
}

static void assert_message(void **state, const char *line, enum diagnostic diagnostic,
			   const char *part)
{
	struct tapline_error *error = refuse(state, line, diagnostic);
	AUTO_FREE char *text = error_text(error);

	tapline_error_destroy(error);
	if (!strstr(text, part))
		fail_msg("%s lacks %s", text, part);
}

static void test_misfits_are_refused_at_their_cause(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct tapline_error *error = refuse(state, refusals[i].line,
						     refusals[i].diagnostic);

		assert_carets(refusals[i].line, error, refusals[i].carets);
		tapline_error_destroy(error);
	}
}

static void test_an_error_has_a_caret_the_prototype_and_a_suggestion(void **state)
{
	assert_message(
		state, "f vfs_read cuont", DIAG_NO_SUCH_ARGUMENT,
		"tapline: vfs_read has no argument \"cuont\"; did you mean \"count\"?\n"
		"  f vfs_read cuont\n"
		"             ^^^^^\n"
		"  ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)\n");
}

static void test_each_kind_of_name_gets_a_suggestion(void **state)
{
	assert_message(state, "f vfs_read pid", DIAG_NO_SUCH_ARGUMENT, "mean \"$pid\"");
	assert_message(state, "f vfs_read $count", DIAG_NO_SUCH_VARIABLE, "mean \"count\"");
	assert_message(state, "r vfs_read $retvl", DIAG_NO_SUCH_VARIABLE, "mean \"$retval\"");
	assert_message(state, "f vfs_read file->f_mod", DIAG_NO_SUCH_MEMBER, "mean \"f_mode\"");
	assert_message(state, "f find_item if colour == GREN", DIAG_NO_SUCH_CONSTANT,
		       "mean \"GREEN\"");
	assert_message(state, "f vfs_read size=count if sise > 1", DIAG_NO_SUCH_ARGUMENT,
		       "mean \"size\"");
	assert_message(state, "t item_done name", DIAG_FIELD_OF_EVENT, ".item_done $name'");
}

static void test_what_outgrows_a_plan_is_refused(void **state)
{
	char line[512], *end;

	assert_message(state, "f vfs_read if cpu & CPUS{0-1000:1/2}", DIAG_PLAN_TOO_BIG,
		       "256 tests");
	end = stpcpy(line, "f vfs_read if comm == '");
	end = (char *)memset(end, 'x', TAPLINE_MAX_PATTERN + 1) + TAPLINE_MAX_PATTERN + 1;
	memcpy(end, "'", 2);
	assert_message(state, line, DIAG_PATTERN_TOO_LONG, "255 bytes");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_misfits_are_refused_at_their_cause),
		cmocka_unit_test(test_an_error_has_a_caret_the_prototype_and_a_suggestion),
		cmocka_unit_test(test_each_kind_of_name_gets_a_suggestion),
		cmocka_unit_test(test_what_outgrows_a_plan_is_refused),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
