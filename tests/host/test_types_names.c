// SPDX-License-Identifier: GPL-2.0
/* From names to sites, in a kernel's BTF and in modules' files. */
#include "test_types.h"

#define SOURCES "$F/names_first.c $F/names_second.c"

static int build_fixtures(void **state)
{
	if (enter_scratch(state))
		return -1;
	build_module("names.ko", "-g", SOURCES);
	build_module("other.ko", "-g -DNAME='\"other_one\"' -DLICENSE='\"Proprietary\"'", SOURCES);
	shell("cp names.ko btf.ko && pahole -J --btf_base \"$TAPLINE_TEST_BTF\" btf.ko && "
	      "strip -g btf.ko && strip -g -o bare.ko names.ko");
	return 0;
}

static void refuse(find_fn find, struct tapline_target *target, const char *module,
		   const char *name, int code, const char *expected)
{
	struct tapline_error *error = NULL;
	struct sites sites;

	assert_refusal(find(target, &(struct lookup){ module, name, false }, &sites, &error), code,
		       &error, expected);
}

static void assert_symbols(find_fn find, struct tapline_target *target, const char *name,
			   const char *expected)
{
	char text[256] = "";
	struct sites sites;

	assert_int_equal(find(target, &(struct lookup){ "names", name, false }, &sites, NULL), 0);
	for (size_t i = 0; i < sites.count; i++)
		snprintf(text + strlen(text), sizeof(text) - strlen(text), "%s%s", i ? " " : "",
			 sites.items[i].symbol);
	free(sites.items);
	assert_string_equal(text, expected);
}

static void a_modules_function_is_placed_by_symbol_and_build_id(void **state)
{
	TARGET(target, "names.ko");
	struct site site = function(target, "driver");

	(void)state;
	assert_string_equal(site.place.module, "names");
	assert_string_equal(site.place.symbol, "driver");
	assert_int_equal(site.place.build_id_size, 20);
	shell("readelf -n names.ko | grep -q 'Build ID: %02x%02x%02x'", site.place.build_id[0],
	      site.place.build_id[1], site.place.build_id[2]);
	assert_null(site.warning);
	assert_null(site.irregular);
}

static void static_namesakes_are_listed_and_each_keeps_its_prototype(void **state)
{
	TARGET(target, "names.ko");

	(void)state;
	refuse(target_find_functions, target, NULL, "twin", -ENOTUNIQ, "twin@2");
	refuse(target_find_functions, target, NULL, "twin@3", -ENOENT, "only 2 functions");
	refuse(target_find_functions, target, NULL, "twin@x", -EINVAL, "write @all");
	assert_string_equal(function(target, "twin@1").prototype->text,
			    "int twin(int apples, enum colour colour)");
	assert_string_equal(function(target, "twin@2").prototype->text,
			    "long twin(struct opaque *pears, enum shade shade)");
	assert_int_equal(function(target, "twin@2").place.ordinal, 1);
	assert_symbols(target_find_functions, target, "twin@all", "twin twin");
}

static void init_code_counts_after_its_namesakes(void **state)
{
	TARGET(target, "names.ko");

	(void)state;
	assert_string_equal(function(target, "early@1").prototype->text, "int early(int noon)");
	assert_string_equal(function(target, "early@2").prototype->text, "int early(int dawn)");
}

static void btf_lends_no_prototype_to_namesakes(void **state)
{
	TARGET(target, "btf.ko");

	(void)state;
	assert_non_null(function(target, "driver").prototype);
	assert_null(function(target, "twin@1").prototype);
	assert_non_null(strstr(function(target, "twin@2").no_prototype, "several functions"));
}

static void a_copy_has_the_arguments_that_dwarf_proves(void **state)
{
	TARGET(target, "names.ko");
	struct site constant = function(target, "constant"), scalar = function(target, "scalar");

	(void)state;
	assert_string_equal(constant.name, "constant");
	assert_string_equal(constant.symbol, "constant.constprop.0");
	assert_non_null(strstr(constant.warning, "constant.constprop.0"));
	assert_layout(constant.prototype, "=90 0 1 -> 0");
	assert_string_equal(scalar.symbol, "scalar.isra.0");
	assert_layout(scalar.prototype, "? 2 -> ?");
}

