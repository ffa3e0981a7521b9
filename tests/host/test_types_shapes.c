// SPDX-License-Identifier: GPL-2.0
/* Layouts and calling conventions, which must come out the same from every kind of type source. */
#include "test_types.h"

#include <bpf/btf.h>

#include "kernel/find/object.h"
#include "util/suggest.h"

static const char *const builds[] = { "dwarf4.ko", "dwarf5.ko", "split.ko", "alone.ko" };

static int build_fixtures(void **state)
{
	if (enter_scratch(state))
		return -1;
	build_module("dwarf4.ko", "-gdwarf-4", "$F/shapes.c");
	build_module("dwarf5.ko", "-gdwarf-5", "$F/shapes.c");
	shell("cp dwarf5.ko split.ko && cp dwarf5.ko alone.ko && pahole -J --btf_gen_floats alone.ko && "
	      "pahole -J --btf_gen_floats --btf_base \"$TAPLINE_TEST_BTF\" split.ko && "
	      "strip -g split.ko alone.ko");
	return 0;
}

static struct type shape(struct tapline_target *target, const char *name, int kind)
{
	struct type type = object_find(target, target->files.items[0], name, KIND_BIT(kind));

	assert_int_not_equal(type.id, 0);
	return type;
}

static const struct {
	const char *function;
	const char *x86_64;
	const char *arm64;
} layouts[] = {
	{ "nothing", "-> - in 0", "-> - in 0" },
	{ "narrow", "0 1 2 3 -> - in 4", "0 1 2 3 -> - in 4" },
	{ "nine", "0 1 2 3 4 5 6 7 8 -> - in 9", "0 1 2 3 4 5 6 7 8 -> - in 9" },
	{ "by_value", "0 1..2 3 -> - in 4", "0 1..2 3 -> - in 4" },
	{ "too_big", "0 6..8 1 -> - in 9", "0 *1 2 -> - in 3" },
	{ "with_empty", "0 - 1 -> - in 2", "0 - 1 -> - in 2" },
	{ "transparent", "0 1 -> - in 2", "0 1 -> - in 2" },
	{ "packed", "6 0 1 -> - in 7", "0 1 2 -> - in 3" },
	{ "even", "0 1..2 3 4..5 -> - in 6", "0 2..3 4 ? -> -" },
	{ "one_left_of_six", "0 1 2 3 4 6..7 5 -> - in 8", "0 1 2 3 4 5..6 7 -> - in 8" },
	{ "one_left_of_eight", "0 1 2 3 4 5 6 7..8 9 -> - in 10",
	  "0 1 2 3 4 5 6 8..9 10 -> - in 11" },
	{ "aligned_on_stack", "0 1 2 3 4 5 6 7 8 10..11 -> - in 12",
	  "0 1 2 3 4 5 6 7 8 10..11 -> - in 12" },
	{ "overaligned", "0 ? ? -> -", "0 ? ? -> -" },
	{ "floating", "0 ? 1 -> -", "0 ? 1 -> -" },
	{ "variadic", "0 -> -", "0 -> -" },
	{ "returns_pair", "0 -> 0..1 in 1", "0 -> 0..1 in 1" },
	{ "returns_big", "1 -> *0 in 2", "0 -> ? in 1" },
	{ "returns_askew", "1 -> *0 in 2", "0 -> 0 in 1" },
	{ "returns_empty", "0 -> - in 1", "0 -> - in 1" },
};

static void check_layouts(enum arch arch)
{
	for (size_t build = 0; build < ARRAY_SIZE(builds); build++) {
		TARGET(target, builds[build]);

		for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
			struct type type = shape(target, layouts[i].function, BTF_KIND_FUNC);
			struct prototype prototype;

			assert_int_equal(abi_lay_out(arch, type, &prototype), 0);
			assert_layout(&prototype,
				      arch == ARCH_X86_64 ? layouts[i].x86_64 : layouts[i].arm64);
			free(prototype.arguments);
		}
	}
}

