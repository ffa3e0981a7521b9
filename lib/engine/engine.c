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

const struct engine_ops *engine_choose(void)
{
	const char *name = secure_getenv("TAPLINE_ENGINE");

	return name && !strcmp(name, "bpf") ? &bpf_engine : engines[0];
}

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
	};

	return route < ARRAY_SIZE(names) ? names[route] : "unknown";
}

const char *tapline_probe_route(const struct tapline_probe *probe, struct tapline_target *target,
				const char **reason)
{
	const struct engine_ops *ops = engine_choose();
	struct tapline_plan_status status = { 0 };

	ops->predict_route(probe, target, &status);
	if (reason)
		*reason = ops->route_reason(&status);
	return route_name(status.route);
}