static void an_arm64_copy_is_found_behind_the_room_for_ftrace(void **state)
{
	struct tapline_target_options options = { sizeof(options), "arm64.vmlinux" };
	AUTO(close_target) struct tapline_target *target = NULL;

	(void)state;
	shell("aarch64-linux-gnu-gcc -O2 -g -r -nostdlib -Wl,--build-id -mbranch-protection=bti "
	      "-fpatchable-function-entry=4,2 -o arm64.ko " SOURCES " && "
	      "echo 'int x;' | aarch64-linux-gnu-gcc -gbtf -c -xc -o arm64.vmlinux -");
	assert_int_equal(tapline_target_create(&options, &target, NULL), 0);
	assert_int_equal(tapline_target_add_module(target, "arm64.ko", NULL), 0);
	assert_layout(function(target, "constant").prototype, "=90 0 1 -> 0");
	assert_string_equal(function(target, "twin@2").prototype->arguments[0].name, "pears");
}

static void without_dwarf_a_copy_has_no_arguments(void **state)
{
	TARGET(target, "bare.ko");
	struct site site = function(target, "scalar");

	(void)state;
	assert_null(site.prototype);
	assert_non_null(site.irregular);
	assert_non_null(strstr(site.no_prototype, "--module"));
	assert_null(function(target, "driver").irregular);
}

static void parts_warn_renames_are_regular_and_cold_code_is_refused(void **state)
{
	TARGET(target, "names.ko");

	(void)state;
	assert_non_null(strstr(function(target, "halved").warning, "missed"));
	assert_layout(function(target, "halved").prototype, "? -> ?");
	assert_layout(function(target, "promoted").prototype, "0 -> 0 in 1");
	refuse(target_find_functions, target, NULL, "driver.cold", -EINVAL, "probe driver");
	assert_symbols(target_find_functions, target, "driver*", "driver");
	assert_symbols(target_find_functions, target, "*ar", "scalar.isra.0");
}

static void each_way_to_be_missing_has_its_message(void **state)
{
	TARGET(target, "names.ko");
	find_fn find = target_find_functions;

	(void)state;
	refuse(find, target, "names", "vanished", -ENOENT, "was inlined into every caller");
	refuse(find, target, NULL, "context_switch", -ENOENT, "probably inlined");
	refuse(find, target, NULL, "contxt_switch", -ENOENT, "did you mean \"context_switch\"");
	refuse(find, target, NULL, "vfs_raed", -ENOENT, "did you mean \"vfs_read\"");
	refuse(find, target, "names", "total", -ENOENT, "is a variable");
	refuse(find, target, NULL, "sched_switch", -ENOENT, "write 't sched_switch'");
	refuse(find, target, "nmaes", "driver", -ENODEV, "did you mean \"names\"");
	refuse(find, target, "names", "zz*", -ENOENT, "matches");
	refuse(target_find_tracepoints, target, NULL, "sched_swich", -ENOENT, "\"sched_switch\"");
	refuse(target_find_tracepoints, target, NULL, "vfs_read", -ENOENT, "write 'f vfs_read'");
}

static void a_module_picks_among_namesakes(void **state)
{
	TARGET(target, "names.ko");

	(void)state;
	assert_int_equal(tapline_target_add_module(target, "other.ko", NULL), 0);
	refuse(target_find_functions, target, NULL, "driver", -ENOTUNIQ, "other_one:driver");
	assert_string_equal(
		only_site(target_find_functions, target, "other-one", "driver").place.module,
		"other_one");
}

static void a_kprobe_stays_within_its_function(void **state)
{
	const struct lookup lookup = { .name = "driver" };
	struct tapline_error *error = NULL;
	TARGET(target, "names.ko");
	struct sites sites;

	(void)state;
	assert_int_equal(target_find_kprobes(target, &lookup, 4, &sites, NULL), 0);
	assert_int_equal(sites.items[0].place.offset, 4);
	free(sites.items);
	assert_refusal(target_find_kprobes(target, &lookup, 4096, &sites, &error), -ERANGE, &error,
		       "past the end of driver");
}

static void a_tracepoints_arguments_start_at_word_1(void **state)
{
	TARGET(target, "names.ko");
	struct site site = only_site(target_find_tracepoints, target, NULL, "ticked");

	(void)state;
	assert_string_equal(site.place.module, "names");
	assert_string_equal(site.prototype->text, "void ticked(int count, struct item item)");
	assert_layout(site.prototype, "1 2..3 -> - in 4");
	assert_layout(only_site(target_find_tracepoints, target, NULL, "kfree").prototype,
		      "1 2 -> - in 3");
}

