// SPDX-License-Identifier: GPL-2.0
/* The files that types come from: compressed, foreign and damaged. */
#include "test_types.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/stat.h>

#define DRIVER "long driver(struct item *item, struct opaque *opaque, long n)"

static int build_fixtures(void **state)
{
	if (enter_scratch(state))
		return -1;
	build_module("names.ko", "-g", "$F/names_first.c $F/names_second.c");
	shell("cp names.ko btf.ko && pahole -J --btf_base \"$TAPLINE_TEST_BTF\" btf.ko && "
	      "strip -g btf.ko && strip -g -o bare.ko names.ko");
	return 0;
}

static void save_btf(struct btf *btf, const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "w");
	uint32_t size;
	const void *data = btf__raw_data(btf, &size);

	assert_int_equal(fwrite(data, 1, size, file), size);
}

/* A kernel of which only one register is known. */
static void save_kernel(const char *path, const char *register_name)
{
	struct btf *btf = btf__new_empty();
	int word = btf__add_int(btf, "long unsigned int", 8, 0);

	btf__add_struct(btf, "pt_regs", 8);
	btf__add_field(btf, register_name, word, 0, 0);
	save_btf(btf, path);
	btf__free(btf);
}

static int create(const char *path, struct tapline_target **target, struct tapline_error **error)
{
	struct tapline_target_options options = { sizeof(options), path };

	return tapline_target_create(&options, target, error);
}

static void compressed_modules_give_their_dwarf(void **state)
{
	static const char *const paths[] = { "names.ko.xz", "names.ko.zst", "names.ko.gz",
					     "sections.ko" };

	(void)state;
	shell("xz -k --check=crc32 names.ko && zstd -q names.ko && gzip -k names.ko && "
	      "objcopy --compress-debug-sections=zlib names.ko sections.ko");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		TARGET(target, paths[i]);

		assert_string_equal(function(target, "driver").prototype->text, DRIVER);
	}
}

static void what_is_no_module_is_refused(void **state)
{
	static const char *const paths[] = {
		"empty", "text", "cut.zst", "cut.xz", "fifo", "/bin/sh"
	};
	struct tapline_error *error = NULL;
	TARGET(target, NULL);

	(void)state;
	shell(": >empty && echo hello >text && mkfifo fifo && "
	      "zstd -qc names.ko | head -c 500 >cut.zst && xz -c names.ko | head -c 500 >cut.xz");
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		assert_refusal(tapline_target_add_module(target, paths[i], &error), -ENOEXEC,
			       &error, "is not a kernel module");
	assert_refusal(tapline_target_add_module(target, "missing", &error), -ENOENT, &error,
		       "cannot read missing");
}

static void two_builds_of_one_module_are_refused(void **state)
{
	struct tapline_error *error = NULL;
	TARGET(target, "names.ko");

	(void)state;
	build_module("rebuilt.ko", "-g", "$F/names_first.c");
	assert_int_equal(tapline_target_add_module(target, "names.ko", NULL), 0);
	assert_refusal(tapline_target_add_module(target, "rebuilt.ko", &error), -EEXIST, &error,
		       "two builds");
}

static void the_architecture_is_told_from_btf(void **state)
{
	AUTO(close_target) struct tapline_target *target = NULL;
	struct tapline_error *error = NULL;

	(void)state;
	save_kernel("riscv.btf", "epc");
	assert_refusal(create("riscv.btf", &target, &error), -ENOEXEC, &error,
		       "neither x86-64 nor");
	save_kernel("arm64.btf", "orig_x0");
	assert_int_equal(create("arm64.btf", &target, NULL), 0);
	assert_int_equal(target_arch(target), ARCH_ARM64);
	assert_refusal(tapline_target_add_module(target, "names.ko", &error), -ENOEXEC, &error,
		       "built for x86-64, but the kernel for arm64");
}

static void btf_is_taken_from_an_elf_vmlinux(void **state)
{
	AUTO(close_target) struct tapline_target *target = NULL;
	struct tapline_error *error = NULL;

	(void)state;
	shell("objcopy --add-section .BTF=\"$TAPLINE_TEST_BTF\" bare.ko vmlinux && "
	      "head -c 5000 \"$TAPLINE_TEST_BTF\" >cut.btf && echo hello >hello");
	assert_refusal(create("bare.ko", &target, &error), -ENODATA, &error, "no .BTF section");
	assert_refusal(create("btf.ko", &target, &error), -EINVAL, &error, "--module");
	assert_refusal(create("cut.btf", &target, &error), -EINVAL, &error, "damaged");
	assert_refusal(create("hello", &target, &error), -EPROTO, &error, "neither raw BTF");
	assert_int_equal(create("vmlinux", &target, NULL), 0);
	assert_non_null(function(target, "vfs_read").prototype);
}

