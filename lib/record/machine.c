// SPDX-License-Identifier: LGPL-2.1-or-later
/* The facts that tell which kernel a recording came from. */
#include <elf.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <time.h>

#include "record/manifest.h"
#include "types/elf_file.h"
#include "util/cleanup.h"

#define NS_PER_SECOND ((uint64_t)1000000000)
#define NOTE_ALIGNMENT 4

/* 0 if it cannot be read. */
static size_t read_start(const char *path, char *bytes, size_t room)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? 0 : read(fd, bytes, room);

	return size < 0 ? 0 : size;
}

static struct build_id kernel_build_id(void)
{
	char notes[4096];
	size_t size = read_start("/sys/kernel/notes", notes, sizeof(notes));
	struct build_id id = { 0 };

	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
		size_t name = at + sizeof(Elf64_Nhdr), content;
		Elf64_Nhdr note;

		memcpy(&note, notes + at, sizeof(note));
		content = name + round_up_to(note.n_namesz, NOTE_ALIGNMENT);
		at = content + round_up_to(note.n_descsz, NOTE_ALIGNMENT);
		if (at <= size && note.n_type == NT_GNU_BUILD_ID &&
		    note.n_namesz == sizeof(ELF_NOTE_GNU) && note.n_descsz <= sizeof(id.bytes) &&
		    !memcmp(notes + name, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU))) {
			id.size = note.n_descsz;
			memcpy(id.bytes, notes + content, id.size);
			break;
		}
	}
	return id;
}

int manifest_describe_machine(struct manifest *manifest)
{
	char build[BUILD_ID_TEXT_MAX], boot[40] = "", date[32];
	time_t seconds = (time_t)(manifest->wall_start / NS_PER_SECOND);
	struct build_id id = kernel_build_id();
	struct utsname system = { 0 };
	const struct fact facts[] = {
		{ "hostname", system.nodename },
		{ "kernel_release", system.release },
		{ "kernel_version", system.version },
		{ "kernel_build_id", build_id_text(&id, build) },
		{ "machine", system.machine },
		{ "boot_id", boot },
		{ "date", date },
		{ "tapline_version", TAPLINE_VERSION },
	};
	struct tm parts;
	int result = 0;

	uname(&system);
	read_start("/proc/sys/kernel/random/boot_id", boot, sizeof(boot) - 1);
	boot[strcspn(boot, "\n")] = '\0';
	strftime(date, sizeof(date), "%FT%TZ", gmtime_r(&seconds, &parts));
	for (size_t i = 0; !result && i < ARRAY_SIZE(facts); i++)
		result = manifest_add_fact(manifest, facts[i].key, facts[i].value);
	return result;
}
