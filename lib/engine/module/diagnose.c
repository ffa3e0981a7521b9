// SPDX-License-Identifier: LGPL-2.1-or-later
/* Checks of whether tapline.ko can be built, loaded, used and unloaded on this machine. */
#include <glob.h>
#include <limits.h>
#include <sys/stat.h>
#include <tapline/tapline.h>

#include "engine/module/device.h"
#include "kernel/find/diagnose.h"
#include "util/capability.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/modprobe.h"
#include "util/text.h"

/* The kernel gives it this number on every machine. */
#define INITIAL_USER_NAMESPACE_INODE 0xeffffffd

#define SLEEPER_NAMES_MAX 8
#define MODULES "/lib/modules/"
#define BUILD_IT "Install tapline-dkms, or run 'make && sudo make install' in tapline's source."
#define ENROL "enrol the key with 'mokutil --import' and reboot; see tapline-install(7)."

void diagnose_privilege(struct checkup *checkup)
{
	struct stat status;

	if (!stat("/proc/self/ns/user", &status) && status.st_ino != INITIAL_USER_NAMESPACE_INODE)
		checkup_fail(
			checkup, "Run it as the machine's own root, outside any user namespace.",
			"the module takes CAP_SYS_ADMIN, and that of a user namespace does not count");
	else if (!has_capability(CAP_SYS_ADMIN))
		checkup_fail(checkup, "Run it with sudo.", "the module takes root (CAP_SYS_ADMIN)");
	else if (!has_capability(CAP_SYS_MODULE) && !tapline_module_is_loaded())
		checkup_fail(checkup, "Run it with sudo, or have the module loaded beforehand.",
			     "loading tapline.ko takes CAP_SYS_MODULE");
	checkup_pass(checkup, "this process has CAP_SYS_ADMIN");
}

/* A loaded module feels the lockdown even where securityfs is not mounted to show it. */
static enum lockdown module_lockdown(struct checkup *checkup)
{
	return device_is_locked_down() ? LOCKDOWN_CONFIDENTIALITY : kernel_lockdown(checkup);
}

void diagnose_module_lockdown(struct checkup *checkup)
{
	report_lockdown(checkup, module_lockdown(checkup));
}

struct need {
	const char *option;
	const char *alternative;
	enum tapline_severity severity;
	const char *consequence;
};

#define ESSENTIAL TAPLINE_SEVERITY_ERROR, "tapline.ko needs it"

static const struct need needs[] = {
	{ "MODULES", NULL, ESSENTIAL },
	{ "KALLSYMS", NULL, ESSENTIAL },
	{ "EVENT_TRACING", NULL, ESSENTIAL },
	{ "PERF_EVENTS", NULL, ESSENTIAL },
	{ "DYNAMIC_FTRACE_WITH_ARGS", "DYNAMIC_FTRACE_WITH_REGS", ESSENTIAL },
	{ "KPROBES", NULL, TAPLINE_SEVERITY_WARNING, "p probes need it" },
	{ "KRETPROBES", NULL, TAPLINE_SEVERITY_WARNING, "r probes and some exits need it" },
	{ "KALLSYMS_ALL", NULL, TAPLINE_SEVERITY_WARNING, "variables have no symbols" },
	{ "DYNAMIC_FTRACE_WITH_DIRECT_CALLS", NULL, TAPLINE_SEVERITY_NOTE,
	  "every exit takes a kretprobe, which is slower" },
	{ "BPF_JIT", NULL, TAPLINE_SEVERITY_NOTE, "probes are interpreted, which is slower" },
	{ "DEBUG_INFO_BTF_MODULES", NULL, TAPLINE_SEVERITY_NOTE,
	  "a module's argument names must come from its DWARF" },
	{ "FUSE_FS", NULL, TAPLINE_SEVERITY_NOTE, "only 'tapline compat' needs it" },
};

void diagnose_options(struct checkup *checkup)
{
	if (!kernel_read_config(checkup)) {
		checkup_note(checkup, NULL,
			     "not checked: there is no /proc/config.gz, and no /boot/config-%s",
			     checkup->system.release);
		return;
	}
	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++)
		if (!kernel_has_option(checkup, need->option) &&
		    !(need->alternative && kernel_has_option(checkup, need->alternative)))
			checkup_report(checkup, need->severity,
				       "Boot a kernel that has that option.",
				       "the kernel was built without CONFIG_%s: %s", need->option,
				       need->consequence);
	checkup_pass(checkup, "the kernel has every option that tapline uses");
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

