// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/modprobe.h"

#include <libkmod.h>
#include <limits.h>

#include "util/cleanup.h"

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

bool module_may_be_untrusted(int code)
{
	return code == -EKEYREJECTED || code == -ENOKEY || code == -EPERM;
}

static void take_facts(struct kmod_module *module, struct module_facts *facts)
{
	const struct {
		const char *key;
		char *value;
		size_t size;
	} wanted[] = {
		{ "version", facts->version, sizeof(facts->version) },
		{ "vermagic", facts->vermagic, sizeof(facts->vermagic) },
		{ "sig_id", facts->signature_kind, sizeof(facts->signature_kind) },
		{ "signer", facts->signer, sizeof(facts->signer) },
		{ "lttng", facts->lttng, sizeof(facts->lttng) },
	};
	struct kmod_list *list = NULL, *entry;

	snprintf(facts->path, sizeof(facts->path), "%s", kmod_module_get_path(module));
	if (kmod_module_get_info(module, &list) < 0)
		return;
	kmod_list_foreach(entry, list)
		for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
			if (!strcmp(kmod_module_info_get_key(entry), wanted[i].key))
				snprintf(wanted[i].value, wanted[i].size, "%s",
					 kmod_module_info_get_value(entry));
	kmod_module_info_free_list(list);
}

bool module_facts_read(const char *module, struct module_facts *facts)
{
	static const char *const no_configuration[] = { NULL };
	struct kmod_ctx *context = kmod_new(NULL, no_configuration);
	struct kmod_module *found = NULL;

	memset(facts, 0, sizeof(*facts));
	if (!context)
		return false;
	kmod_set_log_priority(context, 0);
	if (!kmod_module_new_from_name(context, module, &found) && kmod_module_get_path(found) &&
	    !access(kmod_module_get_path(found), F_OK))
		take_facts(found, facts);
	kmod_module_unref(found);
	kmod_unref(context);
	return facts->path[0];
}

bool module_is_available(const char *module)
{
	struct module_facts facts;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return !access(path, F_OK) || module_facts_read(module, &facts);
}
