// SPDX-License-Identifier: LGPL-2.1-or-later
/* The facts that tell which kernel a recording came from. */
#include <elf.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <time.h>

#include "kernel/types/elf_file.h"
#include "recording/manifest.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/units.h"

#define NOTE_ALIGNMENT 4

static struct build_id kernel_build_id(void)
{
	AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	char notes[4096];
	ssize_t got = fd < 0 ? 0 : read(fd, notes, sizeof(notes));
	size_t size = got < 0 ? 0 : got;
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
	struct first_line boot = first_line("/proc/sys/kernel/random/boot_id");
	char build[BUILD_ID_TEXT_MAX], date[32];
	time_t seconds = (time_t)(manifest->wall_start / NS_PER_SECOND);
	struct build_id id = kernel_build_id();
	struct utsname system = { 0 };
	const struct fact facts[] = {
		{ "hostname", system.nodename },
		{ "kernel_release", system.release },
		{ "kernel_version", system.version },
		{ "kernel_build_id", build_id_text(&id, build) },
		{ "machine", system.machine },
		{ "boot_id", boot.text },
		{ "date", date },
		{ "tapline_version", TAPLINE_VERSION },
	};
	struct tm parts;
	int result = 0;

	uname(&system);
	strftime(date, sizeof(date), "%FT%TZ", gmtime_r(&seconds, &parts));
	for (size_t i = 0; !result && i < ARRAY_SIZE(facts); i++)
		result = manifest_add_fact(manifest, facts[i].key, facts[i].value);
	return result;
}
