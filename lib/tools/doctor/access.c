// SPDX-License-Identifier: LGPL-2.1-or-later
/* What this process is allowed: privilege, lockdown, and the signatures that modules must bear. */
#include <linux/capability.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "engine/module/device.h"
#include "tools/doctor/check.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/modprobe.h"

/* The kernel gives it this number on every machine. */
#define INITIAL_USER_NAMESPACE_INODE 0xeffffffd

#define ENROL "enrol the key with 'mokutil --import' and reboot; see tapline-install(7)."

static bool has_capability(unsigned int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, data) &&
	       data[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

void examine_privilege(struct exam *exam)
{
	struct stat status;

	if (!stat("/proc/self/ns/user", &status) && status.st_ino != INITIAL_USER_NAMESPACE_INODE)
		exam_fail(
			exam, "Run it as the machine's own root, outside any user namespace.",
			"tracing takes CAP_SYS_ADMIN, and that of a user namespace does not count");
	else if (!has_capability(CAP_SYS_ADMIN))
		exam_fail(exam, "Run it with sudo.", "tracing takes root (CAP_SYS_ADMIN)");
	else if (!has_capability(CAP_SYS_MODULE) && !device_module_is_loaded())
		exam_fail(exam, "Run it with sudo, or have the module loaded beforehand.",
			  "loading tapline.ko takes CAP_SYS_MODULE");
	exam_pass(exam, "this process has CAP_SYS_ADMIN");
}

enum lockdown exam_lockdown(struct exam *exam)
{
	struct first_line modes = first_line("/sys/kernel/security/lockdown"), arguments;

	if (modes.text[0])
		return strstr(modes.text, "[confidentiality]") ? LOCKDOWN_CONFIDENTIALITY :
		       strstr(modes.text, "[integrity]")       ? LOCKDOWN_INTEGRITY :
								 LOCKDOWN_NONE;
	if (device_is_locked_down())
		return LOCKDOWN_CONFIDENTIALITY;
	/* Lockdown only ever tightens, so without securityfs how it began is a lower bound. */
	arguments = first_line("/proc/cmdline");
	if (strstr(arguments.text, "lockdown=confidentiality") ||
	    exam_has_option(exam, "LOCK_DOWN_KERNEL_FORCE_CONFIDENTIALITY"))
		return LOCKDOWN_CONFIDENTIALITY;
	if (strstr(arguments.text, "lockdown=integrity") ||
	    exam_has_option(exam, "LOCK_DOWN_KERNEL_FORCE_INTEGRITY"))
		return LOCKDOWN_INTEGRITY;
	return LOCKDOWN_UNKNOWN;
}

void examine_lockdown(struct exam *exam)
{
	switch (exam_lockdown(exam)) {
	case LOCKDOWN_CONFIDENTIALITY:
		exam_fail(
			exam, "Boot with lockdown=integrity, or without lockdown.",
			"the kernel is in confidentiality lockdown, which forbids reading its memory");
		break;
	case LOCKDOWN_INTEGRITY:
		exam_pass(exam, "integrity lockdown allows tracing, with a signed module");
		break;
	case LOCKDOWN_NONE:
		exam_pass(exam, "the kernel is not locked down");
		break;
	case LOCKDOWN_UNKNOWN:
		exam_pass(exam, "no sign of it, though /sys/kernel/security/lockdown is absent");
		break;
	}
}

struct key_search {
	const char *name;
	bool sees_keys;
	bool is_found;
};

static int match_key(char *line, size_t length, void *context)
{
	struct key_search *search = context;
	const char *description = memmem(line, length, " asymmetri ", strlen(" asymmetri "));

	search->sees_keys |= description != NULL;
	search->is_found |= description && strstr(description, search->name);
	return 0;
}

/* Only loading the module can show that its key is trusted, but this can show that it is not. */
static bool key_is_unknown(const char *signer)
{
	struct key_search search = { .name = signer };

	read_lines("/proc/keys", match_key, &search);
	return search.sees_keys && !search.is_found;
}

/* NULL if nothing demands them. */
static const char *signature_demand(struct exam *exam)
{
	if (exam_lockdown(exam) >= LOCKDOWN_INTEGRITY)
		return "lockdown";
	if (first_line("/sys/module/module/parameters/sig_enforce").text[0] == 'Y')
		return "module.sig_enforce";
	return NULL;
}

void examine_signature(struct exam *exam)
{
	const char *demand = signature_demand(exam);
	/* One that is loaded already will be refused the next time. */
	enum tapline_severity severity = device_module_is_loaded() ? TAPLINE_SEVERITY_NOTE :
								     TAPLINE_SEVERITY_ERROR;
	struct module_facts facts;

	if (!demand)
		exam_pass(exam, "the kernel accepts unsigned modules");
	else if (!module_facts_read("tapline", &facts))
		exam_note(exam, NULL, "the kernel loads only signed modules (%s)", demand);
	else if (!facts.signature_kind[0])
		exam_report(exam, severity,
			    "Install it through DKMS, or run 'make sign' before 'make install'; "
			    "then " ENROL,
			    "the kernel loads only signed modules (%s), and %s is unsigned", demand,
			    facts.path);
	else if (key_is_unknown(facts.signer))
		exam_report(
			exam, severity, "Sign it with a key that the kernel trusts, or " ENROL,
			"the kernel loads only signed modules (%s), and does not know the key \"%s\" that signed %s",
			demand, facts.signer, facts.path);
	else
		exam_pass(exam, "tapline.ko is signed by \"%s\"", facts.signer);
}
