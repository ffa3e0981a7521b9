// SPDX-License-Identifier: LGPL-2.1-or-later
/* The names of gfp_t and fmode_t, from events that print such a value. */
#include <fcntl.h>
#include <limits.h>

#include "kernel/find/object.h"
#include "kernel/find/print_format.h"
#include "util/cleanup.h"
#include "util/file.h"

#define FORMAT_BYTES_MAX ((size_t)1 << 20)

static const struct flag_source {
	const char *type;
	const char *system;
	const char *event;
	const char *field;
} sources[TYPEDEFS_WITH_FLAGS] = {
	{ "gfp_t", "kmem", "kmalloc", "gfp_flags" },
	{ "fmode_t", "nfs", "nfs_atomic_open_enter", "fmode" },
};

/* libtracefs would mount tracefs, which a probe of a function has no business doing. */
static int open_format(const struct flag_source *source)
{
	static const char *const roots[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	char path[PATH_MAX];
	int fd = -1;

	for (size_t i = 0; fd < 0 && i < ARRAY_SIZE(roots); i++) {
		snprintf(path, sizeof(path), "%s/events/%s/%s/format", roots[i], source->system,
			 source->event);
		fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	return fd;
}

static int read_from_event(struct tapline_target *target, const struct flag_source *source,
			   struct meaning **meaning)
{
	struct event event = { source->system, source->event, .place.module = "" };
	AUTO(contents_release) struct contents format = { 0 };
	AUTO_CLOSE int fd = target->is_live ? open_format(source) : -1;
	int err = fd < 0 ? -ENOENT : contents_read(fd, FORMAT_BYTES_MAX, &format);

	if (!err)
		err = parse_event_format(target, format.bytes, &event);
	for (size_t i = 0; !err && i < event.field_count; i++)
		if (!strcmp(event.fields[i].name, source->field))
			return event_field_meaning(target, &event, &event.fields[i], meaning);
	return err == -ENOMEM ? err : 0;
}

/* ___GFP_ZERO_BIT gives __GFP_ZERO. */
static int add_gfp_bit(struct meaning *meaning, const char *enumerator, int64_t bit)
{
	const char *suffix = strrchr(enumerator, '_');
	char name[64];

	if (strncmp(enumerator, "___GFP_", strlen("___GFP_")) != 0 || strcmp(suffix, "_BIT") != 0 ||
	    !strcmp(enumerator, "___GFP_LAST_BIT") || bit < 0 || bit >= 32)
		return 0;
	snprintf(name, sizeof(name), "%.*s", (int)(suffix - enumerator - 1), enumerator + 1);
	return meaning_add_name(meaning, name, 1ULL << bit);
}

/* Newer kernels have the single bits in an enum, which serves where there is no tracefs. */
static int read_gfp_bits(struct tapline_target *target, struct meaning **meaning)
{
	static const struct meaning_part flags = { .kind = PART_FLAGS, .mask = UINT32_MAX };
	struct type bits = target_enum_with(target, "___GFP_ZERO_BIT");
	int err;

	if (!bits.id)
		return 0;
	*meaning = meaning_create(MEANING_FLAGS);
	err = *meaning ? meaning_add_part(*meaning, flags, "|") : -ENOMEM;
	for (size_t i = 0; !err && i < type_enumerator_count(bits); i++) {
		int64_t bit;
		const char *name = type_enumerator(bits, i, &bit);

		err = add_gfp_bit(*meaning, name, bit);
	}
	return err;
}

int target_typedef_meaning(struct tapline_target *target, const char *name,
			   struct meaning **meaning)
{
	size_t i = 0;

	*meaning = NULL;
	while (i < ARRAY_SIZE(sources) && strcmp(name, sources[i].type) != 0)
		i++;
	if (i == ARRAY_SIZE(sources))
		return 0;
	if (!target->typedef_flags[i].is_read) {
		struct meaning **kept = &target->typedef_flags[i].meaning;
		int err = read_from_event(target, &sources[i], kept);

		if (!err && !*kept && !strcmp(name, "gfp_t"))
			err = read_gfp_bits(target, kept);
		if (err) {
			meaning_drop(kept);
			return err;
		}
		target->typedef_flags[i].is_read = true;
	}
	*meaning = meaning_hold(target->typedef_flags[i].meaning);
	return 0;
}
