// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/refusal.h"

#include <errno.h>
#include <string.h>

static const struct refusal shared_refusals[] = {
	{ -ESTALE, true, true, "the loaded module is another build than its file",
	  "Reload the module, or name the file that was loaded with --module." },
	{ -ENOENT, true, true, "the running kernel has no such symbol, tracepoint or event",
	  "'tapline list' shows what can be probed." },
	{ -EILSEQ, true, true, "that offset is not the start of an instruction",
	  "Take the offset from a disassembly of this very build." },
	{ -EOPNOTSUPP, false, false, "this kernel lacks that kind of hook",
	  "Try another kind of probe, or a kernel with ftrace and kprobes." },
	{ -ENOEXEC, true, false, "its file has been replaced or removed since it was read",
	  "Start again, to probe the file that is there now." },
	{ -ELIBBAD, true, true, "the kernel cannot put a uprobe on that instruction",
	  "It may be atomic, or have a probe with another semaphore. Try the next instruction." },
	{ -ENOPKG, false, false, "this kernel has no uprobes", "It needs CONFIG_UPROBE_EVENTS=y." },
	{ 0 },
};

static const struct refusal *search(const struct refusal *refusal, int code)
{
	while (refusal->code && refusal->code != code)
		refusal++;
	return refusal->code ? refusal : NULL;
}

struct refusal refusal_find(const struct refusal *own, int code)
{
	const struct refusal *found = search(own, code) ?: search(shared_refusals, code);

	return found ? *found : (struct refusal){ code, .reason = strerror(-code) };
}

void refusal_begin_error(struct tapline_error **error, const struct refusal *refusal,
			 const struct tapline_probe *probe)
{
	(refusal->is_usage ?
		 error_usage :
		 error_system)(error, refusal->code, "cannot hook %s%s%s: %s",
			       probe->module ? probe->module : "", probe->module ? ":" : "",
			       probe->symbol ? probe->symbol : probe->name, refusal->reason);
	error_point(error, &probe->origin, probe->target_span);
}
