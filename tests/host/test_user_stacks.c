// SPDX-License-Identifier: GPL-2.0
/* The history of processes' mappings, the names of frames, and the arguments of static probes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "user/stacks.h"
#include "user/usdt.h"
#include "util/cleanup.h"

#define PAGE 0x1000ULL

static int create_spaces(void **state)
{
	struct spaces *spaces = calloc(1, sizeof(*spaces));

	spaces->limit = 1000;
	*state = spaces;
	return 0;
}

static int destroy_spaces(void **state)
{
	spaces_release(*state);
	free(*state);
	return 0;
}

static __attribute__((noinline, used)) void map(struct spaces *spaces, uint32_t pid, uint64_t page,
						uint64_t pages, uint32_t file, uint64_t time)
{
	const struct mapping mapping = { page * PAGE, (page + pages) * PAGE, 0, time, file };

	assert_int_equal(spaces_map(spaces, pid, &mapping), 0);
}

#define NO_SPACE (-1)
#define UNMAPPED (-2)
#define DISPUTED (-3)

/* The file at that page, for hits in a program whose code ends within page @last. */
static int file_at(const struct spaces *spaces, uint32_t pid, uint64_t last, uint64_t page,
		   uint64_t from, uint64_t to)
{
	const struct period period = { from, to };
	const struct space *space =
		spaces_find(spaces, tapline_user_stack_head(pid, last * PAGE + 99), period);
	const struct mapping *mapping;
	enum lookup_result result;

	if (!space)
		return NO_SPACE;
	result = space_look_up(space, page * PAGE, period, &mapping);
	if (result == ADDRESS_MAPPED)
		return (int)mapping->file;
	return result == ADDRESS_UNMAPPED ? UNMAPPED : DISPUTED;
}

static void two_programs_of_one_process_at_one_address_are_told_apart(void **state)
{
	struct spaces *spaces = *state;

	map(spaces, 1, 0x400, 2, 7, 0);
	spaces_fork(spaces, 2, 1, 10);
	spaces_begin(spaces, 2, 20);
	map(spaces, 2, 0x400, 9, 8, 21);
	spaces_end(spaces, 2);
	assert_int_equal(file_at(spaces, 2, 0x401, 0x400, 0, 99), 7);
	assert_int_equal(file_at(spaces, 2, 0x408, 0x400, 0, 99), 8);
	assert_int_equal(file_at(spaces, 2, 0x401, 0x405, 0, 99), UNMAPPED);
	/* A first mapping can be told of as longer than the code, but only one program may fit. */
	assert_int_equal(file_at(spaces, 2, 0x404, 0x400, 0, 99), 8);
	assert_int_equal(file_at(spaces, 2, 0x400, 0x400, 0, 99), NO_SPACE);
	assert_int_equal(file_at(spaces, 2, 0x400, 0x400, 30, 99), 8);
	assert_int_equal(file_at(spaces, 2, 0x409, 0x400, 0, 99), NO_SPACE);
	assert_int_equal(file_at(spaces, 2 + SPACE_BUCKETS, 0x401, 0x400, 0, 99), NO_SPACE);
}

static void a_place_that_is_used_again_goes_by_the_time_or_has_no_name(void **state)
{
	struct spaces *spaces = *state;

	map(spaces, 1, 0x400, 1, 1, 0);
	map(spaces, 1, 0x700, 4, 2, 10);
	map(spaces, 1, 0x700, 4, 2, 15);
	map(spaces, 1, 0x702, 4, 3, 20);
	spaces_fork(spaces, 2, 1, 30);
	map(spaces, 1, 0x702, 1, 4, 40);
	assert_int_equal(file_at(spaces, 1, 0x400, 0x702, 5, 5), UNMAPPED);
	assert_int_equal(file_at(spaces, 1, 0x400, 0x702, 0, 19), 2);
	assert_int_equal(file_at(spaces, 1, 0x400, 0x702, 25, 25), 3);
	assert_int_equal(file_at(spaces, 1, 0x400, 0x702, 0, 25), DISPUTED);
	assert_int_equal(file_at(spaces, 1, 0x400, 0x701, 0, 99), 2);
	assert_int_equal(file_at(spaces, 2, 0x400, 0x702, 0, 99), 3);
}

static void only_processes_that_have_ended_are_forgotten(void **state)
{
	struct spaces *spaces = *state;

	map(spaces, 1, 0x400, 1, 1, 0);
	for (uint32_t pid = 2; pid < 5000; pid++) {
		spaces_fork(spaces, pid, 1, pid);
		spaces_end(spaces, pid);
		assert_true(spaces->weight <= spaces->limit + 2);
	}
	assert_int_equal(file_at(spaces, 1, 0x400, 0x400, 0, 9999), 1);
	assert_int_equal(file_at(spaces, 2, 0x400, 0x400, 0, 9999), NO_SPACE);
	assert_int_equal(file_at(spaces, 4900, 0x400, 0x400, 0, 9999), 1);
}

int main(void);
extern char etext[];

static const char *name_of(struct user_stacks *stacks, uint64_t frame, uint64_t offset)
{
	struct symbol_match match;

	assert_true(user_stacks_name(stacks, frame, &match));
	assert_int_equal(match.offset, offset);
	assert_string_equal(match.module, "test_user_stacks");
	return match.name;
}

