// SPDX-License-Identifier: LGPL-2.1-or-later
#include "kernel/find/diagnose.h"

#include <fcntl.h>
#include <limits.h>
#include <zlib.h>

#include "kernel/find/functions.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

/* zlib reads a file that is not compressed as it is. */
static char *read_set_options(const char *path)
{
	gzFile file = gzopen(path, "rbe");
	char line[512], *options = NULL;
	struct text text;
	FILE *stream = file ? text_open(&text) : NULL;

	if (stream) {
		putc('\n', stream);
		while (gzgets(file, line, sizeof(line)))
			if (line[0] == 'C')
				fputs(line, stream);
		options = text_close(&text);
		if (text.size == 1)
			free(TAKE(options));
	}
	if (file)
		gzclose(file);
	return options;
}

bool kernel_read_config(struct checkup *checkup)
{
	/* What comes before and after the release. */
	static const char *const places[][2] = {
		{ "/boot/config-", "" },
		{ "/lib/modules/", "/config" },
		{ "/lib/modules/", "/build/.config" },
	};
	char path[PATH_MAX];

	if (checkup->has_sought_config)
		return checkup->config;
	checkup->has_sought_config = true;
	checkup->config = read_set_options("/proc/config.gz");
	for (size_t i = 0; !checkup->config && i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%s%s%s", places[i][0], checkup->system.release,
			 places[i][1]);
		checkup->config = read_set_options(path);
	}
	return checkup->config;
}

bool kernel_has_option(struct checkup *checkup, const char *option)
{
	char start[128];

	snprintf(start, sizeof(start), "\nCONFIG_%s=", option);
	return kernel_read_config(checkup) && strstr(checkup->config, start);
}

enum lockdown kernel_lockdown(struct checkup *checkup)
{
	struct first_line modes = first_line("/sys/kernel/security/lockdown"), arguments;

	if (modes.text[0])
		return strstr(modes.text, "[confidentiality]") ? LOCKDOWN_CONFIDENTIALITY :
		       strstr(modes.text, "[integrity]")       ? LOCKDOWN_INTEGRITY :
								 LOCKDOWN_NONE;
	/* Lockdown only ever tightens, so it is at least as strict as it was at boot. */
	arguments = first_line("/proc/cmdline");
	if (strstr(arguments.text, "lockdown=confidentiality") ||
	    kernel_has_option(checkup, "LOCK_DOWN_KERNEL_FORCE_CONFIDENTIALITY"))
		return LOCKDOWN_CONFIDENTIALITY;
	if (strstr(arguments.text, "lockdown=integrity") ||
	    kernel_has_option(checkup, "LOCK_DOWN_KERNEL_FORCE_INTEGRITY"))
		return LOCKDOWN_INTEGRITY;
	return LOCKDOWN_UNKNOWN;
}

void report_lockdown(struct checkup *checkup, enum lockdown lockdown)
{
	switch (lockdown) {
	case LOCKDOWN_CONFIDENTIALITY:
		checkup_fail(
			checkup, "Boot with lockdown=integrity, or without lockdown.",
			"the kernel is in confidentiality lockdown, which forbids reading its memory");
		break;
	case LOCKDOWN_INTEGRITY:
		checkup_pass(checkup, "integrity lockdown allows tracing, with a signed module");
		break;
	case LOCKDOWN_NONE:
		checkup_pass(checkup, "the kernel is not locked down");
		break;
	case LOCKDOWN_UNKNOWN:
		checkup_pass(checkup,
			     "no sign of it, though /sys/kernel/security/lockdown is absent");
		break;
	}
}

void diagnose_lockdown(struct checkup *checkup)
{
	report_lockdown(checkup, kernel_lockdown(checkup));
}

static int find_stub(char *line, size_t length, void *context __attribute__((unused)))
{
	return memmem(line, length, " __probestub_", strlen(" __probestub_")) != NULL;
}

/* FineIBT is a form of kCFI, and has the same option. */
void diagnose_cfi(struct checkup *checkup)
{
	if (!kernel_read_config(checkup))
		checkup_note(checkup, NULL, "not checked, for lack of the kernel's configuration");
	else if (!kernel_has_option(checkup, "CFI") && !kernel_has_option(checkup, "CFI_CLANG"))
		checkup_pass(checkup, "the kernel does not check the types of callbacks");
	else if (!read_lines("/proc/kallsyms", find_stub, NULL))
		checkup_warn(
			checkup, "Use f or p probes or SYSTEM:EVENT, or boot Linux 6.5 or later.",
			"the kernel checks the types of callbacks (kCFI) and its tracepoints have no stubs, which rules out t probes");
	checkup_pass(checkup, "under kCFI, t probes go through ftrace");
}

static bool ftrace_has_shut_down(void)
{
	AUTO_CLOSE int fd = open("/sys/kernel/tracing/available_filter_functions",
				 O_RDONLY | O_CLOEXEC);

	return fd < 0 && errno == ENODEV;
}

bool ftrace_is_switched_off(void)
{
	return first_line("/proc/sys/kernel/ftrace_enabled").text[0] == '0';
}

