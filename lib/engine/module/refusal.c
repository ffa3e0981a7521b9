// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the module's errors about a plan mean to the person who wrote the probe. */
#include "engine/module/device.h"
#include "engine/refusal.h"
#include "kernel/find/diagnose.h"
#include "util/cleanup.h"

static const struct refusal refusals[] = {
	{ -ENODEV, true, true, "a module that it needs is not loaded",
	  "Load the module, or add --wait to attach when it comes." },
	{ -ENOTRECOVERABLE, true, true,
	  "the kernel hides the tracepoints of that module, because of a taint that it has",
	  "Probe the module's functions with f instead." },
	{ -ENXIO, true, true, "the kernel does not let that code be hooked",
	  "It is marked notrace or nokprobe, or is tapline's own. Probe a caller instead." },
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
	{ -EBADFD, true, false, "its file is open for writing",
	  "Wait until the file has been written." },
	{ -EINVAL, false, false, "the module rejected its plan",
	  "This is a fault in tapline: please report it, with the probe." },
	{ 0 },
};

const char *refusal_reason(int code)
{
	return refusal_find(refusals, code).reason;
}

bool refusal_is_local(int code)
{
	return refusal_find(refusals, code).is_local;
}

int refusal_explain(struct tapline_error **error, int code, const struct tapline_probe *probe)
{
	struct refusal refusal = refusal_find(refusals, code);

	if (code == -EPERM || code == -EACCES || code == -ESHUTDOWN)
		return device_explain(error, code, "attach probes");
	refusal_begin_error(error, &refusal, probe);
	if (code == -EOPNOTSUPP &&
	    checkup_add_lines(error, CHECKS(diagnose_options, diagnose_cfi, diagnose_ftrace)))
		return code;
	if (refusal.fix)
		error_add_line(error, "%s", refusal.fix);
	return code;
}
