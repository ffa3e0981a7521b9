// SPDX-License-Identifier: LGPL-2.1-or-later
/* What the module's errors about a plan mean to the person who wrote the probe. */
#include "doctor/doctor.h"
#include "session/device.h"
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
	  "the kernel hides the tracepoints of a module that is proprietary or was forced in",
	  "Probe the module's functions with f instead." },
	{ -ENXIO, true, true, "the kernel does not let that code be hooked",
	  "It is marked notrace or nokprobe, or is tapline's own. Probe a caller instead." },
	{ -EILSEQ, true, true, "that offset is not the start of an instruction",
	  "Take the offset from a disassembly of this very build." },
	{ -EOPNOTSUPP, false, false,
	  "this kernel lacks that kind of hook, or checks the types of callbacks (kCFI, FineIBT)",
	  "Try another kind of probe, or a kernel with ftrace and kprobes and without kCFI." },
	{ -ESHUTDOWN, false, false, "ftrace is switched off", NULL },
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
	if (code == -EOPNOTSUPP && doctor_add_lines(error, CHECK(OPTIONS) | CHECK(CFI)))
		return code;
	if (refusal)
		error_add_line(error, "%s", refusal->fix);
	return code;
}