/* What makes the kernel insist on signed modules, or NULL. */
static const char *signature_demand(struct checkup *checkup)
{
	if (module_lockdown(checkup) >= LOCKDOWN_INTEGRITY)
		return "lockdown";
	if (first_line("/sys/module/module/parameters/sig_enforce").text[0] == 'Y')
		return "module.sig_enforce";
	return NULL;
}

void diagnose_signature(struct checkup *checkup)
{
	const char *demand = signature_demand(checkup);
	/* A module that is loaded works for now, and is refused only at its next load. */
	enum tapline_severity severity = tapline_module_is_loaded() ? TAPLINE_SEVERITY_NOTE :
								      TAPLINE_SEVERITY_ERROR;
	struct module_facts facts;

	if (!demand)
		checkup_pass(checkup, "the kernel accepts unsigned modules");
	else if (!module_facts_read("tapline", &facts))
		checkup_note(checkup, NULL, "the kernel loads only signed modules (%s)", demand);
	else if (!facts.signature_kind[0])
		checkup_report(checkup, severity,
			       "Install it through DKMS, or run 'make sign' before 'make install'; "
			       "then " ENROL,
			       "the kernel loads only signed modules (%s), and %s is unsigned",
			       demand, facts.path);
	else if (key_is_unknown(facts.signer))
		checkup_report(
			checkup, severity, "Sign it with a key that the kernel trusts, or " ENROL,
			"the kernel loads only signed modules (%s), and does not know the key \"%s\" that signed %s",
			demand, facts.signer, facts.path);
	else
		checkup_pass(checkup, "tapline.ko is signed by \"%s\"", facts.signer);
}

static int find_trampoline(char *line, size_t length __attribute__((unused)),
			   void *context __attribute__((unused)))
{
	return strstr(line, " tapline_trampoline") != NULL;
}

/* @task is its directory in /proc. A task chooses its own name, so that may hold anything. */
static void print_task(const char *task, FILE *stream)
{
	char path[PATH_MAX];
	struct first_line name;

	snprintf(path, sizeof(path), "%s/comm", task);
	name = first_line(path);
	tapline_print_text(name.text, stream);
	fprintf(stream, "-%s", strrchr(task, '/') + 1);
}

/* A sleeper is a task that has yet to return through the trampoline, and so pins the module. */
static size_t print_sleepers(FILE *stream)
{
	glob_t tasks = { 0 };
	size_t count = 0;

	glob("/proc/[0-9]*/task/[0-9]*", 0, NULL, &tasks);
	for (size_t i = 0; i < tasks.gl_pathc; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/stack", tasks.gl_pathv[i]);
		if (read_lines(path, find_trampoline, NULL) <= 0 || count++ >= SLEEPER_NAMES_MAX)
			continue;
		fputs(count == 1 ? ": " : ", ", stream);
		print_task(tasks.gl_pathv[i], stream);
	}
	globfree(&tasks);
	return count;
}

char *tapline_describe_sleepers(void)
{
	struct first_line parameter = first_line("/sys/module/tapline/parameters/calls_in_flight");
	unsigned long calls = strtoul(parameter.text, NULL, 10);
	struct text text;
	size_t count;

	if (!calls || !text_open(&text))
		return NULL;
	fprintf(text.stream, "tapline.ko cannot be unloaded until %lu traced call%s returned",
		calls, calls == 1 ? " has" : "s have");
	count = print_sleepers(text.stream);
	if (count > SLEEPER_NAMES_MAX)
		fprintf(text.stream, " and %zu more tasks", count - SLEEPER_NAMES_MAX);
	if (!count && geteuid())
		fputs("; root can see which tasks made them", text.stream);
	return text_close(&text);
}

void diagnose_headers(struct checkup *checkup)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), MODULES "%s/build/Makefile", checkup->system.release);
	if (access(path, F_OK))
		checkup_report(
			checkup,
			tapline_module_is_loaded() || module_is_available("tapline") ?
				TAPLINE_SEVERITY_NOTE :
				TAPLINE_SEVERITY_ERROR,
			"Install them; on Debian: apt install linux-headers-$(uname -r)",
			"the headers of kernel %s are missing, so no module can be built for it",
			checkup->system.release);
	checkup_pass(checkup, "modules can be built for kernel %s", checkup->system.release);
}

