// SPDX-License-Identifier: LGPL-2.1-or-later
#include <libkmod.h>
#include <limits.h>

#include "util/cleanup.h"
#include "util/modprobe.h"

static struct kmod_ctx *context_of(struct module_index *index)
{
	return (struct kmod_ctx *)index;
}

int module_load(const char *module)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	struct kmod_list *found = NULL;
	int result = -ENOENT;

	if (!context)
		return -ENOMEM;
	kmod_set_log_priority(context, 0);
	if (!kmod_module_new_from_lookup(context, module, &found) && found) {
		struct kmod_module *first = kmod_module_get_module(found);

		result = kmod_module_probe_insert_module(first, 0, NULL, NULL, NULL, NULL);
		kmod_module_unref(first);
	}
	kmod_module_unref_list(found);
	kmod_unref(context);
	return result > 0 ? -EIO : result;
}

static void take_facts(struct kmod_module *module, struct module_facts *facts)
{
	struct kmod_list *list = NULL, *entry;

	snprintf(facts->path, sizeof(facts->path), "%s", kmod_module_get_path(module));
	if (kmod_module_get_info(module, &list) < 0)
		return;
	kmod_list_foreach(entry, list)
		module_facts_note(facts, kmod_module_info_get_key(entry),
				  kmod_module_info_get_value(entry));
	kmod_module_info_free_list(list);
}

bool module_facts_read(const char *module, struct module_facts *facts)
{
	struct kmod_ctx *context = context_of(module_index_open());
	struct kmod_module *found = NULL;

	memset(facts, 0, sizeof(*facts));
	if (!context)
		return false;
	if (!kmod_module_new_from_name(context, module, &found) && kmod_module_get_path(found) &&
	    !access(kmod_module_get_path(found), F_OK))
		take_facts(found, facts);
	kmod_module_unref(found);
	kmod_unref(context);
	return facts->path[0];
}

struct module_index *module_index_open(void)
{
	static const char *const no_configuration[] = { NULL };
	struct kmod_ctx *context = kmod_new(NULL, no_configuration);

	if (context)
		kmod_set_log_priority(context, 0);
	return (struct module_index *)context;
}

void module_index_close(struct module_index *index)
{
	kmod_unref(context_of(index));
}

const char *module_index_directory(struct module_index *index)
{
	return kmod_get_dirname(context_of(index));
}

static void put_module(struct kmod_module **module)
{
	kmod_module_unref(*module);
}

char *module_index_path(struct module_index *index, const char *module)
{
	AUTO(put_module) struct kmod_module *found = NULL;
	const char *path;

	if (kmod_module_new_from_name(context_of(index), module, &found))
		return NULL;
	path = kmod_module_get_path(found);
	return path ? strdup(path) : NULL;
}

bool module_index_is_builtin(struct module_index *index, const char *module)
{
	AUTO(put_module) struct kmod_module *found = NULL;

	return !kmod_module_new_from_name(context_of(index), module, &found) &&
	       kmod_module_get_initstate(found) == KMOD_MODULE_BUILTIN;
}

int module_index_visit_exporters(struct module_index *index, const char *symbol,
				 module_name_fn visit, void *context)
{
	struct kmod_list *list = NULL, *entry;
	char alias[NAME_MAX];
	int result = 0;

	snprintf(alias, sizeof(alias), "symbol:%s", symbol);
	if (kmod_module_new_from_lookup(context_of(index), alias, &list))
		return 0;
	kmod_list_foreach(entry, list) {
		AUTO(put_module) struct kmod_module *module = kmod_module_get_module(entry);

		if (!result)
			result = visit(kmod_module_get_name(module), context);
	}
	kmod_module_unref_list(list);
	return result;
}
