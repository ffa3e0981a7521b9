// SPDX-License-Identifier: LGPL-2.1-or-later
#include "user/file.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "kernel/types/debug_info.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/units.h"

#define NOTES_MAX (16 * MIB)
#define SEGMENTS_MAX 1024

struct file_identity file_identity_of(const struct stat *status)
{
	return (struct file_identity){ status->st_dev, status->st_ino, status->st_size,
				       (int64_t)(status->st_mtim.tv_sec * NS_PER_SECOND +
						 status->st_mtim.tv_nsec) };
}

bool file_identities_equal(const struct file_identity *a, const struct file_identity *b)
{
	return a->device == b->device && a->inode == b->inode && a->size == b->size &&
	       a->mtime == b->mtime;
}

struct user_file *user_file_create(const char *path, const char *name, int fd,
				   const struct stat *status)
{
	struct user_file *file = calloc(1, sizeof(*file));
	const char *slash = strrchr(name, '/');

	if (!file) {
		close_descriptor(&fd);
		return NULL;
	}
	file->fd = fd;
	file->path = arena_copy(&file->arena, path);
	name = slash && slash[1] ? slash + 1 : name;
	file->name = arena_copy_part(&file->arena, name, user_name_length(name));
	if (status)
		file->identity = file_identity_of(status);
	file->is_loaded = !status;
	file->load_result = status ? 0 : -ESTALE;
	if (file->arena.is_exhausted)
		user_file_destroy(TAKE(file));
	return file;
}

void user_file_destroy(struct user_file *file)
{
	if (!file)
		return;
	if (file->mapping)
		munmap(file->mapping, file->identity.size);
	debug_info_close(file->debug_info);
	close_descriptor(&file->fd);
	free(file->segments);
	free(file->symbols);
	arena_release(&file->arena);
	free(file);
}

bool user_file_is_replaced(const struct user_file *file)
{
	struct file_identity now;
	struct stat status;

	if (stat(file->path, &status))
		return true;
	now = file_identity_of(&status);
	return !file_identities_equal(&now, &file->identity);
}

static int is_deleted_path(char *line, size_t length __attribute__((unused)), void *path)
{
	const char *mapped = strchr(line, '/');
	const char *rest = mapped ? after_prefix(mapped, path) : NULL;

	return rest && !strcmp(rest, " (deleted)");
}

bool user_file_is_replaced_in(const struct user_file *file, uint32_t pid)
{
	AUTO_FREE char *path = realpath(file->path, NULL);
	char maps[32];

	snprintf(maps, sizeof(maps), "/proc/%u/maps", pid);
	return path && read_lines(maps, is_deleted_path, path) > 0;
}

/* Opening a device can have effects, so the kind of file is looked at first. @wanted may be NULL. */
static int open_regular(int handle, const struct file_identity *wanted)
{
	struct file_identity found;
	struct stat status;
	int fd;

	if (handle < 0 || fstat(handle, &status) || !S_ISREG(status.st_mode))
		return -ESTALE;
	found = file_identity_of(&status);
	if (wanted && !file_identities_equal(&found, wanted))
		return -ESTALE;
	fd = open(path_of_descriptor(handle).text, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

static int open_contents(const struct user_file *file)
{
	AUTO_CLOSE int handle = file->fd < 0 ? open(file->path, O_PATH | O_CLOEXEC) : -1;

	return open_regular(file->fd < 0 ? handle : file->fd, &file->identity);
}

void user_file_map(struct user_file *file)
{
	AUTO_CLOSE int fd = file->mapping ? -1 : open_contents(file);
	void *mapping = fd < 0 ? MAP_FAILED :
				 mmap(NULL, file->identity.size, PROT_READ, MAP_PRIVATE, fd, 0);

	if (mapping != MAP_FAILED)
		file->mapping = mapping;
}

/* It takes @fd over. A mapping would bring SIGBUS if the file's owner truncated it, so this reads. */
static int begin_elf(struct elf_file *elf, int fd)
{
	*elf = (struct elf_file){ .fd = fd };
	if (fd < 0)
		return fd;
	elf_version(EV_CURRENT);
	elf->elf = elf_begin(fd, ELF_C_READ, NULL);
	return elf->elf && elf_kind(elf->elf) == ELF_K_ELF ? 0 : -ENOEXEC;
}

static int read_segments(struct user_file *file, Elf *elf)
{
	size_t count;

	if (elf_getphdrnum(elf, &count) || count > SEGMENTS_MAX)
		return -EBADMSG;
	for (size_t i = 0; i < count; i++) {
		struct user_segment *segment;
		GElf_Phdr header;

		if (!gelf_getphdr(elf, (int)i, &header))
			return -EBADMSG;
		if (header.p_type != PT_LOAD || !header.p_filesz)
			continue;
		if (header.p_offset > file->identity.size ||
		    header.p_filesz > file->identity.size - header.p_offset)
			return -EBADMSG;
		segment = APPEND(file->segments, file->segment_count);
		if (!segment)
			return -ENOMEM;
		*segment = (struct user_segment){ header.p_vaddr, header.p_offset, header.p_filesz,
						  header.p_flags };
	}
	return file->segment_count ? 0 : -EBADMSG;
}

static void copy_notes(struct user_file *file, Elf_Scn *section, const GElf_Shdr *header)
{
	const Elf_Data *data = header->sh_size <= NOTES_MAX ? elf_rawdata(section, NULL) : NULL;
	void *copy = data && data->d_buf ? arena_allocate(&file->arena, 1, data->d_size) : NULL;

	if (copy)
		file->usdt_notes = (struct bytes){ memcpy(copy, data->d_buf, data->d_size),
						   data->d_size };
}

/* Returns whether it has DWARF. */
static bool read_sections(struct user_file *file, const struct elf_file *elf)
{
	bool has_dwarf = false;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf->elf, section));) {
		const char *name = elf_file_section_name(elf, section);
		GElf_Shdr header;

		if (!gelf_getshdr(section, &header))
			continue;
		has_dwarf |= !strcmp(name, ".debug_info");
		file->is_go |= !strcmp(name, ".go.buildinfo") || !strcmp(name, ".note.go.buildid");
		if (!strcmp(name, ".stapsdt.base"))
			file->usdt_base = header.sh_addr;
		if (!strcmp(name, ".note.stapsdt") && !file->usdt_notes.size)
			copy_notes(file, section, &header);
	}
	return has_dwarf;
}

