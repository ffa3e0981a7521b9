// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/user_sites.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>

#include "kernel/find/object.h"
#include "user/types.h"
#include "util/cleanup.h"
#include "util/suggest.h"
#include "util/text.h"

#define ARM64_INSTRUCTION_SIZE 4

struct user_stacks *target_user_stacks(struct tapline_target *target)
{
	if (!target->user_stacks)
		target->user_stacks = user_stacks_create();
	return target->user_stacks;
}

struct user_file *target_user_file_of(const struct tapline_target *target, struct type type)
{
	for (size_t i = 0; i < target->user_file_count; i++)
		if (user_file_holds_type(target->user_files[i], type))
			return target->user_files[i];
	return NULL;
}

/* Links are not followed, since those under /proc/PID/root lead where no other path does. */
static char *make_absolute(const char *path)
{
	AUTO_FREE char *directory = *path == '/' ? NULL : getcwd(NULL, 0);

	return directory ? text_format("%s/%s", directory, after_prefix(path, "./") ?: path) :
			   strdup(path);
}

/* Takes @fd over. NULL for lack of memory. */
static struct user_file *keep_file(struct tapline_target *target, const char *path, int fd,
				   const struct stat *status)
{
	struct file_identity identity = file_identity_of(status);
	struct user_file *file, **slot;

	for (size_t i = 0; i < target->user_file_count; i++) {
		file = target->user_files[i];
		if (!strcmp(file->path, path) &&
		    file_identities_equal(&file->identity, &identity)) {
			close(fd);
			return file;
		}
	}
	file = user_file_create(path, path, fd, status);
	slot = file ? APPEND(target->user_files, target->user_file_count) : NULL;
	if (slot)
		*slot = file;
	else
		user_file_destroy(TAKE(file));
	return file;
}

static int check_file(const struct tapline_target *target, struct user_file *file, const char *path,
		      struct tapline_error **error)
{
	int result = user_file_load(file);

	if (result == -ENOMEM)
		return error_no_memory(error);
	if (result == -ENOEXEC)
		return error_usage(
			error, result,
			"%s is no ELF program or library; for a script, probe its interpreter",
			path);
	if (result == -EBADMSG)
		return error_usage(error, result, "%s is damaged or cut short", path);
	if (result == -ESTALE)
		return error_usage(error, result, "%s changed while it was read; try again", path);
	if (result)
		return error_usage(error, result, "cannot read %s: %s", path, strerror(-result));
	if (!file->has_known_arch || file->arch != target->arch)
		return error_usage(
			error, -ENOEXEC,
			"%s is for %s, and only 64-bit programs for %s can be probed here", path,
			file->has_known_arch ? arch_name(file->arch) : "another architecture",
			arch_name(target->arch));
	return 0;
}

static int open_file(struct tapline_target *target, const char *path, struct user_file **file,
		     struct tapline_error **error)
{
	AUTO_FREE char *absolute = make_absolute(path);
	int fd = open(path, O_PATH | O_CLOEXEC), result;
	struct stat status;

	if (fd < 0)
		return error_usage(error, -errno, "cannot open %s: %m", path);
	if (!absolute || fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		close(fd);
		return absolute ? error_usage(error, -ENOEXEC, "%s is not a regular file", path) :
				  error_no_memory(error);
	}
	*file = keep_file(target, absolute, fd, &status);
	result = *file ? check_file(target, *file, path, error) : error_no_memory(error);
	if (!result && target->is_live)
		user_file_map(*file);
	return result;
}

static bool find_code(const struct user_file *file, uint64_t address, uint64_t *offset)
{
	return user_file_offset_of(file, address, PF_X, offset) && *offset <= UINT32_MAX &&
	       (file->arch != ARCH_ARM64 || !(*offset % ARM64_INSTRUCTION_SIZE));
}

/* The kernel takes any offset, and changes whatever is there. */
static bool is_semaphore(const struct user_file *file, uint64_t offset)
{
	uint64_t address;

	return !(offset % sizeof(uint16_t)) && offset <= UINT32_MAX &&
	       user_file_address_of(file, offset, PF_W, &address);
}

/* NULL for lack of memory. */
static struct site *add_site(struct sites *sites, const struct user_site *user, const char *symbol,
			     uint64_t offset)
{
	struct user_site *copy = arena_allocate(&user->file->arena, 1, sizeof(*copy));
	struct site *site = copy ? APPEND(sites->items, sites->count) : NULL;

	if (!site)
		return NULL;
	*copy = *user;
	*site = (struct site){ symbol, symbol, { "", symbol, .offset = offset }, .user = copy };
	return site;
}

static bool is_fragment(const struct user_symbol *symbol)
{
	return strstr(symbol->name, ".cold");
}

/* Nothing has called these, so they have no return address to replace. */
static bool is_called(const struct user_symbol *symbol)
{
	static const char *const starts[] = { "_start", "__restore_rt", "__start_context",
					      "thread_start" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!strcmp(symbol->name, starts[i]))
			return false;
	return !is_fragment(symbol);
}

