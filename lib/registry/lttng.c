// SPDX-License-Identifier: LGPL-2.1-or-later
#include "registry/lttng.h"

#include <fcntl.h>
#include <libkmod.h>
#include <sys/ioctl.h>
#include <tapline/registry.h>
#include <tapline/uapi/lttng.h>
#include <tapline/uapi/registry.h>

#include "session/device.h"
#include "util/cleanup.h"
#include "util/text.h"

#define BRIDGE "tapline_lttng"
#define LTTNG_CONTROL "/proc/lttng"
#define LTTNG_VERSION "/sys/module/lttng_tracer/version"
/* Returns a file with a line for each event. */
#define LTTNG_LIST_EVENTS _IO(0xf6, 0x47)
#define VERSION_SIZE 64

static bool read_loaded_version(char version[VERSION_SIZE])
{
	AUTO_FCLOSE FILE *file = fopen(LTTNG_VERSION, "re");

	return file && fscanf(file, "%63s", version) == 1;
}

static bool read_wanted_version(const struct kmod_module *bridge, char version[VERSION_SIZE])
{
	struct kmod_list *facts = NULL, *fact;

	version[0] = '\0';
	kmod_module_get_info(bridge, &facts);
	for (fact = facts; fact; fact = kmod_list_next(facts, fact))
		if (!strcmp(kmod_module_info_get_key(fact), "lttng"))
			snprintf(version, VERSION_SIZE, "%s", kmod_module_info_get_value(fact));
	kmod_module_info_free_list(facts);
	return version[0];
}

/* The kernel may have refused it for a symbol's checksum, before it could say this itself. */
static int explain_failure(const struct kmod_module *bridge, int code, struct tapline_error **error)
{
	char loaded[VERSION_SIZE], wanted[VERSION_SIZE];
	bool has_lttng = read_loaded_version(loaded);

	if (has_lttng && read_wanted_version(bridge, wanted) && strcmp(loaded, wanted) != 0) {
		error_system(error, -EPROTO,
			     BRIDGE ".ko was built for lttng-modules %s, but %s is loaded", wanted,
			     loaded);
		error_add_line(error,
			       "Build and install it again, with LTTNG_DIR naming the source "
			       "of the loaded version, which must be a 2.13.");
		return -EPROTO;
	}
	error_system(error, code, "cannot load " BRIDGE ".ko: %s", strerror(-code));
	error_add_line(
		error, "%s",
		has_lttng ? "dmesg says why." :
			    "It needs lttng-modules for this kernel; try 'modprobe lttng-tracer'.");
	return code;
}

static int insert_bridge(const struct kmod_list *found, struct tapline_error **error)
{
	struct kmod_module *bridge = kmod_module_get_module(found);
	int result = kmod_module_probe_insert_module(bridge, 0, NULL, NULL, NULL, NULL);

	if (result)
		result = explain_failure(bridge, result > 0 ? -EIO : result, error);
	kmod_module_unref(bridge);
	return result;
}

int lttng_load_bridge(struct tapline_error **error)
{
	struct tapline_info info;
	AUTO_CLOSE int fd = device_open(&info, error);
	struct kmod_list *found = NULL;
	struct kmod_ctx *context;
	int result;

	if (fd < 0 || !access("/sys/module/" BRIDGE, F_OK))
		return fd < 0 ? fd : 0;
	context = kmod_new(NULL, NULL);
	if (!context)
		return error_no_memory(error);
	kmod_set_log_priority(context, 0);
	if (kmod_module_new_from_lookup(context, BRIDGE, &found) || !found) {
		result = error_system(error, -ENOPKG,
				      BRIDGE ".ko is neither loaded nor installed for this kernel");
		error_add_line(error, "Install lttng-modules 2.13 (lttng-modules-dkms), then run "
				      "'make && sudo make install' in tapline's source.");
	} else {
		result = insert_bridge(found, error);
	}
	kmod_module_unref_list(found);
	kmod_unref(context);
	return result;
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
