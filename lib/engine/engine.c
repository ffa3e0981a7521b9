// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/engine.h"

#include "engine/bpf/bpf.h"
#include "engine/module/module.h"
#include "util/cleanup.h"

const struct engine_ops *const engines[] = {
	&module_engine,
	&bpf_engine,
	NULL,
};

void engine_close(struct engine **engine)
{
	if (*engine)
		(*engine)->ops->close(*engine);
	*engine = NULL;
}

const char *route_name(unsigned int route)
{
	static const char *const names[] = {
		[TAPLINE_ROUTE_TRACEPOINT] = "tracepoint",
		[TAPLINE_ROUTE_FTRACE] = "ftrace",
		[TAPLINE_ROUTE_KPROBE] = "kprobe",
		[TAPLINE_ROUTE_KRETPROBE] = "kretprobe",
		[TAPLINE_ROUTE_PERF] = "perf",
		[TAPLINE_ROUTE_CALLBACK] = "uncounted",
		[TAPLINE_ROUTE_TRAMPOLINE] = "trampoline",
		[TAPLINE_ROUTE_UPROBE] = "uprobe",
		[TAPLINE_ROUTE_TIMER] = "timer",
	};

	return route < ARRAY_SIZE(names) ? names[route] : "unknown";
}