static void a_bare_tracepoint_answers_to_its_name_without_tp(void **state)
{
	TARGET(target, "names.ko");
	struct site site = only_site(target_find_tracepoints, target, NULL, "bare");

	(void)state;
	assert_string_equal(site.name, "bare");
	assert_string_equal(site.place.symbol, "bare_tp");
	assert_string_equal(site.prototype->text, "void bare(void)");
	assert_symbols(target_find_tracepoints, target, "b*e", "bare_tp");
}

static void a_proprietary_module_has_no_tracepoints(void **state)
{
	TARGET(target, "other.ko");

	(void)state;
	refuse(target_find_tracepoints, target, NULL, "ticked", -ENOTRECOVERABLE, "licence");
	refuse(target_find_tracepoints, target, "other_one", "any", -ENOTRECOVERABLE,
	       "'f other_one:");
}

static void types_and_variables_are_sought_in_the_module_first(void **state)
{
	struct tapline_error *error = NULL;
	TARGET(target, "names.ko");
	struct type type = type_inner(function(target, "driver").prototype->arguments[1].type);
	struct variable variable;
	int64_t value;

	(void)state;
	assert_int_equal(type_kind(type), TYPE_FORWARD);
	assert_int_equal(type_size(target_complete_type(target, "names", type)), 4);
	assert_int_equal(target_find_struct(target, "names", "struct item", &type, NULL), 0);
	assert_int_equal(type_size(type), 16);
	assert_int_equal(target_find_struct(target, "names", "atomic_t", &type, NULL), 0);
	assert_refusal(target_find_struct(target, NULL, "task_strcut", &type, &error), -ENOENT,
		       &error, "\"task_struct\"");
	assert_int_equal(target_find_enumerator(target, "names", "DARK", &value), 0);
	assert_int_equal(value, 9);
	assert_int_equal(target_find_enumerator(target, "names", "SHARED", &value), -ENOTUNIQ);
	assert_int_equal(target_find_enumerator(target, "names", "RPM_INVALID", &value), 0);
	assert_int_equal(value, -1);
	assert_int_equal(target_find_variable(target, &(struct lookup){ .name = "total" }, "names",
					      &variable, NULL),
			 0);
	assert_string_equal(variable.place.module, "names");
	assert_int_equal(type_size(variable.type), 8);
}

static int resolve_listed(const struct tapline_listing *listing, void *target)
{
	AUTO_FREE char *name = strdup(listing->name);
	char *colon = strchr(name, ':');
	struct site site;

	*colon = '\0';
	site = only_site(listing->kind == TAPLINE_LIST_FUNCTIONS ? target_find_functions :
								   target_find_tracepoints,
			 target, name, colon + 1);
	assert_string_equal(site.prototype->text, listing->declaration);
	function_called();
	return 0;
}

static void every_listed_name_resolves_to_what_was_listed(void **state)
{
	struct tapline_list_options options = { .size = sizeof(options), .pattern = "names:*" };
	struct tapline_error *error = NULL;
	TARGET(target, "names.ko");

	(void)state;
	expect_function_calls(resolve_listed, 13);
	assert_int_equal(tapline_target_list(target, &options, resolve_listed, target, NULL), 0);
	options.pattern = "no_such_thing";
	assert_refusal(tapline_target_list(target, &options, resolve_listed, target, &error),
		       -ENOENT, &error, "'*no_such_thing*'");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_modules_function_is_placed_by_symbol_and_build_id),
		cmocka_unit_test(static_namesakes_are_listed_and_each_keeps_its_prototype),
		cmocka_unit_test(init_code_counts_after_its_namesakes),
		cmocka_unit_test(btf_lends_no_prototype_to_namesakes),
		cmocka_unit_test(a_copy_has_the_arguments_that_dwarf_proves),
		cmocka_unit_test(an_arm64_copy_is_found_behind_the_room_for_ftrace),
		cmocka_unit_test(without_dwarf_a_copy_has_no_arguments),
		cmocka_unit_test(parts_warn_renames_are_regular_and_cold_code_is_refused),
		cmocka_unit_test(each_way_to_be_missing_has_its_message),
		cmocka_unit_test(a_module_picks_among_namesakes),
		cmocka_unit_test(a_kprobe_stays_within_its_function),
		cmocka_unit_test(a_tracepoints_arguments_start_at_word_1),
		cmocka_unit_test(a_bare_tracepoint_answers_to_its_name_without_tp),
		cmocka_unit_test(a_proprietary_module_has_no_tracepoints),
		cmocka_unit_test(types_and_variables_are_sought_in_the_module_first),
		cmocka_unit_test(every_listed_name_resolves_to_what_was_listed),
	};

	return cmocka_run_group_tests(tests, build_fixtures, leave_scratch);
}
