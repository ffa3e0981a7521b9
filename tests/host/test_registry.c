// SPDX-License-Identifier: GPL-2.0
/* How a probe is named, typed and listed as an event, and which probes a deletion means. */
#include <tapline/doctor.h>

#include "lang_kernel.h"
#include "registry/definition.h"
#include "registry/lttng.h"
#include "registry/pattern.h"
#include "util/cleanup.h"

static void define(void **state, const char *line, struct definition *definition)
{
	struct tapline_error *error = NULL;

	if (definition_create(compile_one(state, line), definition, &error))
		fail_msg("%s", error_text(error));
}

static void print_slot(const struct tapline_slot *slot, FILE *stream)
{
	static const char *const types[] = { "u", "s", "x", "char", "symbol", "string" };

	fprintf(stream, "%s:%s", slot->name, types[slot->type]);
	if (slot->type <= TAPLINE_SLOT_HEX)
		fprintf(stream, "%d", 8 * slot->size);
	if (slot->bit_count)
		fprintf(stream, "/%d@%d", slot->bit_count, slot->bit_offset);
	if (slot->count)
		fprintf(stream, "[%d]", slot->count);
}

/* The caller frees it. */
static char *spell_slots(const struct definition *definition)
{
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	for (size_t i = 0; i < definition->probe->field_count; i++) {
		fputs(i ? " " : "", stream);
		print_slot(&definition->slots[i], stream);
	}
	assert_int_equal(fclose(stream), 0);
	return text;
}

static const struct example {
	const char *line;
	const char *listing;
	const char *slots;
} examples[] = {
	{ "f kfree", "f:fprobes/kfree__entry kfree", "" },
	{ "f:vfs/io   vfs_read\tcount  at=pos", "f:vfs/io vfs_read count=count at=pos",
	  "count:u64 at:x64" },
	{ "f vfs_open $retval", "f:fprobes/vfs_open__exit vfs_open%return arg1=$retval",
	  "arg1:s32" },
	{ "f16:mine/ vfs_sync%return cpu", "f16:mine/vfs_sync__exit vfs_sync%return cpu=cpu",
	  "cpu:s32" },
	{ "f vfs_open $arg*", "f:fprobes/vfs_open__entry vfs_open file=file dentry=dentry",
	  "file:x64 dentry:x64" },
	{ "f integers $arg1 raw=$arg2 $arg3:u8",
	  "f:fprobes/integers__entry integers a=a raw=$arg2 c=c:u8", "a:s8 raw:x64 c:u8" },
	{ "t item_done item->id item->name:string status",
	  "t:tracepoints/item_done item_done arg1=item->id arg2=item->name:string status=status",
	  "arg1:s32 arg2:string status:s32" },
	{ "f:e find_item item->delta item->wide item->colour item->scores",
	  "f:fprobes/e find_item arg1=item->delta arg2=item->wide arg3=item->colour arg4=item->scores",
	  "arg1:s8 arg2:u32 arg3:s32 arg4:s16[3]" },
	{ "f:e kfree +0(object):b2@1/8[4] +0(object):string[2] object:symbol \\7",
	  "f:fprobes/e kfree arg1=+0(object):b2@1/8[4] arg2=+0(object):string[2] object=object:symbol arg4=\\7",
	  "arg1:u8/2@1[4] arg2:string[2] object:symbol arg4:x64" },
	{ "f:e vfs_open dentry:%pd path=file:%pD",
	  "f:fprobes/e vfs_open arg1=+0x0(+0x10(dentry)):string path=+0x0(+0x10(+0x10(file))):string",
	  "arg1:string path:string" },
	{ "f:e by_value pair", "f:fprobes/e by_value arg1=pair.first arg2=pair.second",
	  "arg1:s16 arg2:s16" },
	{ "f:e vfs_read count if count > 9 &&\n pid != 1",
	  "f:fprobes/e vfs_read count=count if count > 9 &&  pid != 1", "count:u64" },
	{ "p vfs_read+4 %di", "p:kprobes/p_vfs_read_4 vfs_read+4 arg1=%di", "arg1:x64" },
	{ "p vfs_sync%return $retval", "r:kprobes/r_vfs_sync_0 vfs_sync arg1=$retval", "arg1:s32" },
};

static void assert_defined_as(void **state, const char *line, const struct example *example)
{
	AUTO(definition_release) struct definition definition = { 0 };
	AUTO_FREE char *slots = NULL;

	define(state, line, &definition);
	slots = spell_slots(&definition);
	assert_string_equal(definition.line, example->listing);
	assert_string_equal(slots, example->slots);
}

static void test_fields_get_the_kernels_names_and_types(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		assert_defined_as(state, examples[i].line, &examples[i]);
}