static void arguments_lie_where_system_v_puts_them(void **state)
{
	(void)state;
	check_layouts(ARCH_X86_64);
}

static void arguments_lie_where_aapcs64_puts_them(void **state)
{
	(void)state;
	check_layouts(ARCH_ARM64);
}

static void the_kernels_own_awkward_prototypes_are_laid_out(void **state)
{
	TARGET(target, NULL);

	(void)state;
	assert_layout(function(target, "__sys_bpf").prototype, "0 1..2 3 -> 0 in 4");
	assert_layout(function(target, "do_mmap").prototype, "0 1 2 3 4 5 6 7 8 -> 0 in 9");
	assert_layout(function(target, "release_pages").prototype, "0 1 -> - in 2");
	assert_string_equal(
		function(target, "vfs_read").prototype->text,
		"ssize_t vfs_read(struct file *file, char *buf, size_t count, loff_t *pos)");
}

static void prototypes_are_spelt_as_in_c(void **state)
{
	(void)state;
	for (size_t build = 0; build < ARRAY_SIZE(builds); build++) {
		TARGET(target, builds[build]);

		assert_string_equal(
			function(target, "declarators").prototype->text,
			"void declarators(const char *const *a, int (*b)(void *, ...), short (*c)[2], "
			"volatile struct record *d, unsigned long long e, void (**f)(void))");
		assert_string_equal(function(target, "nothing").prototype->text,
				    "void nothing(void)");
	}
}

static struct member member_of(struct type type, const char *name, uint64_t offset, uint32_t bits)
{
	struct member member;

	assert_true(type_find_member(type, name, &member));
	assert_int_equal(member.bit_offset, offset);
	assert_int_equal(member.bit_count, bits);
	return member;
}

static void members_are_found_through_unnamed_unions(void **state)
{
	(void)state;
	for (size_t build = 0; build < ARRAY_SIZE(builds); build++) {
		TARGET(target, builds[build]);
		struct type record = shape(target, "record", BTF_KIND_STRUCT);
		struct suggestion near;

		assert_false(type_is_signed(member_of(record, "version", 0, 4).type));
		assert_true(type_is_signed(member_of(record, "delta", 4, 3).type));
		member_of(record, "whole", 64, 0);
		member_of(record, "rest", 116, 12);
		assert_int_equal(type_size(member_of(record, "grid", 128, 0).type), 12);
		assert_int_equal(type_kind(type_inner(member_of(record, "hidden", 448, 0).type)),
				 TYPE_FORWARD);
		assert_int_equal(type_length(member_of(record, "name", 512, 0).type), 0);
		suggest_init(&near, "rigth");
		type_suggest_member(record, &near);
		assert_string_equal(suggest_best(&near), "right");
	}
}

static int64_t value_of(struct type type, const char *name)
{
	int64_t value;

	assert_true(type_find_enumerator(type, name, &value));
	return value;
}

static void enumerators_keep_their_sign_and_width(void **state)
{
	(void)state;
	for (size_t build = 0; build < ARRAY_SIZE(builds); build++) {
		TARGET(target, builds[build]);
		struct type record = shape(target, "record", BTF_KIND_STRUCT);
		struct type mask = member_of(record, "mask", 256, 0).type;

		assert_int_equal(value_of(member_of(record, "mood", 224, 0).type, "SAD"), -2);
		assert_false(type_is_signed(mask));
		assert_int_equal(value_of(mask, "MASK_LOW"), 200);
		assert_int_equal(value_of(mask, "MASK_ALL"), 0xffffffff);
		assert_int_equal(value_of(member_of(record, "huge", 320, 0).type, "HUGE_TOP"),
				 1ULL << 63);
		assert_int_equal(value_of(member_of(record, "tiny", 384, 0).type, "TINY_LOW"),
				 -100);
	}
}

static struct type add_unmarked_enum(struct btf *btf, uint32_t value)
{
	int id = btf__add_enum(btf, "unmarked", 4);

