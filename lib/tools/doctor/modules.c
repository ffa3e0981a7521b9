// SPDX-License-Identifier: LGPL-2.1-or-later
/* Whether the modules that tracing needs are there, and are the right ones. */
#include <glob.h>
#include <limits.h>

#include "engine/module/device.h"
#include "tools/doctor/check.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/modprobe.h"

#define MODULES "/lib/modules/"
#define BUILD_IT "Install tapline-dkms, or run 'make && sudo make install' in tapline's source."

static bool is_available(const char *module)
{
	struct module_facts facts;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return !access(path, F_OK) || module_facts_read(module, &facts);
}

void examine_headers(struct exam *exam)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), MODULES "%s/build/Makefile", exam->system.release);
	if (access(path, F_OK))
		exam_report(
			exam,
			device_module_is_loaded() || is_available("tapline") ?
				TAPLINE_SEVERITY_NOTE :
				TAPLINE_SEVERITY_ERROR,
			"Install them; on Debian: apt install linux-headers-$(uname -r)",
			"the headers of kernel %s are missing, so no module can be built for it",
			exam->system.release);
	exam_pass(exam, "modules can be built for kernel %s", exam->system.release);
}

static void examine_loaded(struct exam *exam)
{
	struct first_line version = first_line("/sys/module/tapline/version");
	AUTO_FREE char *sleepers = tapline_describe_sleepers();
	struct tapline_info info;
	int result = device_read_info(&info);

	if (version.text[0] && strcmp(version.text, TAPLINE_VERSION) != 0)
		exam_fail(exam, "Install both from one version, then run 'rmmod tapline'.",
			  "the loaded tapline.ko is version %s, but this program is %s",
			  version.text, TAPLINE_VERSION);
	else if (!result && info.abi != TAPLINE_ABI)
		exam_fail(exam, "Install both from one version, then run 'rmmod tapline'.",
			  "the loaded tapline.ko has ABI %u, but this program needs %u", info.abi,
			  TAPLINE_ABI);
	else if (result == -ENOENT || result == -ENODEV || result == -ENXIO)
		exam_fail(exam, "In a container, pass that device in from the host.",
			  "tapline.ko is loaded, but there is no " TAPLINE_DEVICE);
	if (sleepers)
		exam_note(exam, "Wake or end those tasks. With --kretprobe, an exit pins nothing.",
			  "%s", sleepers);
	exam_pass(exam, "tapline.ko is loaded");
}

/* Looks where "make install" and DKMS put it. */
static void examine_missing(struct exam *exam)
{
	const char *release = exam->system.release, *other = NULL;
	bool is_unindexed = false;
	glob_t found = { 0 };

	glob(MODULES "*/{extra,updates,updates/dkms}/tapline.ko*", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = found.gl_pathv[i] + strlen(MODULES);

		name[strcspn(name, "/")] = '\0';
		is_unindexed |= !strcmp(name, release);
		other = name;
	}
	if (is_unindexed)
		exam_fail(exam, "Run 'depmod' as root.",
			  "tapline.ko is in " MODULES "%s, but not in its index", release);
	else if (other)
		exam_fail(
			exam,
			"Run 'dkms autoinstall', or 'make && sudo make install' in tapline's source.",
			"tapline.ko is installed for kernel %s, but this is %s", other, release);
	else
		exam_fail(exam, BUILD_IT,
			  "tapline.ko is neither loaded nor installed for kernel %s", release);
	globfree(&found);
}

static void examine_installed(struct exam *exam, struct module_facts *facts)
{
	char *built_for = facts->vermagic;

	built_for[strcspn(built_for, " ")] = '\0';
	if (!built_for[0])
		exam_fail(exam, BUILD_IT, "%s is damaged, or cannot be read", facts->path);
	else if (strcmp(built_for, exam->system.release) != 0)
		exam_fail(exam, "Build it again, with this kernel's headers as KDIR.",
			  "%s was built for kernel %s, but this is %s", facts->path, built_for,
			  exam->system.release);
	else if (strcmp(facts->version, TAPLINE_VERSION) != 0)
		exam_fail(exam, "Install both from one version.",
			  "%s is version %s, but this program is %s", facts->path,
			  facts->version[0] ? facts->version : "unknown", TAPLINE_VERSION);
	if (first_line("/proc/sys/kernel/modules_disabled").text[0] == '1')
		exam_fail(exam, "Name tapline in /etc/modules-load.d, and reboot.",
			  "kernel.modules_disabled is set, so no more modules can be loaded");
	exam_pass(exam, "%s is installed, and will be loaded when it is needed", facts->path);
}

void examine_module(struct exam *exam)
{
	struct module_facts facts;

	if (device_module_is_loaded())
		examine_loaded(exam);
	else if (module_facts_read("tapline", &facts))
		examine_installed(exam, &facts);
	else
		examine_missing(exam);
}

void examine_lttng(struct exam *exam)
{
	if (!is_available("lttng_tracer"))
		exam_note(
			exam, "Install tapline-lttng-dkms; or lttng-modules, then tapline again.",
			"LTTng's modules are not installed; only 'tapline add --lttng' needs them");
	else if (!is_available("tapline_lttng"))
		exam_note(exam, "Install tapline-lttng-dkms, or build and install tapline again.",
			  "tapline_lttng.ko is not installed; only 'tapline add --lttng' needs it");
	exam_pass(exam, "LTTng's modules and tapline_lttng.ko are installed");
}
