// SPDX-License-Identifier: GPL-2.0
/* The parts of the eBPF engine that need no kernel: its assembler, and its globs. */
#include <fnmatch.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "engine/bpf/emit/emitter.h"
#include "records.h"

#define GLOB_TRIES 30000

static void rare_code_goes_last_and_dead_code_goes(void **state)
{
	struct assembler as = { 0 };
	unsigned int rare = ins_label(&as), unused = ins_label(&as), done = ins_label(&as);

	ins_jump_if_k(&as, BPF_JEQ, R1, 7, rare);
	ins_begin_rare(&as, rare);
	ins_set(&as, R2, 1ULL << 40);
	ins_jump(&as, done);
	ins_bind(&as, unused);
	ins_set(&as, R3, 3);
	ins_jump(&as, done);
	ins_end_rare(&as);
	ins_jump(&as, done);
	ins_set(&as, R4, 4);
	ins_bind(&as, done);
	ins_return(&as, 0);

	assert_int_equal(assembler_finish(&as), 0);
	assert_int_equal(as.insn_count, 6);
	assert_int_equal(as.insns[0].off, 2);
	assert_int_equal(as.insns[2].code, BPF_JMP | BPF_EXIT);
	assert_int_equal(as.insns[4].imm, 1 << 8);
	assert_int_equal(as.insns[5].off, -5);
	assembler_release(&as);
}

static void a_jump_that_is_too_long_or_leads_nowhere_fails(void **state)
{
	struct assembler as = { 0 };
	unsigned int far = ins_label(&as);

	ins_jump_if_k(&as, BPF_JEQ, R1, 0, far);
	for (int i = 0; i <= INT16_MAX; i++)
		ins_set(&as, R2, i);
	ins_bind(&as, far);
	ins_return(&as, 0);
	assert_int_equal(assembler_finish(&as), -EFBIG);
	assembler_release(&as);

	ins_jump(&as, ins_label(&as));
	assert_int_equal(assembler_finish(&as), -EINVAL);
	assembler_release(&as);
}

/* As the generated code runs it. */
static bool matches(const struct glob *glob, const char *text)
{
	uint64_t states = 1;

	if (strncmp(text, glob->prefix, glob->prefix_length) != 0)
		return false;
	for (text += glob->prefix_length; *text; text++)
		states = (states << 1 & glob->steps[(unsigned char)*text]) | (states & glob->stars);
	return states >> glob->length & 1;
}

static void make_text(char *text, const char *const *parts, size_t count, uint64_t *random)
{
	*text = '\0';
	for (uint64_t left = next_random(random) % 6; left; left--)
		text = stpcpy(text, parts[next_random(random) % count]);
}

static void globs_match_as_fnmatch_does(void **state)
{
	static const char *const wildcards[] = { "a",	 "b",	 "*",	  "*",	  "?",
						 "[ab]", "[!a]", "[a-c]", "[]a]", "\\*" };
	static const char *const letters[] = { "a", "a", "b", "b", "c", "*", "]" };
	uint64_t random = 1;
	size_t matched = 0;

	for (int i = 0; i < GLOB_TRIES; i++) {
		char pattern[32], text[32];
		struct glob glob;

		make_text(pattern, wildcards, ARRAY_SIZE(wildcards), &random);
		make_text(text, letters, ARRAY_SIZE(letters), &random);
		assert_true(glob_compile(pattern, &glob));
		if (matches(&glob, text) != !fnmatch(pattern, text, 0))
			fail_msg("'%s' against '%s'", pattern, text);
		matched += matches(&glob, text);
	}
	assert_in_range(matched, GLOB_TRIES / 20, GLOB_TRIES / 2);
}

static void an_open_bracket_is_a_character_and_long_globs_are_refused(void **state)
{
	char pattern[TAPLINE_MAX_PATTERN] = "prefix*";
	struct glob glob;

	assert_true(glob_compile("*[a-", &glob));
	assert_true(matches(&glob, "x[a-"));
	assert_false(matches(&glob, "xa"));
	memset(pattern + strlen(pattern), 'x', 63);
	assert_true(glob_compile(pattern, &glob));
	pattern[strlen(pattern)] = 'x';
	assert_false(glob_compile(pattern, &glob));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(rare_code_goes_last_and_dead_code_goes),
		cmocka_unit_test(a_jump_that_is_too_long_or_leads_nowhere_fails),
		cmocka_unit_test(globs_match_as_fnmatch_does),
		cmocka_unit_test(an_open_bracket_is_a_character_and_long_globs_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
