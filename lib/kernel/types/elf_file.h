/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An ELF file, which may be compressed by gzip, xz or zstd. */
#ifndef TAPLINE_KERNEL_TYPES_ELF_FILE_H
#define TAPLINE_KERNEL_TYPES_ELF_FILE_H

#include <gelf.h>

#include "abi/plan.h"
#include "kernel/types/abi.h"
#include "kernel/types/catalog.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct elf_file {
	int fd; /* of what elfutils can read, which has no zstd */
	Elf *elf;
};

struct build_id {
	uint32_t size; /* 0 if there is none */
	uint8_t bytes[TAPLINE_BUILD_ID_MAX];
};

#define BUILD_ID_TEXT_MAX (2 * TAPLINE_BUILD_ID_MAX + 1)

/* -ENOEXEC if it is no ELF file, or a damaged one. Close it even after a failure. */
int elf_file_open(struct elf_file *file, const char *path);
void elf_file_close(struct elf_file *file);

const char *elf_file_section_name(const struct elf_file *file, Elf_Scn *section);
/* Its data is NULL if there is no such section. */
struct bytes elf_file_section(const struct elf_file *file, const char *name);
/* False for a machine that tapline does not know. */
bool elf_file_arch(const struct elf_file *file, enum arch *arch);
struct build_id elf_file_build_id(const struct elf_file *file);

/* From a file that holds only notes, as in sysfs. */
struct build_id build_id_from_notes(const char *path);
/* Of the running kernel. */
struct build_id running_build_id(void);
bool build_ids_equal(const struct build_id *a, const struct build_id *b);
const char *build_id_text(const struct build_id *id, char buffer[BUILD_ID_TEXT_MAX]);

#endif
