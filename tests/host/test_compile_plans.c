// SPDX-License-Identifier: GPL-2.0
/* The shape of plans, on which the module's fast paths depend, and what goes with them. */
#include "lang_kernel.h"
#include "util/cleanup.h"

static void assert_plan_has(void **state, const char *line, const char *part)
{
	const struct tapline_probe *probe = compile_one(state, line);
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	tapline_probe_print_plan(probe, stream);
	assert_int_equal(fclose(stream), 0);
	if (!strstr(text, part))
		fail_msg("%s gives\n%swhich lacks\n%s", line, text, part);
}

static void test_a_register_is_one_op_however_narrow(void **state)
{
	assert_plan_has(state, "f integers a f:x8 h:s32 $retval",
			"field 0: [arg 0, signed word 1]\n"
			"field 1: [arg 5, word 1]\n"
			"field 2: [arg 7, signed word 4]\n"
			"field 3: [retval 0, signed word 2]\n");
	assert_plan_has(state, "t item_done status", "field 0: [arg 2, signed word 4]\n");
}

static void test_a_comparison_with_a_constant_is_one_range(void **state)
{
	assert_plan_has(
		state, "f integers if e < 0 && !(b == 7 || 4 & d) && pid != 1",
		"test 0: [arg 4, signed word 4] range low 0x80000000 mask 0xffffffff span 0x7fffffff then test 1 else reject\n"
		"test 1: [arg 1, word 1] not range low 0x7 mask 0xff span 0x0 then test 2 else reject\n"
		"test 2: [arg 3, word 2] range low 0x0 mask 0x4 span 0x0 then test 3 else reject\n"
		"test 3: [pid, signed word 4] not range low 0x1 mask 0xffffffff span 0x0 then accept else reject\n");
}

static void test_offsets_fold_into_loads(void **state)
{
	assert_plan_has(state, "f vfs_read file->f_path.dentry->d_name.hash_len",
			"[arg 0, load 8 +16, load 8 +8, signed word 8]");
	assert_plan_has(state, "f find_item (item,node)node->id",
			"[arg 1, load 4 -32, signed word 4]");
	assert_plan_has(state, "f kfree +u4(object):u8 +u2(object):string",
			"[arg 0, load_user 1 +4, word 1]\nfield 1: [arg 0, add +2, user string]");
}

static void test_bits_are_taken_only_where_needed(void **state)
{
	assert_plan_has(state, "f by_value handle.index", "[arg 2, signed word 4]");
	assert_plan_has(state, "f by_value handle.low", "[arg 2, signed_bits 16 from 32, ");
	assert_plan_has(state, "f integers e:s64", "[arg 4, signed_bits 32 from 0, ");
	assert_plan_has(state, "f vfs_read file->f_mode:u64", "[arg 0, load 4 +0, word 8]");
}