/* Each returns twice or on another stack, which the kernel answers by killing the program. */
static bool can_return(const struct user_symbol *symbol)
{
	static const char *const patterns[] = { "*setjmp", "*getcontext", "*swapcontext",
						"_dl_runtime_*" };

	for (size_t i = 0; i < ARRAY_SIZE(patterns); i++)
		if (!fnmatch(patterns[i], symbol->name, 0))
			return false;
	return is_called(symbol);
}

static int add_function(struct user_file *file, const struct user_symbol *symbol, uint64_t into,
			const struct user_lookup *lookup, struct sites *sites,
			struct tapline_error **error)
{
	const struct user_site user = { file, symbol->address + into, lookup->semaphore,
					.is_function_start = !into && is_called(symbol) };
	struct user_function function = user_function_describe(file, symbol);
	struct site *site;
	uint64_t offset;

	if (into && into >= symbol->size)
		return error_usage(error, -ERANGE, "%s has only %" PRIu64 " bytes", symbol->name,
				   symbol->size);
	if (!find_code(file, user.address, &offset))
		return error_usage(error, -EILSEQ, "%s+%" PRIu64 " is no instruction of %s",
				   symbol->name, into, file->name);
	if (lookup->is_return && !into && !can_return(symbol))
		return error_usage(
			error, -EINVAL,
			"%s does not return as a function does, so a probe there would crash the program; use p",
			symbol->name);
	site = add_site(sites, &user, symbol->name, offset);
	if (!site || file->arena.is_exhausted)
		return error_no_memory(error);
	site->offset = into;
	site->prototype = function.prototype;
	site->no_prototype = function.no_prototype;
	site->irregular = function.irregular;
	site->inlining = function.inlining;
	return 0;
}

static int find_by_offset(struct user_file *file, const struct user_lookup *lookup,
			  struct sites *sites, struct tapline_error **error)
{
	struct user_site user = { file, .semaphore = lookup->semaphore };
	const struct user_symbol *symbol;
	struct site *site;
	uint64_t offset;

	if (!user_file_address_of(file, lookup->offset, PF_X, &user.address) ||
	    !find_code(file, user.address, &offset)) {
		error_usage(error, -EILSEQ, "%s has no instruction at offset 0x%" PRIx64,
			    file->name, lookup->offset);
		if (find_code(file, lookup->offset, &offset))
			error_add_line(error,
				       "That is an address. Its offset in the file is 0x%" PRIx64
				       ".",
				       offset);
		return -EILSEQ;
	}
	symbol = user_file_function_at(file, user.address);
	if (symbol)
		return add_function(file, symbol, user.address - symbol->address, lookup, sites,
				    error);
	site = add_site(sites, &user, arena_format(&file->arena, "0x%" PRIx64, offset), offset);
	if (!site)
		return error_no_memory(error);
	site->no_prototype = arena_format(&file->arena, "no symbol of %s is there", file->name);
	return file->arena.is_exhausted ? error_no_memory(error) : 0;
}

/* A name stands for the compiler's copies of its function too. */
static bool is_named(const struct user_symbol *symbol, const char *name)
{
	const char *rest = after_prefix(symbol->name, name);

	return rest && (!*rest || (*rest == '.' && !is_fragment(symbol) && !strstr(rest, ".part")));
}

static bool has_current_version(const struct user_file *file, const char *name)
{
	for (size_t i = 0; i < file->symbol_count; i++)
		if (!file->symbols[i].is_old_version && is_named(&file->symbols[i], name))
			return true;
	return false;
}

static int refuse_name(const struct user_file *file, const char *name, struct tapline_error **error)
{
	struct suggestion suggestion;

	suggest_init(&suggestion, name);
	for (size_t i = 0; i < file->symbol_count; i++) {
		const struct user_symbol *symbol = &file->symbols[i];
		bool is_same = !strcmp(symbol->name, name);

		if (is_same && symbol->kind == USER_RESOLVER) {
			error_usage(
				error, -EINVAL,
				"%s is an IFUNC: it only chooses among versions of the function",
				name);
			error_add_line(
				error,
				"With the debug package of %s, a glob such as '__%s_*' finds those.",
				file->name, name);
			return -EINVAL;
		}
		if (is_same && symbol->kind == USER_VARIABLE)
			return error_usage(error, -EINVAL, "%s is a variable; read it as @%s", name,
					   name);
		if (symbol->kind == USER_FUNCTION)
			suggest_offer(&suggestion, symbol->name);
	}
	error_usage(error, -ENOENT, "%s has no function \"%s\"%s", file->name, name,
		    suggest_phrase(&suggestion));
	error_add_line(
		error,
		file->is_stripped ?
			"It is stripped of all that it does not export. Install its debug package, or give PATH:OFFSET." :
			"The function may be inlined, or in a library. C++ names are as nm shows them.");
	return -ENOENT;
}

static bool fits_glob(const struct user_file *file, const struct user_symbol *symbol,
		      const struct user_lookup *lookup)
{
	uint64_t offset;

	return !symbol->is_old_version && !fnmatch(lookup->name, symbol->name, 0) &&
	       (lookup->is_return ? can_return(symbol) : !is_fragment(symbol)) &&
	       lookup->offset < (symbol->size ?: 1) &&
	       find_code(file, symbol->address + lookup->offset, &offset);
}