static void frames_of_this_process_get_their_names(void **state)
{
	const uint64_t head = tapline_user_stack_head(getpid(), (uintptr_t)etext);
	uint64_t whole[] = { head, (uintptr_t)map, (uintptr_t)main + 5, (uintptr_t)map + 1 };
	uint64_t astray[] = { head, (uintptr_t)map + 2, (uintptr_t)&head, (uintptr_t)main + 5 };
	uint64_t unknown[] = { head + (1ULL << 32), 0x1234, 0x5678 };
	struct user_stacks *stacks = user_stacks_create();
	const struct period period = { 0, 1 };
	bool cut = true;

	assert_int_equal(user_stacks_read_process(stacks, getpid()), 0);
	assert_int_equal(user_stacks_resolve(stacks, whole, ARRAY_SIZE(whole), period, &cut), 2);
	assert_false(cut);
	assert_string_equal(name_of(stacks, whole[0], 0), "map");
	assert_string_equal(name_of(stacks, whole[1], 5), "main");
	assert_int_equal(user_stacks_resolve(stacks, unknown, ARRAY_SIZE(unknown), period, &cut),
			 2);
	assert_int_equal(unknown[1], 0x5678);
	assert_int_equal(user_stacks_resolve(stacks, astray, ARRAY_SIZE(astray), period, &cut), 1);
	assert_true(cut);
	user_stacks_destroy(stacks);
}

/* As "SIZE base+index*scale+offset", with a sign, brackets for memory, and @ for the file. */
static void expect_arguments(enum arch arch, const char *text, const char *expected)
{
	struct user_symbol counter = { 0x4000, 8, "counter", USER_VARIABLE };
	const struct user_file file = { .arch = arch, .symbols = &counter, .symbol_count = 1 };
	struct usdt_argument arguments[USDT_MAX_ARGUMENTS];
	size_t count = usdt_parse_arguments(&file, text, arguments);
	char found[512] = "", *at = found;

	for (const struct usdt_argument *a = arguments; a < arguments + count; a++) {
		if (a->trouble)
			at += sprintf(at, "?;");
		else
			at += sprintf(at, "%d %s%s%d>>%d+%d*%d%+lld;",
				      a->is_signed ? -a->size : a->size, a->is_in_memory ? "[" : "",
				      a->is_in_file ? "@" : "", a->base, a->base_shift, a->index,
				      a->scale, (long long)a->offset);
	}
	assert_string_equal(found, expected);
}

/* In pt_regs, r12 is word 3, bp 4, r8 9, ax 10, dx 12, si 13 and di 14. */
static void static_probes_have_their_arguments_where_the_assembler_says(void **state)
{
	expect_arguments(ARCH_X86_64, "-4@%edi 1@%sil 1@%ah 2@%r8w %r12 8f@%rax",
			 "-4 14>>0+-1*1+0;1 13>>0+-1*1+0;1 10>>8+-1*1+0;2 9>>0+-1*1+0;"
			 "8 3>>0+-1*1+0;8 10>>0+-1*1+0;");
	expect_arguments(ARCH_X86_64, "-4@$-5 8@-16(%rbp) 4@8(%rax,%rdx,4) 8@(,%rdx,8)",
			 "-4 -1>>0+-1*1-5;8 [4>>0+-1*1-16;4 [10>>0+12*4+8;8 [-1>>0+12*8+0;");
	expect_arguments(ARCH_X86_64,
			 "4@counter(%rip) 4@4+counter(%rip) 4@counter+4(%rip) 8@$counter",
			 "4 [@-1>>0+-1*1+16384;4 [@-1>>0+-1*1+16388;4 [@-1>>0+-1*1+16388;"
			 "8 @-1>>0+-1*1+16384;");
	expect_arguments(ARCH_X86_64,
			 "4@other(%rip) 4@8(%rip) 8@%xmm0 8@%fs:8 3@%eax 16@%rax 4@ 4@(",
			 "?;?;?;?;?;?;?;?;");
	expect_arguments(ARCH_ARM64, "-4@x0 4@w19 8@[sp, 16] -4@5 8@[x1] 1@[x2, x3] 8@xzr",
			 "-4 0>>0+-1*1+0;4 19>>0+-1*1+0;8 [31>>0+-1*1+16;-4 -1>>0+-1*1+5;"
			 "8 [1>>0+-1*1+0;1 [2>>0+3*1+0;8 -1>>0+-1*1+0;");
	expect_arguments(ARCH_ARM64, "4@[x0, w1, sxtw 2] 4@[x0, #:lo12:counter] 8@d0", "?;?;?;");
}

int main(void)
{
#define WITH_SPACES(test) cmocka_unit_test_setup_teardown(test, create_spaces, destroy_spaces)
	const struct CMUnitTest tests[] = {
		WITH_SPACES(two_programs_of_one_process_at_one_address_are_told_apart),
		WITH_SPACES(a_place_that_is_used_again_goes_by_the_time_or_has_no_name),
		WITH_SPACES(only_processes_that_have_ended_are_forgotten),
		cmocka_unit_test(frames_of_this_process_get_their_names),
		cmocka_unit_test(static_probes_have_their_arguments_where_the_assembler_says),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
