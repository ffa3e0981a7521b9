// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reaching /dev/tapline, which may mean loading the module. */
#include "engine/module/device.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "kernel/find/diagnose.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/modprobe.h"

#define MODULE_NAME "tapline"
#define NODE_TRIES 200
#define NODE_PAUSE_US 10000

static bool is_absent(int code)
{
	return code == ENOENT || code == ENODEV || code == ENXIO;
}

int device_peek(void)
{
	return open(TAPLINE_DEVICE, O_RDWR | O_CLOEXEC);
}

/* A container may have no sysfs, and a node that outlives the module. */
bool tapline_module_is_loaded(void)
{
	AUTO_CLOSE int fd = device_peek();

	return fd >= 0 || !is_absent(errno) || !access("/sys/module/" MODULE_NAME, F_OK);
}

int device_call(int fd, unsigned long request, void *argument)
{
	while (ioctl(fd, request, argument) < 0)
		if (errno != EINTR)
			return -errno;
	return 0;
}

static int call_once(unsigned long request, void *argument)
{
	AUTO_CLOSE int fd = device_peek();

	return fd < 0 ? -errno : device_call(fd, request, argument);
}

int device_read_info(struct tapline_info *info)
{
	return call_once(TAPLINE_IOC_INFO, info);
}

bool device_is_locked_down(void)
{
	struct tapline_clock clock;
	struct tapline_info info;

	return !device_read_info(&info) && call_once(TAPLINE_IOC_CLOCK, &clock) == -EACCES;
}

int device_explain(struct tapline_error **error, int code, const char *action)
{
	bool is_explained = false;

	if (code == -EPERM || code == -EACCES)
		is_explained = checkup_explain(
			error, code, action, CHECKS(diagnose_privilege, diagnose_module_lockdown));
	else if (code == -ESHUTDOWN)
		is_explained = checkup_explain(error, code, action, CHECKS(diagnose_ftrace));
	if (!is_explained)
		error_system(error, code, "cannot %s: %s", action, strerror(-code));
	return code;
}

static int explain_load(struct tapline_error **error, int code)
{
	bool may_be_signature = module_may_be_untrusted(code);

	if (checkup_explain(error, code, "load tapline.ko",
			    CHECKS(diagnose_privilege, diagnose_module_lockdown, diagnose_module,
				   may_be_signature ? diagnose_signature : NULL))) {
		if (code == -ENOENT)
			checkup_add_lines(error, CHECKS(diagnose_options, diagnose_headers));
		return code;
	}
	error_system(error, code, "cannot load tapline.ko: %s", strerror(-code));
	error_add_line(error, "%s",
		       may_be_signature ?
			       UNTRUSTED_MODULE_HINT :
			       "dmesg says why. It may need building again for this kernel.");
	return code;
}

static int load_module(struct tapline_error **error)
{
	int result = module_load(MODULE_NAME);

	/* Another tapline may have got there first. */
	return !result || tapline_module_is_loaded() ? 0 : explain_load(error, result);
}

static int blame_module(struct tapline_error **error, int code, const char *action)
{
	if (!checkup_explain(error, code, action, CHECKS(diagnose_module)))
		device_explain(error, code, action);
	return code;
}

/* The module may still be starting, and without devtmpfs it is udev that makes the node. */
static int open_node(struct tapline_error **error)
{
	for (int tries = 0; tries < NODE_TRIES; tries++) {
		int fd = device_peek();
		int result = 0;

		if (fd >= 0)
			return fd;
		if (!is_absent(errno) && errno != EINTR)
			return device_explain(error, -errno, "open " TAPLINE_DEVICE);
		if (!tries && access("/sys/module/" MODULE_NAME, F_OK))
			result = load_module(error);
		else
			usleep(NODE_PAUSE_US);
		if (result)
			return result;
	}
	return blame_module(error, -ENODEV, "open " TAPLINE_DEVICE);
}

static bool is_other_version(void)
{
	struct first_line version = first_line("/sys/module/" MODULE_NAME "/version");

	return version.text[0] && strcmp(version.text, TAPLINE_VERSION) != 0;
}

int device_open(bool needs_same_version, struct tapline_info *info, struct tapline_error **error)
{
	int fd = open_node(error);
	int result;

	if (fd < 0)
		return fd;
	result = device_call(fd, TAPLINE_IOC_INFO, info);
	if (!result && info->abi == TAPLINE_ABI && !(needs_same_version && is_other_version()))
		return fd;
	close(fd);
	return result ? device_explain(error, result, "use " TAPLINE_DEVICE) :
			blame_module(error, -EPROTO, "use " TAPLINE_DEVICE);
}
