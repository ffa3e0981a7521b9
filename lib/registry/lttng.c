// SPDX-License-Identifier: LGPL-2.1-or-later
#include "registry/lttng.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <tapline/registry.h>

#include "abi/lttng.h"
#include "engine/choice.h"
#include "engine/module/module.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/modprobe.h"
#include "util/text.h"

#define BRIDGE "tapline_lttng"
#define LTTNG_CONTROL "/proc/lttng"
#define LTTNG_VERSION "/sys/module/lttng_tracer/version"
/* Returns a file with a line for each event. */
#define LTTNG_LIST_EVENTS _IO(0xf6, 0x47)

void diagnose_lttng(struct checkup *checkup)
{
	if (!module_is_available("lttng_tracer"))
		checkup_note(
			checkup,
			"Install tapline-lttng-dkms; or lttng-modules, then tapline again.",
			"LTTng's modules are not installed; only 'tapline add --lttng' needs them");
	else if (!module_is_available("tapline_lttng"))
		checkup_note(
			checkup, "Install tapline-lttng-dkms, or build and install tapline again.",
			"tapline_lttng.ko is not installed; only 'tapline add --lttng' needs it");
	checkup_pass(checkup, "LTTng's modules and tapline_lttng.ko are installed");
}

int lttng_explain_load(struct tapline_error **error, int code)
{
	struct first_line loaded = first_line(LTTNG_VERSION);
	struct module_facts bridge;
	bool is_installed = module_facts_read(BRIDGE, &bridge);
	const char *hint = "dmesg says why.";

	/* The bridge checks this itself, but a symbol's checksum may stop it from loading that far. */
	if (loaded.text[0] && bridge.lttng[0] && strcmp(loaded.text, bridge.lttng) != 0) {
		error_system(error, -EPROTO,
			     BRIDGE ".ko was built for lttng-modules %s, but %s is loaded",
			     bridge.lttng, loaded.text);
		error_add_line(error,
			       "Build and install it again, with LTTNG_DIR naming the source "
			       "of the loaded version.");
		return -EPROTO;
	}
	if (code == -ENOENT && !is_installed)
		code = -ENOPKG;
	/* The check of signatures is left out, since it speaks of tapline.ko. */
	if (checkup_explain(error, code, "load " BRIDGE ".ko",
			    CHECKS(diagnose_privilege, diagnose_module_lockdown, diagnose_lttng)))
		return code;
	if (module_may_be_untrusted(code))
		hint = UNTRUSTED_MODULE_HINT;
	else if (!loaded.text[0])
		hint = "It needs lttng-modules for this kernel; try 'modprobe lttng-tracer'.";
	error_system(error, code, "cannot load " BRIDGE ".ko: %s", strerror(-code));
	error_add_line(error, "%s", hint);
	return code;
}

int lttng_load_bridge(struct tapline_error **error)
{
	int result = engine_require_module("show events to LTTng", error);

	if (result)
		return result;
	result = access("/sys/module/" BRIDGE, F_OK) ? module_load(BRIDGE) : 0;
	return result ? lttng_explain_load(error, result) : 0;
}

static char **find_name(const struct lttng_names *names, const char *event)
{
	char group[TAPLINE_NAME_SIZE], name[TAPLINE_LTTNG_NAME_SIZE];
	int length = (int)strcspn(event, "/");

	snprintf(group, sizeof(group), "%.*s", length, event);
	tapline_lttng_name(group, event + length + 1, name);
	for (size_t i = 0; i < names->count; i++)
		if (!strcmp(names->items[i], name))
			return &names->items[i];
	return NULL;
}

const char *lttng_names_find(const struct lttng_names *names, const char *event)
{
	char **found = find_name(names, event);

	return found ? *found : NULL;
}

static int forget_own_name(const struct tapline_registry_entry *entry, void *names)
{
	char **found = entry->lttng ? find_name(names, entry->name) : NULL;

	if (found)
		**found = '\0';
	return 0;
}

static FILE *open_list(void)
{
	AUTO_CLOSE int control = open(LTTNG_CONTROL, O_RDWR | O_CLOEXEC);
	int fd = control < 0 ? -1 : ioctl(control, LTTNG_LIST_EVENTS);
	FILE *list = fd < 0 ? NULL : fdopen(fd, "r");

	if (!list)
		close_descriptor(&fd);
	return list;
}

int lttng_names_read(struct lttng_names *names, struct tapline_error **error)
{
	AUTO_FCLOSE FILE *list = open_list();
	char name[TAPLINE_LTTNG_NAME_SIZE];

	if (!list)
		return error_system(error, -errno, "cannot list LTTng's events in %s: %s",
				    LTTNG_CONTROL, strerror(errno));
	while (fscanf(list, " event { name = %255[^;]; };", name) == 1)
		if (strings_adopt(&names->items, &names->count, strdup(name)))
			return error_no_memory(error);
	return tapline_registry_list(forget_own_name, names, error);
}

void lttng_names_release(struct lttng_names *names)
{
	strings_free(names->items, names->count);
}
