// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/types/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <zstd.h>

#include "util/cleanup.h"
#include "util/units.h"

#define CHUNK_SIZE 131072
#define INFLATED_MAX (2ULL << 30) /* the kernel loads nothing larger */

static void free_stream(ZSTD_DStream **stream)
{
	ZSTD_freeDStream(*stream);
}

static int inflate_zstd(int from, int to)
{
	AUTO(free_stream) ZSTD_DStream *stream = ZSTD_createDStream();
	AUTO_FREE char *buffer = calloc(2, CHUNK_SIZE);
	size_t unfinished = 1;
	uint64_t total = 0;
	ssize_t got;

	if (!stream || !buffer)
		return -ENOMEM;
	while ((got = read(from, buffer, CHUNK_SIZE)) > 0) {
		ZSTD_inBuffer in = { buffer, got, 0 };

		while (in.pos < in.size) {
			ZSTD_outBuffer out = { buffer + CHUNK_SIZE, CHUNK_SIZE, 0 };

			unfinished = ZSTD_decompressStream(stream, &out, &in);
			total += out.pos;
			if (ZSTD_isError(unfinished) || total > INFLATED_MAX)
				return -ENOEXEC;
			if (write(to, out.dst, out.pos) != (ssize_t)out.pos)
				return -ENOMEM;
		}
	}
	if (got < 0)
		return -errno;
	return unfinished ? -ENOEXEC : 0;
}

static int undo_zstd(struct elf_file *file)
{
	AUTO_CLOSE int packed = -1;
	uint32_t magic;

	if (pread(file->fd, &magic, sizeof(magic), 0) != sizeof(magic) || magic != ZSTD_MAGICNUMBER)
		return 0;
	packed = file->fd;
	file->fd = memfd_create("module", MFD_CLOEXEC);
	return file->fd < 0 ? -errno : inflate_zstd(packed, file->fd);
}

int elf_file_open(struct elf_file *file, const char *path)
{
	struct stat status;
	int result;

	/* Without O_NONBLOCK, a FIFO would make it wait for a writer. */
	*file = (struct elf_file){ .fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) };
	if (file->fd < 0 || fstat(file->fd, &status))
		return -errno;
	if (!S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -ENOEXEC;
	result = undo_zstd(file);
	if (result)
		return result;
	elf_version(EV_CURRENT);
	file->elf = dwelf_elf_begin(file->fd);
	return file->elf && elf_kind(file->elf) == ELF_K_ELF ? 0 : -ENOEXEC;
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	close_descriptor(&file->fd);
	*file = (struct elf_file){ .fd = -1 };
}

const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section)
{
	const char *name = NULL;
	GElf_Shdr header;
	size_t names;

	if (!elf_getshdrstrndx(file->elf, &names) && gelf_getshdr(section, &header))
		name = elf_strptr(file->elf, names, header.sh_name);
	return name ? name : "";
}

struct bytes elf_file_section(const struct elf_file *file, const char *name)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const Elf_Data *data;

		if (strcmp(elf_file_section_name(file, section), name) != 0)
			continue;
		data = elf_rawdata(section, NULL);
		if (data && data->d_buf)
			return (struct bytes){ data->d_buf, data->d_size };
	}
	return (struct bytes){};
}

bool elf_file_arch(const struct elf_file *file, enum arch *arch)
{
	GElf_Ehdr header;

	if (!gelf_getehdr(file->elf, &header) || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	*arch = header.e_machine == EM_AARCH64 ? ARCH_ARM64 : ARCH_X86_64;
	return header.e_machine == EM_AARCH64 || header.e_machine == EM_X86_64;
}

static struct build_id make_build_id(const void *bytes, ssize_t size)
{
	struct build_id id = {};

	if (size > 0 && size <= TAPLINE_BUILD_ID_MAX) {
		id.size = size;
		memcpy(id.bytes, bytes, size);
	}
	return id;
}

struct build_id elf_file_build_id(const struct elf_file *file)
{
	const void *bytes = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(file->elf, &bytes);

	return make_build_id(bytes, size);
}

struct build_id build_id_from_notes(const char *path)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	char notes[4096];
	ssize_t size = fd < 0 ? -1 : read(fd, notes, sizeof(notes));
	Elf64_Nhdr note;

	for (size_t at = 0; size > 0 && at + sizeof(note) <= (size_t)size;) {
		const char *owner = notes + at + sizeof(note);
		size_t start;

		memcpy(&note, notes + at, sizeof(note));
		start = at + sizeof(note) + round_up_to(note.n_namesz, 4);
		if (start + note.n_descsz > (size_t)size)
			break;
		if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof(ELF_NOTE_GNU) &&
		    !memcmp(owner, ELF_NOTE_GNU, sizeof(ELF_NOTE_GNU)))
			return make_build_id(notes + start, note.n_descsz);
		at = start + round_up_to(note.n_descsz, 4);
	}
	return (struct build_id){};
}

struct build_id running_build_id(void)
{
	return build_id_from_notes("/sys/kernel/notes");
}

bool build_ids_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

const char *build_id_text(const struct build_id *id, char buffer[BUILD_ID_TEXT_MAX])
{
	snprintf(buffer, BUILD_ID_TEXT_MAX, "none");
	for (size_t i = 0; i < id->size; i++)
		snprintf(buffer + 2 * i, 3, "%02x", id->bytes[i]);
	return buffer;
}
