// SPDX-License-Identifier: LGPL-2.1-or-later
#include "session/device.h"

#include <fcntl.h>
#include <libkmod.h>
#include <linux/capability.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include "util/cleanup.h"

#define MODULE_NAME "tapline"
#define NODE_TRIES 200
#define NODE_PAUSE_US 10000

static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool first_line_has(const char *path, const char *text)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	char line[128];

	return file && fgets(line, sizeof(line), file) && strstr(line, text);
}

static bool lockdown_is(const char *mode)
{
	return first_line_has("/sys/kernel/security/lockdown", mode);
}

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

int device_explain(struct tapline_error **error, int code, const char *action)
{
	if (code == -EPERM || (code == -EACCES && !has_capability(CAP_SYS_ADMIN))) {
		error_system(error, code, "cannot %s: that takes root (CAP_SYS_ADMIN)", action);
		error_add_line(error, "Run it with sudo, and outside any user namespace.");
	} else if (code == -EACCES && !lockdown_is("[none]")) {
		error_system(error, code, "cannot %s: the kernel is locked down", action);
		error_add_line(error, "Boot with lockdown=integrity or without lockdown; "
				      "confidentiality mode forbids tracing.");
	} else if (code == -ESHUTDOWN) {
		error_system(error, code, "cannot %s: ftrace is switched off", action);
		error_add_line(error, "Switch it on with 'sysctl kernel.ftrace_enabled=1'.");
	} else {
		error_system(error, code, "cannot %s: %s", action, strerror(-code));
	}
	return code;
}

static int explain_missing_module(struct tapline_error **error)
{
	struct utsname system;

	error_system(error, -ENOENT, "tapline.ko is neither loaded nor installed for kernel %s",
		     uname(&system) ? "in use" : system.release);
	error_add_line(error, "Run 'make && sudo make install' in tapline's source, "
			      "or load the module with insmod.");
	return -ENOENT;
}

static const char *load_fix(int code)
{
	if (code == -EPERM && !has_capability(CAP_SYS_MODULE))
		return "That takes root (CAP_SYS_MODULE): run it with sudo.";
	if (code == -EPERM && first_line_has("/proc/sys/kernel/modules_disabled", "1"))
		return "kernel.modules_disabled is set: have the module loaded at boot.";
	if (code == -EKEYREJECTED || code == -ENOKEY ||
	    (code == -EPERM && (lockdown_is("[integrity]") || lockdown_is("[confidentiality]"))))
		return "This kernel is locked down or wants signed modules: "
		       "sign it with a key that the kernel trusts.";
	if (code == -ENOEXEC || code == -EINVAL || code == -ENOENT)
		return "Rebuild it against this kernel's headers; dmesg says what did not match.";
	return "dmesg may say more.";
}

static int insert_module(struct kmod_list *found, struct tapline_error **error)
{
	struct kmod_module *module = kmod_module_get_module(found);
	int result = kmod_module_probe_insert_module(module, 0, NULL, NULL, NULL, NULL);

	kmod_module_unref(module);
	/* Another tapline may have got there first. */
	if (!result || device_module_is_loaded())
		return 0;
	if (result > 0)
		result = -EIO;
	error_system(error, result, "cannot load tapline.ko: %s", strerror(-result));
	error_add_line(error, "%s", load_fix(result));
	return result;
}

static int load_module(struct tapline_error **error)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	struct kmod_list *found = NULL;
	int result;

	if (!context)
		return error_no_memory(error);
	kmod_set_log_priority(context, 0);
	if (kmod_module_new_from_lookup(context, MODULE_NAME, &found) || !found)
		result = explain_missing_module(error);
	else
		result = insert_module(found, error);
	kmod_module_unref_list(found);
	kmod_unref(context);
	return result;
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
	error_system(error, -ENODEV, "tapline.ko is loaded, but there is no " TAPLINE_DEVICE);
	error_add_line(error, "In a container, pass that device in from the host.");
	return -ENODEV;
}

int device_open(struct tapline_info *info, struct tapline_error **error)
{
	int fd = open_node(error);
	int result;

	if (fd < 0)
		return fd;
	result = device_call(fd, TAPLINE_IOC_INFO, info);
	if (result) {
		device_explain(error, result, "use " TAPLINE_DEVICE);
	} else if (info->abi != TAPLINE_ABI) {
		result = error_system(error, -EPROTO,
				      "the loaded tapline.ko has ABI %u, but this library needs %u",
				      info->abi, TAPLINE_ABI);
		error_add_line(error, "Install both from one version, then run 'rmmod tapline'.");
	} else {
		return fd;
	}
	close(fd);
	return result;
}
