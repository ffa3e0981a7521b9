// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the engine's errors, routes and losses mean to the person who wrote the probe. */
#include "engine/bpf/connection.h"
#include "engine/refusal.h"
#include "kernel/find/diagnose.h"
#include "util/cleanup.h"

#define USE_MODULE "The module can: install it, and pass --engine module."

static const struct refusal refusals[] = {
	{ -EXDEV, true, false,
	  "only the module can wait for a module, or follow it through a reload",
	  "Load that module first and leave --wait out, or pass --engine module." },
	{ -ENODEV, true, true, "a module that it needs is not loaded", "Load the module." },
	{ -EFBIG, true, true, "the probe is too much for the kernel's eBPF verifier",
	  "Split it into several with fewer fields and tests, or pass --engine module." },
	{ -ENAMETOOLONG, true, true,
	  "on eBPF, a glob can have at most 63 characters from its first wildcard on",
	  "Shorten it, or pass --engine module." },
	{ -ENOLINK, true, true, "that tracepoint was defined without a way in for eBPF",
	  "Probe the function that fires it, or pass --engine module." },
	{ -ENOTUNIQ, true, true,
	  "eBPF finds a tracepoint by its name alone, and several modules have that one",
	  "Probe its event or a function instead, or pass --engine module." },
	{ -EADDRNOTAVAIL, false, true, "it needs addresses that /proc/kallsyms does not show",
	  "Run with CAP_SYSLOG, and with kernel.kptr_restrict below 2." },
	{ -ENODATA, false, false, "eBPF needs the kernel's own types, and its BTF lacks some",
	  "Use a kernel with CONFIG_DEBUG_INFO_BTF, or pass --engine module." },
	{ -EPROTONOSUPPORT, true, true, "eBPF can name an address at the hit only since Linux 5.13",
	  "Record it with :symbol, which names it afterwards." },
	{ -EAFNOSUPPORT, true, true, "eBPF cannot compare a socket address as text",
	  "Compare it with an address, as in '== 192.0.2.7', or pass --engine module." },
	{ -ENOSR, true, true, "eBPF can take a stack at a function's exit only since Linux 5.16",
	  "Take it at the entry." },
	{ -ENOSTR, true, true, "eBPF cannot read the stack pointer at a tracepoint", USE_MODULE },
	{ -ESRMNT, true, true, "eBPF cannot see that system call return", USE_MODULE },
	{ -ENOMSG, true, true, "eBPF cannot read the record of that kind of event",
	  "Give tapline a probe of its own at the same place." },
	{ -ENXIO, true, true, "the kernel does not let eBPF hook that code",
	  "It is marked notrace or nokprobe. Probe a caller instead." },
	{ -ESHUTDOWN, false, false, "ftrace is switched off",
	  "Switch it on with 'sysctl kernel.ftrace_enabled=1'." },
	{ -ENETDOWN, false, false, "kprobes are switched off",
	  "Switch them on with 'echo 1 >/sys/kernel/debug/kprobes/enabled'." },
	{ -ENOKEY, false, false, "this kernel gives uprobes only to a process with CAP_SYS_ADMIN",
	  "Run tapline as root, as with sudo." },
	{ -EMFILE, false, false, "each probe takes open files on eBPF, and the limit is reached",
	  "Raise it with 'ulimit -n', or trace fewer." },
	{ -EBADE, false, true, "the kernel's eBPF verifier rejected its program",
	  "This is a fault in tapline: please report it, with the file that TAPLINE_VERIFIER_LOG=FILE writes." },
	{ 0 },
};

int ebpf_explain(struct tapline_error **error, int code, const char *action)
{
	if (code == -EACCES && checkup_explain(error, code, action, CHECKS(diagnose_lockdown)))
		return code;
	if (code == -EPERM || code == -EACCES) {
		error_system(error, code, "cannot %s: that takes CAP_BPF and CAP_PERFMON", action);
		error_add_line(error, "Run tapline as root, as with sudo, or give it those two.");
		if (running_kernel_version() < LINUX(5, 11))
			error_add_line(error, "This kernel also needs 'ulimit -l unlimited'.");
	} else if (code == -ENOSYS) {
		error_system(error, code, "cannot %s: this kernel has none, or is too old", action);
		error_add_line(error,
			       "It takes CONFIG_BPF_SYSCALL and Linux 5.10, or 5.18 on arm64.");
	} else {
		error_system(error, code, "cannot %s: %s", action, ebpf_refusal_reason(code));
	}
	return code;
}

const char *ebpf_refusal_reason(int code)
{
	return refusal_find(refusals, code).reason;
}

bool ebpf_refusal_is_local(int code)
{
	return refusal_find(refusals, code).is_local;
}

int ebpf_explain_refusal(struct tapline_error **error, int code, const struct tapline_probe *probe)
{
	struct refusal refusal = refusal_find(refusals, code);

	if (code == -EPERM || code == -EACCES)
		return ebpf_explain(error, code, "attach probes");
	refusal_begin_error(error, &refusal, probe);
	if (refusal.fix)
		error_add_line(error, "%s", refusal.fix);
	return code;
}

const char *ebpf_route_reason(const struct tapline_plan_status *status)
{
	static const char *const reasons[] = {
		[KPROBE_REASON_ASKED] = "--kretprobe asked for it",
		[KPROBE_REASON_REGISTERS] = "the probe reads registers, its caller or the stack",
		[KPROBE_REASON_PROTOTYPE] = "the kernel's BTF has no plain prototype for it alone",
		[KPROBE_REASON_KERNEL] =
			"this kernel's eBPF has no trampoline that is safe to use there",
		[KPROBE_REASON_FUNCTION] = "the function may change stacks or never return",
		[KPROBE_REASON_REFUSED] = "the kernel refused it a trampoline",
	};

	return status->fallback_reason < ARRAY_SIZE(reasons) ? reasons[status->fallback_reason] :
							       "unknown";
}

#define SKIPPED "the kernel skips an eBPF program that interrupts "

const char *ebpf_missed_reason(const struct tapline_plan_status *status)
{
	switch (status->route) {
	case TAPLINE_ROUTE_FTRACE:
		return "this counts for all of a glob's functions: too many calls were in flight, or " SKIPPED
		       "another";
	case TAPLINE_ROUTE_KRETPROBE:
		return "too many calls were in flight, or " SKIPPED
		       "another; the module misses neither";
	case TAPLINE_ROUTE_UPROBE:
		return "the kernel follows at most 64 nested returns in a thread";
	case TAPLINE_ROUTE_KPROBE:
		return SKIPPED "another; the module does not";
	default:
		if (status->source == TAPLINE_SOURCE_EVENT)
			return SKIPPED
				"another, which the module does not; or seccomp refused a system call";
		return SKIPPED "or preempts itself; the module does not";
	}
}