static void diagnose_loaded(struct checkup *checkup)
{
	struct first_line version = first_line("/sys/module/tapline/version");
	AUTO_FREE char *sleepers = tapline_describe_sleepers();
	struct tapline_info info;
	int result = device_read_info(&info);

	if (version.text[0] && strcmp(version.text, TAPLINE_VERSION) != 0)
		checkup_fail(checkup, "Install both from one version, then run 'rmmod tapline'.",
			     "the loaded tapline.ko is version %s, but this program is %s",
			     version.text, TAPLINE_VERSION);
	else if (!result && info.abi != TAPLINE_ABI)
		checkup_fail(checkup, "Install both from one version, then run 'rmmod tapline'.",
			     "the loaded tapline.ko has ABI %u, but this program needs %u",
			     info.abi, TAPLINE_ABI);
	else if (result == -ENOENT || result == -ENODEV || result == -ENXIO)
		checkup_fail(checkup, "In a container, pass that device in from the host.",
			     "tapline.ko is loaded, but there is no " TAPLINE_DEVICE);
	if (sleepers)
		checkup_note(checkup,
			     "Wake or end those tasks. With --kretprobe, an exit pins nothing.",
			     "%s", sleepers);
	checkup_pass(checkup, "tapline.ko is loaded");
}

/* Looks where "make install" and DKMS put it. */
static void diagnose_missing(struct checkup *checkup)
{
	const char *release = checkup->system.release, *other = NULL;
	bool is_unindexed = false;
	glob_t found = { 0 };

	glob(MODULES "*/extra/tapline.ko*", 0, NULL, &found);
	glob(MODULES "*/updates/tapline.ko*", GLOB_APPEND, NULL, &found);
	glob(MODULES "*/updates/dkms/tapline.ko*", GLOB_APPEND, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *name = found.gl_pathv[i] + strlen(MODULES);

		name[strcspn(name, "/")] = '\0';
		is_unindexed |= !strcmp(name, release);
		other = name;
	}
	if (is_unindexed)
		checkup_fail(checkup, "Run 'depmod' as root.",
			     "tapline.ko is in " MODULES "%s, but not in its index", release);
	else if (other)
		checkup_fail(
			checkup,
			"Run 'dkms autoinstall', or 'make && sudo make install' in tapline's source.",
			"tapline.ko is installed for kernel %s, but this is %s", other, release);
	else
		checkup_fail(checkup, BUILD_IT,
			     "tapline.ko is neither loaded nor installed for kernel %s", release);
	globfree(&found);
}

static void diagnose_installed(struct checkup *checkup, struct module_facts *facts)
{
	char *built_for = facts->vermagic;

	built_for[strcspn(built_for, " ")] = '\0';
	if (!built_for[0])
		checkup_fail(checkup, BUILD_IT, "%s is damaged, or cannot be read", facts->path);
	else if (strcmp(built_for, checkup->system.release) != 0)
		checkup_fail(checkup, "Build it again, with this kernel's headers as KDIR.",
			     "%s was built for kernel %s, but this is %s", facts->path, built_for,
			     checkup->system.release);
	else if (strcmp(facts->version, TAPLINE_VERSION) != 0)
		checkup_fail(checkup, "Install both from one version.",
			     "%s is version %s, but this program is %s", facts->path,
			     facts->version[0] ? facts->version : "unknown", TAPLINE_VERSION);
	if (first_line("/proc/sys/kernel/modules_disabled").text[0] == '1')
		checkup_fail(checkup, "Name tapline in /etc/modules-load.d, and reboot.",
			     "kernel.modules_disabled is set, so no more modules can be loaded");
	checkup_pass(checkup, "%s is installed, and will be loaded when it is needed", facts->path);
}

void diagnose_module(struct checkup *checkup)
{
	struct module_facts facts;

	if (tapline_module_is_loaded())
		diagnose_loaded(checkup);
	else if (module_facts_read("tapline", &facts))
		diagnose_installed(checkup, &facts);
	else
		diagnose_missing(checkup);
}

static int stop_at_error(const struct tapline_finding *finding,
			 void *context __attribute__((unused)))
{
	return finding->severity == TAPLINE_SEVERITY_ERROR;
}

bool module_is_likely_to_work(void)
{
	struct checkup checkup = checkup_begin(stop_at_error, NULL);

	/* Whoever may not trace at all is asking what would happen under sudo. */
	if (has_capability(CAP_BPF))
		checkup_run(&checkup, NULL, diagnose_privilege);
	checkup_run(&checkup, NULL, diagnose_module);
	checkup_run(&checkup, NULL, diagnose_signature);
	return !checkup_end(&checkup);
}
