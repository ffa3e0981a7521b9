// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/abi_names.h"

#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/errno_names.h"

#define ACCESS_MODE 3U

/* This machine's own headers will not do: --btf can name another architecture's kernel. */
static const struct {
	const char *name;
	uint32_t x86_64;
	uint32_t arm64; /* 0 if it is the same */
} open_flags[] = {
	{ "O_CREAT", 0100, 0 },
	{ "O_EXCL", 0200, 0 },
	{ "O_NOCTTY", 0400, 0 },
	{ "O_TRUNC", 01000, 0 },
	{ "O_APPEND", 02000, 0 },
	{ "O_NONBLOCK", 04000, 0 },
	{ "O_SYNC", 04010000, 0 }, /* includes O_DSYNC */
	{ "O_DSYNC", 010000, 0 },
	{ "O_ASYNC", 020000, 0 },
	{ "O_DIRECT", 040000, 0200000 },
	{ "O_LARGEFILE", 0100000, 0400000 },
	{ "O_TMPFILE", 020200000, 020040000 }, /* includes O_DIRECTORY */
	{ "O_DIRECTORY", 0200000, 040000 },
	{ "O_NOFOLLOW", 0400000, 0100000 },
	{ "O_NOATIME", 01000000, 0 },
	{ "O_CLOEXEC", 02000000, 0 },
	{ "O_PATH", 010000000, 0 },
};

static int add_open_flags(enum arch arch, uint64_t mask, struct meaning *meaning)
{
	int err = meaning_add_part(meaning,
				   (struct meaning_part){ .kind = PART_FLAGS, .mask = mask }, "|");

	for (size_t i = 0; !err && i < ARRAY_SIZE(open_flags); i++)
		err = meaning_add_name(meaning, open_flags[i].name,
				       arch == ARCH_ARM64 && open_flags[i].arm64 ?
					       open_flags[i].arm64 :
					       open_flags[i].x86_64);
	return err;
}

static int add_access_mode(struct meaning *meaning)
{
	static const char *const names[] = { "O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE" };
	static const struct meaning_part mode = { .kind = PART_CHOICE, .mask = ACCESS_MODE };
	static const struct meaning_part bar = {
		.kind = PART_TEXT,
		.test = { .mask = ~(uint64_t)ACCESS_MODE, .is_negated = true },
	};
	int err = meaning_add_part(meaning, mode, "");

	for (size_t i = 0; !err && i < ARRAY_SIZE(names); i++)
		err = meaning_add_name(meaning, names[i], i);
	return err ?: meaning_add_part(meaning, bar, "|");
}

static int add_mode_bits(struct meaning *meaning)
{
#define BITS(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		uint32_t value;
	} bits[] = {
		BITS(S_IFMT),  BITS(S_IFSOCK), BITS(S_IFLNK), BITS(S_IFREG), BITS(S_IFBLK),
		BITS(S_IFDIR), BITS(S_IFCHR),  BITS(S_IFIFO), BITS(S_ISUID), BITS(S_ISGID),
		BITS(S_ISVTX), BITS(S_IRWXU),  BITS(S_IRUSR), BITS(S_IWUSR), BITS(S_IXUSR),
		BITS(S_IRWXG), BITS(S_IRGRP),  BITS(S_IWGRP), BITS(S_IXGRP), BITS(S_IRWXO),
		BITS(S_IROTH), BITS(S_IWOTH),  BITS(S_IXOTH),
	};
#undef BITS
	int err = meaning_add_part(meaning,
				   (struct meaning_part){ .kind = PART_FLAGS, .mask = UINT16_MAX },
				   "|");

	for (size_t i = 0; !err && i < ARRAY_SIZE(bits); i++)
		err = meaning_add_name(meaning, bits[i].name, bits[i].value);
	return err;
}

static int add_signals(struct meaning *meaning)
{
	int err = meaning_add_part(meaning,
				   (struct meaning_part){ .kind = PART_CHOICE, .mask = UINT32_MAX },
				   "");

	for (int number = 1; !err && number <= LAST_SIGNAL; number++)
		err = meaning_add_name(meaning, signal_name(number), number);
	return err;
}

int abi_names_create(enum arch arch, enum abi_names which, struct meaning **meaning)
{
	*meaning = meaning_create(which == NAMES_SIGNALS ? MEANING_CHOICE : MEANING_FLAGS);
	if (!*meaning)
		return -ENOMEM;
	switch (which) {
	case NAMES_OPEN_FLAGS:
		return add_access_mode(*meaning) ?:
			       add_open_flags(arch, ~(uint64_t)ACCESS_MODE, *meaning);
	case NAMES_DESCRIPTOR_FLAGS:
		return add_open_flags(arch, UINT32_MAX, *meaning);
	case NAMES_MODE_BITS:
		return add_mode_bits(*meaning);
	case NAMES_SIGNALS:
		break;
	}
	return add_signals(*meaning);
}