bool kprobes_are_switched_off(void)
{
	return first_line("/sys/kernel/debug/kprobes/enabled").text[0] == '0';
}

void diagnose_ftrace(struct checkup *checkup)
{
	if (ftrace_has_shut_down())
		checkup_warn(
			checkup, "dmesg says why. Only a reboot brings it back.",
			"ftrace has shut itself down after a fault, so functions cannot be hooked");
	else if (ftrace_is_switched_off())
		checkup_warn(checkup, "Switch it on with 'sysctl kernel.ftrace_enabled=1'.",
			     "ftrace is switched off, so functions cannot be hooked");
	checkup_pass(checkup, "ftrace is not switched off");
}

void diagnose_jit(struct checkup *checkup)
{
	if (first_line("/proc/sys/net/core/bpf_jit_enable").text[0] == '0')
		checkup_note(
			checkup, "Switch it on with 'sysctl net.core.bpf_jit_enable=1'.",
			"the eBPF JIT is switched off, so probes are interpreted, which is slower");
	checkup_pass(checkup, "the eBPF JIT, which compiles probes, is not switched off");
}

void diagnose_kprobes(struct checkup *checkup)
{
	if (kprobes_are_switched_off())
		checkup_warn(
			checkup, "Switch them on with 'echo 1 >/sys/kernel/debug/kprobes/enabled'.",
			"kprobes are switched off, so p probes and kretprobes cannot be hooked");
	checkup_pass(checkup, "debugfs does not say that kprobes are switched off");
}

static void diagnose_types(struct checkup *checkup, struct tapline_target *target)
{
	const char *lack = object_lacks_types(target, &target->kernel);

	if (lack)
		checkup_warn(
			checkup,
			"Until then, use $arg1, $arg2 and so on, and SYSTEM:EVENT; see tapline-install(7).",
			"%s", lack);
	else if (!target->btf_path)
		checkup_note(
			checkup,
			"For a quicker start, make BTF of it with pahole; see tapline-install(7).",
			"the kernel has no BTF, so its types come from the DWARF in %s",
			target->vmlinux ?: "its debug package");
	checkup_pass(checkup, "the kernel's types come from %s", target->btf_path);
}

bool kernel_has_types(void)
{
	struct tapline_target *target = NULL;
	bool has_types = !tapline_target_create(NULL, &target, NULL) &&
			 !object_lacks_types(target, &target->kernel);

	tapline_target_destroy(target);
	return has_types;
}

void diagnose_btf(struct checkup *checkup)
{
	struct tapline_target *target = NULL;
	struct tapline_error *error = NULL;

	if (tapline_target_create(NULL, &target, &error))
		checkup_fail(checkup, "Correct TAPLINE_VMLINUX, or unset it.", "%s",
			     tapline_error_message(error));
	else
		diagnose_types(checkup, target);
	tapline_error_destroy(error);
	tapline_target_destroy(target);
}

static int stop_at_code(char *line, size_t length, void *has_address)
{
	if (!memmem(line, length, " T ", strlen(" T ")))
		return 0;
	*(bool *)has_address = line[strspn(line, "0")] != ' ';
	return 1;
}

void diagnose_symbols(struct checkup *checkup)
{
	bool has_address = false;
	int result = read_lines("/proc/kallsyms", stop_at_code, &has_address);

	if (result < 0)
		checkup_fail(checkup, "Mount /proc, on a kernel built with CONFIG_KALLSYMS.",
			     "/proc/kallsyms cannot be read: %s", strerror(-result));
	else if (!has_address && geteuid())
		checkup_note(checkup, NULL, "not checked: only root sees the kernel's addresses");
	else if (!has_address)
		checkup_fail(checkup,
			     "Root sees them with CAP_SYSLOG after: sysctl kernel.kptr_restrict=1",
			     "the kernel hides its addresses in /proc/kallsyms");
	checkup_pass(checkup, "the kernel's addresses can be read");
}

void diagnose_tracefs(struct checkup *checkup)
{
	char top[PATH_MAX];

	/* Not through libtracefs, which would mount it. */
	if (!find_mount("tracefs", top))
		checkup_note(checkup, "As root, run: mount -t tracefs tracefs /sys/kernel/tracing",
			     "tracefs is not mounted, and events are found through it");
	checkup_pass(checkup, "tracefs is mounted");
}

static int diagnose_module_taint(char *line, size_t length, void *checkup)
{
	char *space = memchr(line, ' ', length), taint;

	if (!space)
		return 0;
	*space = '\0';
	taint = loaded_module_harmful_taint(line);
	if (taint)
		checkup_warn(
			checkup,
			taint == 'P' ?
				"Probe its functions with f, or give it a GPL-compatible licence." :
				"Probe its functions with f, or rebuild it and load it without force.",
			"module %s has taint %c, so the kernel ignores any tracepoints in it", line,
			taint);
	return 0;
}

void diagnose_taint(struct checkup *checkup)
{
	read_lines("/proc/modules", diagnose_module_taint, checkup);
	checkup_pass(checkup, "no loaded module has a taint that hides its tracepoints");
}