static void test_the_header_describes_the_hook(void **state)
{
	static const char *const cases[][2] = {
		{ "f vfs_read", "source entry, 4 argument words, prototype\n" },
		{ "f by_value", "source entry, 5 argument words, prototype\n" },
		{ "f print $arg3", "source entry, 3 argument words\n" },
		{ "t item_done", "source tracepoint, 3 argument words, prototype\n" },
		{ "t sched_switch", "source tracepoint, 4 argument words, scheduler, prototype\n" },
		{ "p vfs_read+8 %ax", "source kprobe, 0 argument words\n" },
		{ "r vfs_read $retval", "source exit, 4 argument words, prototype\n" },
		{ "p vfs_read%return %ax",
		  "source exit, 4 argument words, registers, prototype\n" },
		{ "r8 kfree if $stack1", "1 argument words, registers, prototype, max active 8\n" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_plan_has(state, cases[i][0], cases[i][1]);
}

static void test_fields_have_labels_types_and_locations(void **state)
{
	static const char *const expected[][3] = {
		{ "$arg3", "size_t", "rdx" },
		{ "file->f_mode", "x32", "+0(rdi)" },
		{ "file->f_mode#2", "unsigned int", "+0(rdi)" },
		{ "name", "%pD", "+0(+16(+16(rdi)))" },
		{ "buf", "char *", "rsi" },
	};
	const struct tapline_probe *probe = compile_one(
		state, "f vfs_read $arg3 file->f_mode:x32 file->f_mode name=file:%pD buf");

	assert_int_equal(tapline_probe_field_count(probe), ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_string_equal(tapline_probe_field_label(probe, i), expected[i][0]);
		assert_string_equal(tapline_probe_field_type(probe, i), expected[i][1]);
		assert_string_equal(tapline_probe_field_location(probe, i), expected[i][2]);
	}
}

static void test_an_enum_carries_its_first_names_in_order(void **state)
{
	const struct field *field = compile_one(state, "f find_item colour")->fields;

	assert_int_equal(field->format, FIELD_ENUM);
	assert_int_equal(field->enumerator_count, 3);
	assert_string_equal(field->enumerators[0].name, "BLUE");
	assert_string_equal(field->enumerators[1].name, "RED");
	assert_int_equal(field->enumerators[2].value, GREEN);
}

static void test_only_a_whole_signed_or_pointer_result_is_an_errno(void **state)
{
	const struct field *fields =
		compile_one(state, "f find_item $retval $retval->id $retval:u32 $retval:s64")
			->fields;

	assert_true(fields[0].is_errno);
	assert_false(fields[1].is_errno);
	assert_false(fields[2].is_errno);
	assert_true(fields[3].is_errno);
}

static void test_a_glob_says_what_it_leaves_out(void **state)
{
	const struct tapline_probes *probes = compile_all(state, "f vfs_* file");

	assert_int_equal(probes->count, 2);
	assert_true(probes->items[1]->from_glob);
	assert_non_null(strstr(tapline_probe_warning(probes->items[0], 0),
			       "1 of the 3 matches of vfs_* are left out"));
	assert_null(tapline_probe_warning(probes->items[1], 0));
}

static void test_a_comparison_that_cannot_vary_brings_a_warning(void **state)
{
	assert_non_null(strstr(compile_one(state, "f vfs_read if count < 0")->warnings[0],
			       "\"count < 0\" is always false"));
	assert_non_null(
		strstr(compile_one(state, "r vfs_read if $retval == EIO")->warnings[0], "-EIO"));
	assert_int_equal(compile_one(state, "f vfs_read if count > 0")->warning_count, 0);
}

static void test_text_that_cannot_fit_brings_a_warning(void **state)
{
	static const char *const cases[][2] = {
		{ "f kfree if comm == 'averyveryverylongname'", "write \"averyveryverylo\"" },
		{ "f kfree if 'sixteen_letters_' != $comm", "at most 15 characters" },
		{ "f kfree n=$comm if n ~ '*sixteen_letter[s]?'", "at most 15 characters" },
		{ "f find_item if item->name == 'nine_long'", "at most 8 characters" },
		{ "f kfree if comm == 'fifteen_letters'", NULL },
		{ "f kfree if comm ~ '!*fifteen_lette[qrs]s*'", NULL },
		{ "f find_item if item->name == 'eight_is'", NULL },
		{ "f find_item if item->label == 'a pointer has no such bound'", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *warning = tapline_probe_warning(compile_one(state, cases[i][0]), 0);

		if (cases[i][1] ? !warning || !strstr(warning, cases[i][1]) : warning != NULL)
			fail_msg("%s: %s", cases[i][0], warning ?: "no warning");
	}
}

static void test_options_add_fields_before_the_stack(void **state)
{
	static const char *const options[] = { "pid, comm", "n,f->f_mode:x8", NULL };
	static const char *const labels[] = { "n", "f", "pid", "comm", "n", "f->f_mode", "stack" };
	struct tapline_probe_options stack = { sizeof(stack), .stack = true };
	struct tapline_error *error = NULL;
	struct tapline_probes *probes;
	const struct field *fields;

	assert_int_equal(tapline_probes_create(*state, &stack, &probes), 0);
	assert_int_equal(tapline_probes_add_with_fields(probes, "f vfs_read n=count:s32 f=file",
							options, NULL),
			 0);
	fields = probes->items[0]->fields;
	assert_int_equal(probes->items[0]->field_count, ARRAY_SIZE(labels));
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		assert_string_equal(fields[i].label, labels[i]);
	assert_int_equal(fields[3].option, 1);
	assert_int_equal(fields[4].option, 2);
	assert_int_equal(fields[4].format, FIELD_SIGNED);
	assert_string_equal(fields[5].location, "+0(rdi)");

	assert_int_equal(tapline_probes_add_with_fields(probes, "f vfs_read", options, &error),
			 -EINVAL);
	assert_carets(options[1], error, "^");
	tapline_error_destroy(error);
	tapline_probes_destroy(probes);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_register_is_one_op_however_narrow),
		cmocka_unit_test(test_a_comparison_with_a_constant_is_one_range),
		cmocka_unit_test(test_offsets_fold_into_loads),
		cmocka_unit_test(test_bits_are_taken_only_where_needed),
		cmocka_unit_test(test_the_header_describes_the_hook),
		cmocka_unit_test(test_fields_have_labels_types_and_locations),
		cmocka_unit_test(test_an_enum_carries_its_first_names_in_order),
		cmocka_unit_test(test_only_a_whole_signed_or_pointer_result_is_an_errno),
		cmocka_unit_test(test_a_glob_says_what_it_leaves_out),
		cmocka_unit_test(test_a_comparison_that_cannot_vary_brings_a_warning),
		cmocka_unit_test(test_text_that_cannot_fit_brings_a_warning),
		cmocka_unit_test(test_options_add_fields_before_the_stack),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
