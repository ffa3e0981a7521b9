// SPDX-License-Identifier: LGPL-2.1-or-later
/* What is the same with libkmod and without. */
#include <limits.h>

#include "util/cleanup.h"
#include "util/modprobe.h"

bool module_may_be_untrusted(int code)
{
	return code == -EKEYREJECTED || code == -ENOKEY || code == -EPERM;
}

void module_facts_note(struct module_facts *facts, const char *key, const char *value)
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

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++)
		if (!strcmp(key, wanted[i].key))
			snprintf(wanted[i].value, wanted[i].size, "%s", value);
}

bool module_is_available(const char *module)
{
	struct module_facts facts;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return !access(path, F_OK) || module_facts_read(module, &facts);
}