/* One of another build is passed over. */
static int try_debug_file(struct user_file *file, const char *path)
{
	AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
	AUTO(elf_file_close) struct elf_file elf;
	struct build_id id;

	if (begin_elf(&elf, open_regular(handle, NULL)))
		return 0;
	id = elf_file_build_id(&elf);
	if (!build_ids_equal(&id, &file->build_id))
		return 0;
	file->debug_path = path;
	return user_symbols_read(file, &elf);
}

static int read_debug_file(struct user_file *file)
{
	char buffer[BUILD_ID_TEXT_MAX];
	const char *id = build_id_text(&file->build_id, buffer);
	int result = try_debug_file(file, arena_format(&file->arena,
						       DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug",
						       id, id + 2));

	if (result || file->debug_path)
		return result;
	return try_debug_file(file, arena_format(&file->arena, "%s.debug", file->path));
}

static int load(struct user_file *file)
{
	AUTO(elf_file_close) struct elf_file elf;
	int result = begin_elf(&elf, open_contents(file));
	GElf_Ehdr header;

	if (result)
		return result;
	if (!gelf_getehdr(elf.elf, &header) ||
	    (header.e_type != ET_EXEC && header.e_type != ET_DYN))
		return -ENOEXEC;
	file->has_known_arch = elf_file_arch(&elf, &file->arch);
	file->build_id = elf_file_build_id(&elf);
	file->is_stripped = true;
	if (read_sections(file, &elf))
		file->debug_path = file->fd < 0 ? file->path :
						  arena_copy(&file->arena,
							     path_of_descriptor(file->fd).text);
	result = read_segments(file, elf.elf) ?: user_symbols_read(file, &elf);
	if (!result && !file->debug_path && file->build_id.size)
		result = read_debug_file(file);
	user_symbols_sort(file);
	return file->arena.is_exhausted ? -ENOMEM : result;
}

int user_file_load(struct user_file *file)
{
	if (!file->is_loaded)
		file->load_result = load(file);
	file->is_loaded = true;
	return file->load_result;
}

bool user_file_offset_of(const struct user_file *file, uint64_t address, uint32_t flags,
			 uint64_t *offset)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct user_segment *segment = &file->segments[i];

		if ((segment->flags & flags) == flags &&
		    address - segment->address < segment->size) {
			*offset = address - segment->address + segment->offset;
			return true;
		}
	}
	return false;
}

bool user_file_address_of(const struct user_file *file, uint64_t offset, uint32_t flags,
			  uint64_t *address)
{
	for (size_t i = 0; i < file->segment_count; i++) {
		const struct user_segment *segment = &file->segments[i];

		if ((segment->flags & flags) == flags && offset - segment->offset < segment->size) {
			*address = offset - segment->offset + segment->address;
			return true;
		}
	}
	return false;
}
