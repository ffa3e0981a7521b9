// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the running kernel offers: hooks, types, addresses, events and modules' tracepoints. */
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>

#include "kernel/find/functions.h"
#include "tools/doctor/check.h"
#include "util/cleanup.h"
#include "util/file.h"

static bool ftrace_has_shut_down(void)
{
	AUTO_CLOSE int fd = open("/sys/kernel/tracing/available_filter_functions",
				 O_RDONLY | O_CLOEXEC);

	return fd < 0 && errno == ENODEV;
}

void examine_ftrace(struct exam *exam)
{
	if (ftrace_has_shut_down())
		exam_warn(
			exam, "dmesg says why. Only a reboot brings it back.",
			"ftrace has shut itself down after a fault, so functions cannot be hooked");
	else if (first_line("/proc/sys/kernel/ftrace_enabled").text[0] == '0')
		exam_warn(exam, "Switch it on with 'sysctl kernel.ftrace_enabled=1'.",
			  "ftrace is switched off, so functions cannot be hooked");
	exam_pass(exam, "ftrace is not switched off");
}

void examine_jit(struct exam *exam)
{
	if (first_line("/proc/sys/net/core/bpf_jit_enable").text[0] == '0')
		exam_note(
			exam, "Switch it on with 'sysctl net.core.bpf_jit_enable=1'.",
			"the eBPF JIT is switched off, so probes are interpreted, which is slower");
	exam_pass(exam, "the eBPF JIT, which compiles probes, is not switched off");
}

void examine_kprobes(struct exam *exam)
{
	char state = first_line("/sys/kernel/debug/kprobes/enabled").text[0];

	if (state == '0')
		exam_warn(exam, "Switch them on with 'echo 1 >/sys/kernel/debug/kprobes/enabled'.",
			  "kprobes are switched off, so p probes and kretprobes cannot be hooked");
	exam_pass(exam, state ? "kprobes are not switched off" :
				"debugfs does not say that kprobes are switched off");
}

void examine_btf(struct exam *exam)
{
	if (access("/sys/kernel/btf/vmlinux", F_OK))
		exam_warn(exam,
			  "Use $arg1, $arg2 and so on, or boot a kernel built with "
			  "CONFIG_DEBUG_INFO_BTF.",
			  "the kernel has no BTF, which names and types its functions' arguments");
	exam_pass(exam, "the kernel describes its types");
}

static int stop_at_code(char *line, size_t length, void *has_address)
{
	if (!memmem(line, length, " T ", strlen(" T ")))
		return 0;
	*(bool *)has_address = line[strspn(line, "0")] != ' ';
	return 1;
}

void examine_symbols(struct exam *exam)
{
	bool has_address = false;
	int result = read_lines("/proc/kallsyms", stop_at_code, &has_address);

	if (result < 0)
		exam_fail(exam, "Mount /proc, on a kernel built with CONFIG_KALLSYMS.",
			  "/proc/kallsyms cannot be read: %s", strerror(-result));
	else if (!has_address && geteuid())
		exam_note(exam, NULL, "not checked: only root sees the kernel's addresses");
	else if (!has_address)
		exam_fail(exam,
			  "Root sees them with CAP_SYSLOG after: sysctl kernel.kptr_restrict=1",
			  "the kernel hides its addresses in /proc/kallsyms");
	exam_pass(exam, "the kernel's addresses can be read");
}

/* Not through libtracefs, which would mount it. */
static bool tracefs_is_mounted(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char strings[4 * PATH_MAX];
	struct mntent mount;
	bool is_found = false;

	while (mounts && !is_found && getmntent_r(mounts, &mount, strings, sizeof(strings)))
		is_found = !strcmp(mount.mnt_type, "tracefs");
	if (mounts)
		endmntent(mounts);
	return is_found;
}

void examine_tracefs(struct exam *exam)
{
	if (!tracefs_is_mounted())
		exam_note(exam, "As root, run: mount -t tracefs tracefs /sys/kernel/tracing",
			  "tracefs is not mounted, and events are found through it");
	exam_pass(exam, "tracefs is mounted");
}

static int examine_module_taint(char *line, size_t length, void *exam)
{
	char *space = memchr(line, ' ', length), taint;

	if (!space)
		return 0;
	*space = '\0';
	taint = loaded_module_harmful_taint(line);
	if (taint)
		exam_warn(
			exam,
			taint == 'P' ?
				"Probe its functions with f, or give it a GPL-compatible licence." :
				"Probe its functions with f, or rebuild it and load it without force.",
			"module %s has taint %c, so the kernel ignores any tracepoints in it", line,
			taint);
	return 0;
}

void examine_taint(struct exam *exam)
{
	read_lines("/proc/modules", examine_module_taint, exam);
	exam_pass(exam, "no loaded module has a taint that hides its tracepoints");
}