	btf__add_enum_value(btf, "VALUE", value);
	return (struct type){ btf, id };
}

static void an_old_paholes_negative_enumerator_is_signed(void **state)
{
	struct btf *btf = btf__new_empty();
	struct type negative = add_unmarked_enum(btf, -3), flag = add_unmarked_enum(btf, 1U << 31);

	(void)state;
	assert_int_equal(value_of(negative, "VALUE"), -3);
	assert_int_equal(value_of(flag, "VALUE"), 0x80000000);
	btf__free(btf);
}

static void user_tags_are_seen_and_spelt(void **state)
{
	struct btf *btf = btf__new_empty();
	int letter = btf__add_int(btf, "char", 1, 0);
	int tagged = btf__add_type_tag(btf, "user", btf__add_const(btf, letter));
	struct type user = { btf, btf__add_ptr(btf, tagged) };
	AUTO_FREE char *text = type_format(user, "name");

	(void)state;
	assert_true(type_is_user_pointer(user));
	assert_false(type_is_user_pointer((struct type){ btf, btf__add_ptr(btf, letter) }));
	assert_string_equal(text, "const char __user *name");
	btf__free(btf);
}

static void cyclic_types_are_refused_and_not_followed_for_ever(void **state)
{
	struct btf *btf = btf__new_empty();
	struct type loop = { btf, btf__add_struct(btf, "loop", 8) }, pointer, call;
	struct prototype prototype;
	struct member member;

	(void)state;
	btf__add_field(btf, NULL, (int)loop.id, 0, 0);
	btf__add_field(btf, NULL, (int)loop.id, 0, 0);
	pointer = (struct type){ btf, btf__add_ptr(btf, (int)btf__type_cnt(btf)) };
	call = (struct type){ btf, btf__add_func_proto(btf, 0) };
	btf__add_func_param(btf, "a", (int)loop.id);
	assert_false(type_find_member(loop, "x", &member));
	free(type_format(pointer, "p"));
	assert_int_equal(abi_lay_out(ARCH_X86_64, call, &prototype), 0);
	assert_layout(&prototype, "? -> -");
	free(prototype.arguments);
	btf__free(btf);
}

static void registers_are_words_of_the_kernels_pt_regs(void **state)
{
	static const char *const names[] = { "r15", "r14", "r13", "r12", "bp", "bx",	  "r11",
					     "r10", "r9",  "r8",  "ax",	 "cx", "dx",	  "si",
					     "di",  "ip",  "cs",  "sp",	 "ss", "orig_ax", "flags" };
	TARGET(target, NULL);
	struct type registers;

	(void)state;
	assert_int_equal(target_find_struct(target, NULL, "pt_regs", &registers, NULL), 0);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		member_of(registers, names[i], 64ULL * abi_find_register(ARCH_X86_64, names[i]), 0);
	assert_int_equal(abi_find_register(ARCH_X86_64, "x0"), -1);
	assert_int_equal(abi_find_register(ARCH_ARM64, "lr"), 30);
	assert_int_equal(abi_find_register(ARCH_ARM64, "pstate"), 33);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(arguments_lie_where_system_v_puts_them),
		cmocka_unit_test(arguments_lie_where_aapcs64_puts_them),
		cmocka_unit_test(the_kernels_own_awkward_prototypes_are_laid_out),
		cmocka_unit_test(prototypes_are_spelt_as_in_c),
		cmocka_unit_test(members_are_found_through_unnamed_unions),
		cmocka_unit_test(enumerators_keep_their_sign_and_width),
		cmocka_unit_test(an_old_paholes_negative_enumerator_is_signed),
		cmocka_unit_test(user_tags_are_seen_and_spelt),
		cmocka_unit_test(cyclic_types_are_refused_and_not_followed_for_ever),
		cmocka_unit_test(registers_are_words_of_the_kernels_pt_regs),
	};

	return cmocka_run_group_tests(tests, build_fixtures, leave_scratch);
}
