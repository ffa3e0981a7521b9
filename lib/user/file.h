/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A program or a library. Anyone may have written it, so nothing in it is trusted. */
#ifndef TAPLINE_USER_FILE_H
#define TAPLINE_USER_FILE_H

#include <sys/stat.h>

#include "kernel/types/elf_file.h"
#include "util/arena.h"

#define USER_NAME_MAX 511 /* a longer symbol is cut */
#define USER_ODD_NAME_MAX 127 /* for one that grows as it is escaped, since a stack has many */

enum user_symbol_kind {
	USER_FUNCTION,
	USER_RESOLVER, /* an IFUNC: it runs once, to choose among versions of its function */
	USER_VARIABLE,
};

struct user_symbol {
	uint64_t address; /* as linked */
	uint64_t size;
	const char *name;
	enum user_symbol_kind kind;
	bool is_local;
	bool is_old_version; /* only programs that were linked long ago use it */
};

struct user_segment {
	uint64_t address;
	uint64_t offset;
	uint64_t size; /* in the file */
	uint32_t flags; /* PF_X and the like */
};

/* What tells one file's contents from another's. */
struct file_identity {
	uint64_t device;
	uint64_t inode;
	uint64_t size;
	int64_t mtime; /* in ns */
};

struct debug_info;

struct user_file {
	const char *path;
	const char *name; /* the last part of the path under which it is known */
	struct file_identity identity;
	int fd; /* O_PATH; -1 if it has to be found by its path again */
	struct arena arena;

	/* The rest is set by user_file_load(). */
	bool is_loaded;
	int load_result;
	bool has_known_arch;
	enum arch arch;
	bool is_stripped; /* of all but the symbols that it exports */
	bool is_go;
	struct build_id build_id;
	const char *debug_path; /* of the file with its DWARF, which may be itself; or NULL */
	struct user_segment *segments;
	size_t segment_count;
	struct user_symbol *symbols; /* by address, and then the best name first */
	size_t symbol_count;
	struct bytes usdt_notes;
	uint64_t usdt_base; /* the address of the section .stapsdt.base; or 0 */

	/* Only for a file that is probed. */
	void *mapping; /* see user_file_map() */
	struct debug_info *debug_info;
	bool has_sought_debug_info;
};

struct file_identity file_identity_of(const struct stat *status);
bool file_identities_equal(const struct file_identity *a, const struct file_identity *b);

/* Takes @fd over, which may be -1. @status is NULL for a file that is lost. NULL for lack of memory. */
struct user_file *user_file_create(const char *path, const char *name, int fd,
				   const struct stat *status);
void user_file_destroy(struct user_file *file);

/*
 * Reads it, unless that has been tried. -ESTALE if it has changed, -ENOEXEC if it is no linked ELF
 * file, and -EBADMSG if it is a damaged one.
 */
int user_file_load(struct user_file *file);
/* Whether its path now leads to other contents, or to none. */
bool user_file_is_replaced(const struct user_file *file);
/* Whether that process has a deleted file mapped under its path. */
bool user_file_is_replaced_in(const struct user_file *file, uint32_t pid);
/*
 * The kernel checks an instruction only when some process has the file mapped, and tells nobody of
 * a refusal that comes after arming. So this maps it, until it is destroyed, and never reads that.
 */
void user_file_map(struct user_file *file);

/* These two are false unless a segment with all of @flags has those bytes of the file. */
bool user_file_offset_of(const struct user_file *file, uint64_t address, uint32_t flags,
			 uint64_t *offset);
bool user_file_address_of(const struct user_file *file, uint64_t offset, uint32_t flags,
			  uint64_t *address);
/* The function whose code has that address, or NULL. */
const struct user_symbol *user_file_function_at(const struct user_file *file, uint64_t address);
/* NULL unless exactly one variable has that name. */
const struct user_symbol *user_file_variable(const struct user_file *file, const char *name);

/* symbols.c. How much of a name is kept. */
size_t user_name_length(const char *name);
/* Adds those of @elf, which is the file or its debug file. */
int user_symbols_read(struct user_file *file, const struct elf_file *elf);
/* Call it after the last of those. */
void user_symbols_sort(struct user_file *file);

#endif