static void test_a_listing_defines_the_same_event_again(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(examples); i++)
		assert_defined_as(state, examples[i].listing, &examples[i]);
}

static void test_a_glob_is_listed_as_each_of_its_matches(void **state)
{
	const struct tapline_probes *probes = compile_all(state, "f vfs_[or]* file");

	assert_int_equal(tapline_probes_count(probes), 2);
	for (size_t i = 0; i < 2; i++) {
		const struct tapline_probe *probe = tapline_probes_get(probes, i);
		AUTO(definition_release) struct definition definition = { 0 };
		char expected[100];

		assert_int_equal(definition_create(probe, &definition, NULL), 0);
		snprintf(expected, sizeof(expected), "f:fprobes/%s__entry %s file=file",
			 probe->symbol, probe->symbol);
		assert_string_equal(definition.line, expected);
	}
}

static void test_a_name_that_the_kernel_would_give_twice_is_refused(void **state)
{
	static const char line[] = "f vfs_read arg2=count file->f_mode";
	AUTO(definition_release) struct definition definition = { 0 };
	struct tapline_error *error = NULL;

	assert_true(definition_create(compile_one(state, line), &definition, &error) < 0);
	assert_carets(line, error, "                      ^^^^^^^^^^^^");
	tapline_error_destroy(error);
}

static void test_patterns_choose_by_name_then_target_then_fields(void **state)
{
	static const char line[] = "f8:vfs/io vfs_read%return count=count arg2=$retval";
	static const char *const matching[] = {
		"io",	  "vfs/io", "vfs/",	   "-:io",
		"-:vfs/", "vfs:io", "vfs.io",	   "v*/i?",
		" io\n",  "*",	    "io vfs_read", "io vfs_read%return count=count",
		line,
	};
	static const char *const others[] = {
		"i",
		"ioo",
		"vfs",
		"io/",
		"fs/io",
		"io vfs_rea",
		"io vfs_write",
		"io count=count",
		"io vfs_read arg2=$retval",
		"io vfs_read count=count arg2=$retval more",
	};

	for (size_t i = 0; i < ARRAY_SIZE(matching); i++)
		if (!pattern_is_valid(matching[i]) || !pattern_matches(matching[i], "vfs/io", line))
			fail_msg("\"%s\" does not match", matching[i]);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		if (pattern_matches(others[i], "vfs/io", line))
			fail_msg("\"%s\" matches", others[i]);
	assert_true(pattern_matches("copy sched/done", "mine/copy", "e:mine/copy sched.done"));
}

static void test_a_pattern_with_no_name_never_means_everything(void **state)
{
	static const char *const nameless[] = {
		"", " ", "-:", "/", "-:/", "f:", ":", "-: vfs_read"
	};

	for (size_t i = 0; i < ARRAY_SIZE(nameless); i++)
		if (pattern_is_valid(nameless[i]))
			fail_msg("\"%s\" is valid", nameless[i]);
}

struct comparison_with_doctor {
	const char *text;
	bool has_fault;
	bool is_quoted;
};

static int compare_finding(const struct tapline_finding *finding, void *context)
{
	struct comparison_with_doctor *comparison = context;

	if (finding->fix && strstr("privilege lockdown lttng", finding->check)) {
		comparison->has_fault = true;
		comparison->is_quoted |= strstr(comparison->text, finding->message) &&
					 strstr(comparison->text, finding->fix);
	}
	return 0;
}

/* Neither call loads anything. */
static void test_a_bridge_that_fails_to_load_gets_the_doctors_diagnosis(void **state)
{
	struct tapline_error *error = NULL;
	int code = lttng_explain_load(&error, -EKEYREJECTED);
	AUTO_FREE char *text = error_text(error);
	struct comparison_with_doctor comparison = { .text = text };

	tapline_error_destroy(error);
	if (code == -EPROTO)
		return; /* This machine has two versions of LTTng, which is said first. */
	assert_int_equal(tapline_diagnose(compare_finding, &comparison), 0);
	assert_non_null(strstr(text, "cannot load tapline_lttng.ko: "));
	assert_true(comparison.has_fault ? comparison.is_quoted : !!strstr(text, "signature"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_fields_get_the_kernels_names_and_types),
		cmocka_unit_test(test_a_listing_defines_the_same_event_again),
		cmocka_unit_test(test_a_glob_is_listed_as_each_of_its_matches),
		cmocka_unit_test(test_a_name_that_the_kernel_would_give_twice_is_refused),
		cmocka_unit_test(test_patterns_choose_by_name_then_target_then_fields),
		cmocka_unit_test(test_a_pattern_with_no_name_never_means_everything),
		cmocka_unit_test(test_a_bridge_that_fails_to_load_gets_the_doctors_diagnosis),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
