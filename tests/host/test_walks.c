// SPDX-License-Identifier: GPL-2.0
/* Paths and lists of strings, as a hit reads them. */
#include <setjmp.h>
#include <stdarg.h>

#include "run/walk.h"

#include <cmocka.h>

struct mount {
	const struct mount *parent;
	const struct dentry *mountpoint;
	struct vfsmount mnt;
};

static const struct tapline_plan plan = {
	.mount = { offsetof(struct mount, mnt), offsetof(struct mount, parent),
		   offsetof(struct mount, mountpoint) },
};
static const struct inode inode = { .i_ino = 42 };
static struct hlist_node *bucket;
static u64 room[(TAPLINE_MAX_STRING + 1) / sizeof(u64) + 2];

static struct dentry child(struct dentry *parent, const char *name)
{
	return (struct dentry){ parent, { strlen(name), name }, { .pprev = &bucket }, &inode };
}

static struct walk walk(enum tapline_value_kind kind, unsigned int flags, const void *address,
			size_t longest)
{
	const struct tapline_value value = { .kind = kind, .flags = flags };

	return walk_read(&(struct program){ .spec = &plan }, &value, (uintptr_t)address, -1,
			 (char *)room, longest);
}

static void assert_text(struct walk got, const char *text, unsigned int flags)
{
	((char *)room)[got.size] = '\0';
	assert_string_equal((char *)room, text);
	assert_int_equal(got.flags, flags);
}

static struct walk path_of(const struct mount *mount, const struct dentry *dentry)
{
	return walk(TAPLINE_VALUE_STRING, TAPLINE_VALUE_PATH, &(struct path){ &mount->mnt, dentry },
		    TAPLINE_MAX_STRING);
}

static void a_path_crosses_mounts_and_a_dentry_does_not(void **state)
{
	struct dentry root = child(&root, "/"), home = child(&root, "home");
	struct dentry disk = child(&disk, "/"), bound = child(&disk, "bound");
	struct dentry file = child(&bound, "file"), outside = child(&disk, "outside");
	struct mount top = { &top, &root, { &root } }, below = { &top, &home, { &bound } };

	assert_text(path_of(&top, &root), "/", 0);
	assert_text(path_of(&below, &bound), "/home", 0);
	assert_text(path_of(&below, &file), "/home/file", 0);
	assert_text(path_of(&below, &outside), ".../outside", TAPLINE_REF_CUT);
	assert_text(walk(TAPLINE_VALUE_STRING, TAPLINE_VALUE_DENTRY, &file, 99), "/bound/file", 0);
	assert_text(walk(TAPLINE_VALUE_STRING, TAPLINE_VALUE_DENTRY, &file, 4), "/bou",
		    TAPLINE_REF_CUT);
	file.d_hash.pprev = NULL;
	assert_text(path_of(&below, &file), "/home/file (deleted)", 0);
}

static void pipes_and_their_like_have_the_names_that_proc_gives_them(void **state)
{
	static const char *const cases[][3] = {
		{ "pipefs", "", "pipe:[42]" },
		{ "sockfs", "TCP", "socket:[42]" },
		{ "anon_inodefs", "[eventfd]", "anon_inode:[eventfd]" },
		{ "tmpfs", "memfd:x", "/memfd:x (deleted)" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct dentry root = child(&root, "/"), file = child(&file, cases[i][1]);
		struct mount top = { &top, &root, { &root } };

		file.d_op = &(struct dentry_operations){ &file };
		file.d_sb = &(struct super_block){ &(struct file_system_type){ cases[i][0] } };
		assert_text(path_of(&top, &file), cases[i][2], 0);
	}
}

static void a_path_with_no_end_is_cut_and_a_doubtful_one_is_unreadable(void **state)
{
	struct dentry root = child(&root, "/"), one, other = child(&one, "b");
	struct mount top = { &top, &root, { &root } };
	char name[201] = "";
	struct walk got;

	one = child(&other, "a");
	got = path_of(&top, &one);
	assert_int_equal(got.flags, TAPLINE_REF_CUT);
	assert_int_equal(got.size, 3 + 2 * (TAPLINE_MAX_PATH_STEPS + 1));
	assert_memory_equal(room, ".../a/b", 7);
	one = child(&other, memset(name, 'x', sizeof(name) - 1));
	got = path_of(&top, &one);
	assert_int_equal(got.flags, TAPLINE_REF_CUT);
	assert_in_range(got.size, TAPLINE_MAX_STRING - sizeof(name), TAPLINE_MAX_STRING);

	one = child((struct dentry *)8, "a");
	assert_text(path_of(&top, &one), "", TAPLINE_REF_FAULT);
	shim.renames = 1;
	assert_text(path_of(&top, &root), "", TAPLINE_REF_FAULT);
	shim.renames = 0;
}

static void a_list_ends_at_null_and_marks_what_it_lacks(void **state)
{
	static const char *endless[TAPLINE_MAX_LIST + 1];
	const char *words[] = { "ls", "", "-l", NULL };
	struct walk got = walk(TAPLINE_VALUE_BYTES, TAPLINE_VALUE_LIST, words, 99);

	assert_int_equal(got.size, 10);
	assert_memory_equal(room, "\1ls\0\1\0\1-l", 10);
	assert_text(walk(TAPLINE_VALUE_STRING, TAPLINE_VALUE_LIST, words, 6), "ls  -l", 0);
	assert_text(walk(TAPLINE_VALUE_STRING, TAPLINE_VALUE_LIST, words, 5), "ls  -",
		    TAPLINE_REF_CUT);
	assert_text(walk(TAPLINE_VALUE_STRING, TAPLINE_VALUE_LIST, NULL, 5), "", TAPLINE_REF_FAULT);

	words[1] = (char *)8;
	got = walk(TAPLINE_VALUE_BYTES, TAPLINE_VALUE_LIST, words, 99);
	assert_int_equal(got.unreadable_elements, 1);
	assert_memory_equal(room, "\1ls\0\2\0\1-l", 10);
	assert_text(walk(TAPLINE_VALUE_STRING, TAPLINE_VALUE_LIST, words, 99), "ls ",
		    TAPLINE_REF_CUT);

	for (size_t i = 0; i <= TAPLINE_MAX_LIST; i++)
		endless[i] = "x";
	got = walk(TAPLINE_VALUE_BYTES, TAPLINE_VALUE_LIST, endless, TAPLINE_MAX_STRING);
	assert_int_equal(got.size, 3 * TAPLINE_MAX_LIST);
	assert_int_equal(got.flags, TAPLINE_REF_CUT);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_crosses_mounts_and_a_dentry_does_not),
		cmocka_unit_test(pipes_and_their_like_have_the_names_that_proc_gives_them),
		cmocka_unit_test(a_path_with_no_end_is_cut_and_a_doubtful_one_is_unreadable),
		cmocka_unit_test(a_list_ends_at_null_and_marks_what_it_lacks),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