static int find_by_name(struct user_file *file, const struct user_lookup *lookup,
			struct sites *sites, struct tapline_error **error)
{
	bool is_glob = lookup_is_glob(lookup->name);
	bool takes_old = !is_glob && !has_current_version(file, lookup->name);
	const struct user_symbol *last = NULL;
	int result = 0;

	sites->from_glob = is_glob;
	for (size_t i = 0; !result && i < file->symbol_count; i++) {
		const struct user_symbol *symbol = &file->symbols[i];

		/* A function with two names is hooked once. */
		if (symbol->kind != USER_FUNCTION || (last && last->address == symbol->address))
			continue;
		if (is_glob ? !fits_glob(file, symbol, lookup) :
			      !is_named(symbol, lookup->name) ||
				      (symbol->is_old_version && !takes_old))
			continue;
		last = symbol;
		result = add_function(file, symbol, lookup->offset, lookup, sites, error);
	}
	return result || sites->count ? result : refuse_name(file, lookup->name, error);
}

int target_find_uprobes(struct tapline_target *target, const struct user_lookup *lookup,
			struct sites *sites, struct tapline_error **error)
{
	struct user_file *file = NULL;
	int result = open_file(target, lookup->path, &file, error);

	if (result || !file)
		return result;
	if (lookup->is_return && file->is_go)
		return error_usage(
			error, -EINVAL,
			"%s is written in Go, which moves its stacks, so a return probe would crash it; use p",
			file->name);
	if (lookup->semaphore && !is_semaphore(file, lookup->semaphore))
		return error_usage(error, -EINVAL, "%s has no semaphore at offset 0x%" PRIx64,
				   file->name, lookup->semaphore);
	return (*lookup->name ? find_by_name : find_by_offset)(file, lookup, sites, error);
}

static int refuse_usdt(const struct user_file *file, const struct user_lookup *lookup,
		       struct tapline_error **error)
{
	struct suggestion suggestion;
	struct usdt_note note;
	size_t count = 0;

	suggest_init(&suggestion, lookup->name);
	for (size_t at = 0; usdt_next_note(file, &at, &note); count++)
		suggest_offer(&suggestion, note.name);
	if (!count)
		return error_usage(error, -ENOENT, "%s has no static probes", file->name);
	error_usage(error, -ENOENT, "%s has no static probe \"%s%s%s\"%s", file->name,
		    lookup->provider ?: "", lookup->provider ? ":" : "", lookup->name,
		    suggest_phrase(&suggestion));
	error_add_line(error, "tapline check 'usdt %s:*' lists them.", lookup->path);
	return -ENOENT;
}

static int add_note(struct user_file *file, const struct usdt_note *note, struct sites *sites,
		    struct tapline_error **error)
{
	struct user_site user = { file, note->address, .note = *note };
	const char *symbol = arena_format(&file->arena, "%.*s:%.*s", USER_NAME_MAX, note->provider,
					  USER_NAME_MAX, note->name);
	uint64_t offset;

	/* The linker has dropped its function, and left the note. */
	if (!find_code(file, note->address, &offset))
		return 0;
	if (note->semaphore &&
	    (!user_file_offset_of(file, note->semaphore, PF_W, &user.semaphore) ||
	     !is_semaphore(file, user.semaphore)))
		return error_usage(error, -EBADMSG, "the semaphore of %s is not in the data of %s",
				   symbol, file->name);
	if (!add_site(sites, &user, symbol, offset) || file->arena.is_exhausted)
		return error_no_memory(error);
	return 0;
}

int target_find_usdt(struct tapline_target *target, const struct user_lookup *lookup,
		     struct sites *sites, struct tapline_error **error)
{
	struct user_file *file = NULL;
	int result = open_file(target, lookup->path, &file, error);
	struct usdt_note note;

	if (result || !file)
		return result;
	sites->from_glob = lookup_is_glob(lookup->name) ||
			   (lookup->provider && lookup_is_glob(lookup->provider));
	for (size_t at = 0; !result && usdt_next_note(file, &at, &note);)
		if (!fnmatch(lookup->name, note.name, 0) &&
		    !fnmatch(lookup->provider ?: "*", note.provider, 0))
			result = add_note(file, &note, sites, error);
	return result || sites->count ? result : refuse_usdt(file, lookup, error);
}

int user_site_find_variable(const struct user_site *site, const char *name,
			    struct variable *variable, struct tapline_error **error)
{
	const struct user_symbol *symbol = user_file_variable(site->file, name);

	if (!symbol) {
		error_usage(error, -ENOENT, "%s has no variable \"%s\", or several",
			    site->file->name, name);
		error_add_line(error, "For one of the kernel's, write @vmlinux:%s.", name);
		return -ENOENT;
	}
	*variable =
		(struct variable){ { "", symbol->name, .offset = symbol->address - site->address },
				   user_variable_type(site->file, symbol),
				   .is_user = true };
	return 0;
}