static void btf_made_for_another_kernel_is_not_used(void **state)
{
	AUTO(close_target) struct tapline_target *target = NULL;
	struct btf *grown = btf__parse_raw(getenv("TAPLINE_TEST_BTF"));

	(void)state;
	btf__add_fwd(grown, "one_more_type", BTF_FWD_STRUCT);
	save_btf(grown, "grown.btf");
	btf__free(grown);
	assert_int_equal(create("grown.btf", &target, NULL), 0);
	assert_int_equal(tapline_target_add_module(target, "btf.ko", NULL), 0);
	assert_null(function(target, "driver").prototype);
	assert_non_null(strstr(function(target, "driver").no_prototype, "another kernel"));
}

static void a_distilled_base_is_resolved_to_the_kernels_types(void **state)
{
	struct btf *base = btf__new_empty(), *split;
	int list_head = btf__add_struct(base, "list_head", 16), pointer, type;
	struct member member;

	(void)state;
	split = btf__new_empty_split(base);
	pointer = btf__add_ptr(split, list_head);
	type = btf__add_func_proto(split, 0);
	btf__add_func_param(split, "head", pointer);
	btf__add_func(split, "driver", BTF_FUNC_GLOBAL, type);
	save_btf(base, "base.btf");
	save_btf(split, "split.btf");
	btf__free(split);
	btf__free(base);
	shell("objcopy --add-section .BTF=split.btf --add-section .BTF.base=base.btf bare.ko distilled.ko");

	TARGET(target, "distilled.ko");
	const struct prototype *prototype = function(target, "driver").prototype;

	assert_string_equal(prototype->text, "void driver(struct list_head *head)");
	assert_true(type_find_member(type_inner(prototype->arguments[0].type), "prev", &member));
	assert_int_equal(member.bit_offset, 64);
}

static void damage(const char *path, unsigned int *seed)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY);
	struct stat status;

	assert_int_equal(fstat(fd, &status), 0);
	for (int i = 0; i < 4; i++) {
		unsigned char byte = rand_r(seed);

		assert_int_equal(pwrite(fd, &byte, 1, rand_r(seed) % status.st_size), 1);
	}
}

static int count_listing(const struct tapline_listing *listing, void *count)
{
	*(size_t *)count += listing->declaration != NULL;
	return 0;
}

static void damaged_modules_are_survived(void **state)
{
	struct tapline_list_options options = { .size = sizeof(options), .pattern = "names:*" };
	unsigned int seed = 1;
	size_t described = 0;

	(void)state;
	save_kernel("small.btf", "orig_ax");
	shell("cp names.ko small.ko && pahole -J --btf_base small.btf small.ko && strip -g small.ko && "
	      "for i in $(seq 0 99); do cp names.ko $((2 * i)).ko; cp small.ko $((2 * i + 1)).ko; done");
	for (int i = 0; i < 200; i++) {
		AUTO(close_target) struct tapline_target *target = NULL;
		struct sites sites;
		char path[32];

		snprintf(path, sizeof(path), "%d.ko", i);
		damage(path, &seed);
		assert_int_equal(create("small.btf", &target, NULL), 0);
		if (tapline_target_add_module(target, path, NULL))
			continue;
		tapline_target_list(target, &options, count_listing, &described, NULL);
		if (!target_find_functions(target, &(struct lookup){ .name = "*" }, &sites, NULL))
			free(sites.items);
	}
	assert_true(described > 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(compressed_modules_give_their_dwarf),
		cmocka_unit_test(what_is_no_module_is_refused),
		cmocka_unit_test(two_builds_of_one_module_are_refused),
		cmocka_unit_test(the_architecture_is_told_from_btf),
		cmocka_unit_test(btf_is_taken_from_an_elf_vmlinux),
		cmocka_unit_test(btf_made_for_another_kernel_is_not_used),
		cmocka_unit_test(a_distilled_base_is_resolved_to_the_kernels_types),
		cmocka_unit_test(damaged_modules_are_survived),
	};

	return cmocka_run_group_tests(tests, build_fixtures, leave_scratch);
}
