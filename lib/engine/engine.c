// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/engine.h"

#include "engine/module/module.h"

const struct engine_ops *const engines[] = {
	&module_engine,
	NULL,
};

const struct engine_ops *engine_choose(void)
{
	return engines[0];
}

void engine_close(struct engine **engine)
{
	if (*engine)
		(*engine)->ops->close(*engine);
	*engine = NULL;
}

const char *tapline_probe_route(const struct tapline_probe *probe, struct tapline_target *target,
				const char **reason)
{
	const struct engine_ops *ops = engine_choose();
	struct tapline_plan_status status = { 0 };

	ops->predict_route(probe, target, &status);
	if (reason)
		*reason = ops->route_reason(&status);
	return ops->route_name(status.route);
}
