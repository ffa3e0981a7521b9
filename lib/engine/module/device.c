// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/module/device.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "tools/doctor/doctor.h"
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

/* A container may have no sysfs, and a node that outlives the module. */
bool device_module_is_loaded(void)
{
	AUTO_CLOSE int fd = open(TAPLINE_DEVICE, O_RDWR | O_CLOEXEC);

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
	AUTO_CLOSE int fd = open(TAPLINE_DEVICE, O_RDWR | O_CLOEXEC);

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
	unsigned int suspects = 0;

	if (code == -EPERM || code == -EACCES)
		suspects = CHECK(PRIVILEGE) | CHECK(LOCKDOWN);
	else if (code == -ESHUTDOWN)
		suspects = CHECK(FTRACE);
	if (!doctor_explain(error, code, action, suspects))
		error_system(error, code, "cannot %s: %s", action, strerror(-code));
	return code;
}

static int explain_load(struct tapline_error **error, int code)
{
	bool may_be_signature = module_may_be_untrusted(code);

	if (doctor_explain(error, code, "load tapline.ko",
			   CHECK(PRIVILEGE) | CHECK(LOCKDOWN) | CHECK(MODULE) |
				   (may_be_signature ? CHECK(SIGNATURE) : 0))) {
		if (code == -ENOENT)
			doctor_add_lines(error, CHECK(HEADERS) | CHECK(OPTIONS));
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
	return !result || device_module_is_loaded() ? 0 : explain_load(error, result);
}

/* The module may still be starting, and without devtmpfs it is udev that makes the node. */
static int open_node(struct tapline_error **error)
{
	for (int tries = 0; tries < NODE_TRIES; tries++) {
		int fd = open(TAPLINE_DEVICE, O_RDWR | O_CLOEXEC);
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
	if (!doctor_explain(error, -ENODEV, "open " TAPLINE_DEVICE, CHECK(MODULE)))
		device_explain(error, -ENODEV, "open " TAPLINE_DEVICE);
	return -ENODEV;
}

static int refuse_version(int fd, struct tapline_error **error)
{
	if (!doctor_explain(error, -EPROTO, "use " TAPLINE_DEVICE, CHECK(MODULE)))
		device_explain(error, -EPROTO, "use " TAPLINE_DEVICE);
	close(fd);
	return -EPROTO;
}

int device_open_to_manage(struct tapline_info *info, struct tapline_error **error)
{
	int fd = open_node(error);
	int result;

	if (fd < 0)
		return fd;
	result = device_call(fd, TAPLINE_IOC_INFO, info);
	if (!result)
		return info->abi == TAPLINE_ABI ? fd : refuse_version(fd, error);
	close(fd);
	return device_explain(error, result, "use " TAPLINE_DEVICE);
}

static bool is_other_version(void)
{
	struct first_line version = first_line("/sys/module/" MODULE_NAME "/version");

	return version.text[0] && strcmp(version.text, TAPLINE_VERSION) != 0;
}

int device_open(struct tapline_info *info, struct tapline_error **error)
{
	int fd = device_open_to_manage(info, error);

	return fd >= 0 && is_other_version() ? refuse_version(fd, error) : fd;
}
