// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/types/catalog.h"

#include <bpf/libbpf.h>
#include <sys/mman.h>

#include "kernel/types/raw.h"
#include "util/cleanup.h"
#include "util/file.h"

/* libbpf has one printer for the whole process, which may be the calling program's. */
static void restore_printer(const libbpf_print_fn_t *printer)
{
	libbpf_set_print(*printer);
}

#define SILENCE_LIBBPF()      \
	AUTO(restore_printer) \
	__attribute__((unused)) libbpf_print_fn_t printer = libbpf_set_print(NULL)

static void free_btf(struct btf **btf)
{
	btf__free(*btf);
}

/* libbpf 1.1 declares btf__new_split() but does not export it. */
static struct btf *parse_split(struct bytes bytes, struct btf *base)
{
	AUTO_CLOSE int fd = memfd_create("btf", MFD_CLOEXEC);

	if (fd < 0 || write(fd, bytes.data, bytes.size) != (ssize_t)bytes.size)
		return NULL;
	return btf__parse_raw_split(path_of_descriptor(fd).text, base);
}

/*
 * Nothing in split BTF says which base it was made for. But on any other, offsets of names point
 * into the middle of strings, or past their end.
 */
static bool fits_its_base(const struct btf *btf)
{
	for (uint32_t id = btf__type_cnt(btf__base_btf(btf)); id < btf__type_cnt(btf); id++) {
		struct type type = { btf, id };
		uint32_t offset = raw_type(type)->name_off;

		if (offset && (!raw_name(type)[0] || raw_string(type, offset - 1)[0]))
			return false;
		if (btf_is_func(raw_type(type)) && !btf_is_func_proto(raw_type(raw_referent(type))))
			return false;
	}
	return true;
}

static const char *name_at(const void *owner, uint32_t position)
{
	const struct catalog *catalog = owner;
	const struct btf_type *raw = btf__type_by_id(catalog->btf, catalog->first_id + position);

	return raw->name_off ? btf__name_by_offset(catalog->btf, raw->name_off) : NULL;
}

/* Takes over @btf, which is NULL if errno says why. */
static int adopt(struct catalog *catalog, struct btf *btf)
{
	const struct btf *base;
	int result;

	if (!btf)
		return errno ? -errno : -EINVAL;
	base = btf__base_btf(btf);
	*catalog = (struct catalog){ .btf = btf,
				     .first_id = base ? btf__type_cnt(base) : 1,
				     .end_id = btf__type_cnt(btf) };
	if (base && !fits_its_base(btf))
		result = -ESTALE;
	else
		result = name_index_build(&catalog->index, catalog,
					  catalog->end_id - catalog->first_id, name_at);
	if (result)
		catalog_release(catalog);
	return result;
}

int catalog_read(struct catalog *catalog, const char *path, const struct catalog *kernel)
{
	SILENCE_LIBBPF();

	return adopt(catalog, btf__parse_raw_split(path, kernel ? kernel->btf : NULL));
}

int catalog_parse(struct catalog *catalog, struct bytes bytes, const struct catalog *kernel)
{
	SILENCE_LIBBPF();

	return adopt(catalog,
		     kernel ? parse_split(bytes, kernel->btf) : btf__new(bytes.data, bytes.size));
}

void catalog_release(struct catalog *catalog)
{
	name_index_release(&catalog->index);
	btf__free(catalog->btf);
	*catalog = (struct catalog){};
}

struct type catalog_next(const struct catalog *catalog, const char *name, uint32_t kinds,
			 uint32_t after)
{
	uint32_t at;

	if (!catalog->btf)
		return (struct type){};
	at = after ? catalog->index.next[after - catalog->first_id] :
		     name_index_first(&catalog->index, name);
	for (; at != NAME_INDEX_END; at = catalog->index.next[at]) {
		struct type type = { catalog->btf, catalog->first_id + at };

		if ((kinds & KIND_BIT(btf_kind(raw_type(type)))) && !strcmp(raw_name(type), name))
			return type;
	}
	return (struct type){};
}

/* The kernel's type that an entry of .BTF.base stands for; void unless there is just one. */
static uint32_t kernel_id_of(struct type outline, const struct catalog *kernel)
{
	const struct btf_type *raw = raw_type(outline);
	uint32_t kinds = KIND_BIT(btf_kind(raw)), found = 0;
	struct type type = {};

	if (btf_is_any_enum(raw))
		kinds = KIND_BIT(BTF_KIND_ENUM) | KIND_BIT(BTF_KIND_ENUM64);
	while ((type = catalog_next(kernel, raw_name(outline), kinds, type.id)).id) {
		if (type_size(type) != type_size(outline))
			continue;
		if (found && !btf_is_int(raw))
			return 0;
		found = type.id;
	}
	return found;
}

static void renumber(uint32_t *id, const uint32_t *new_ids, uint32_t count)
{
	*id = *id < count ? new_ids[*id] : 0;
}

static void renumber_references(struct btf_type *raw, const uint32_t *new_ids, uint32_t count)
{
	if (btf_is_array(raw)) {
		renumber(&btf_array(raw)->type, new_ids, count);
		renumber(&btf_array(raw)->index_type, new_ids, count);
	} else if (btf_is_composite(raw)) {
		for (uint32_t i = 0; i < btf_vlen(raw); i++)
			renumber(&btf_members(raw)[i].type, new_ids, count);
	} else if (btf_is_ptr(raw) || btf_is_mod(raw) || btf_is_typedef(raw) || btf_is_func(raw) ||
		   btf_is_var(raw) || btf_is_func_proto(raw)) {
		renumber(&raw->type, new_ids, count);
	}
	for (uint32_t i = 0; btf_is_func_proto(raw) && i < btf_vlen(raw); i++)
		renumber(&btf_params(raw)[i].type, new_ids, count);
}

/* Copies the module's own types onto the kernel's, as the kernel does when it loads the module. */
static int rebase(struct btf *result, const struct btf *module, const struct catalog *kernel)
{
	uint32_t count = btf__type_cnt(module), first = btf__type_cnt(btf__base_btf(module));
	AUTO_FREE uint32_t *new_ids = calloc(count, sizeof(*new_ids));

	if (!new_ids)
		return -ENOMEM;
	for (uint32_t id = 1; id < count; id++)
		new_ids[id] = id < first ? kernel_id_of((struct type){ module, id }, kernel) :
					   id - first + kernel->end_id;
	for (uint32_t id = first; id < count; id++) {
		int added = btf__add_type(result, module, btf__type_by_id(module, id));

		if (added < 0)
			return added;
		renumber_references((struct btf_type *)btf__type_by_id(result, added), new_ids,
				    count);
	}
	return 0;
}

int catalog_parse_distilled(struct catalog *catalog, struct bytes bytes, struct bytes outline,
			    const struct catalog *kernel)
{
	SILENCE_LIBBPF();
	AUTO(free_btf) struct btf *base = btf__new(outline.data, outline.size);
	AUTO(free_btf) struct btf *module = base ? parse_split(bytes, base) : NULL;
	AUTO(free_btf) struct btf *rebased = module ? btf__new_empty_split(kernel->btf) : NULL;
	int result = rebased ? rebase(rebased, module, kernel) : -EINVAL;

	return result ? result : adopt(catalog, TAKE(rebased));
}
