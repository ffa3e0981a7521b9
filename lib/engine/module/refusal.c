// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the module's errors about a plan mean to the person who wrote the probe. */
#include "engine/module/device.h"
#include "kernel/find/diagnose.h"
#include "util/cleanup.h"

struct refusal {
	int code;
	bool is_usage;
	bool is_local;
	const char *reason;
	const char *fix;
};

static const struct refusal refusals[] = {
	{ -ENODEV, true, true, "a module that it needs is not loaded",
	  "Load the module, or add --wait to attach when it comes." },
	{ -ESTALE, true, true, "the loaded module is another build than its file",
	  "Reload the module, or name the file that was loaded with --module." },
	{ -ENOENT, true, true, "the running kernel has no such symbol, tracepoint or event",
	  "'tapline list' shows what can be probed." },
	{ -ENOTRECOVERABLE, true, true,
	  "the kernel hides the tracepoints of that module, because of a taint that it has",
	  "Probe the module's functions with f instead." },
	{ -ENXIO, true, true, "the kernel does not let that code be hooked",
	  "It is marked notrace or nokprobe, or is tapline's own. Probe a caller instead." },
	{ -EILSEQ, true, true, "that offset is not the start of an instruction",
	  "Take the offset from a disassembly of this very build." },
	{ -EOPNOTSUPP, false, false, "this kernel lacks that kind of hook",
	  "Try another kind of probe, or a kernel with ftrace and kprobes." },
	{ -EADDRINUSE, true, true,
	  "one of the kernel's own t events has that tracepoint, and under kCFI it cannot serve both",
	  "Remove that event from dynamic_events." },
	{ -ESHUTDOWN, false, false, "ftrace is switched off", NULL },
	{ -ENETDOWN, false, false, "kprobes are switched off",
	  "Switch them on with 'echo 1 >/sys/kernel/debug/kprobes/enabled', or probe with f or t." },
	{ -ENOMSG, true, true, "the kernel does not let perf sample that event",
	  "Probe its tracepoint instead, with 't NAME'." },
	{ -ETXTBSY, true, true, "that uprobe event is in use by ftrace, and cannot serve both",
	  "Disable it in tracefs, or define a second event at the same place." },
	{ -ENOSTR, true, true, "the kernel gives the hits of its own event probes only to ftrace",
	  "Give tapline the probe's line from dynamic_events instead." },
	{ -ENOSR, true, true, "this kernel gives the hits of synthetic events only to ftrace",
	  "Probe the events that it is made from; 'tapline stat --until' pairs them." },
	{ -EINVAL, false, false, "the module rejected its plan",
	  "This is a fault in tapline: please report it, with the probe." },
};

static const struct refusal *find_refusal(int code)
{
	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++)
		if (refusals[i].code == code)
			return &refusals[i];
	return NULL;
}

const char *refusal_reason(int code)
{
	const struct refusal *refusal = find_refusal(code);

	return refusal ? refusal->reason : strerror(-code);
}

bool refusal_is_local(int code)
{
	const struct refusal *refusal = find_refusal(code);

	return refusal && refusal->is_local;
}

int refusal_explain(struct tapline_error **error, int code, const struct tapline_probe *probe)
{
	const struct refusal *refusal = find_refusal(code);

	if (code == -EPERM || code == -EACCES || code == -ESHUTDOWN)
		return device_explain(error, code, "attach probes");
	(refusal && refusal->is_usage ?
		 error_usage :
		 error_system)(error, code, "cannot hook %s%s%s: %s",
			       probe->module ? probe->module : "", probe->module ? ":" : "",
			       probe->symbol ? probe->symbol : probe->name, refusal_reason(code));
	error_point(error, &probe->origin, probe->target_span);
	if (code == -EOPNOTSUPP &&
	    checkup_add_lines(error, CHECKS(diagnose_options, diagnose_cfi, diagnose_ftrace)))
		return code;
	if (refusal)
		error_add_line(error, "%s", refusal->fix);
	return code;
}
