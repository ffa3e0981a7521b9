// SPDX-License-Identifier: LGPL-2.1-or-later
#include <errno.h>
#include <string.h>
#include <tapline/cost.h>

#include "engine/module/device.h"
#include "engine/module/route.h"
#include "session/session.h"
#include "util/cleanup.h"

/* Leaves @timing empty if the hook has no stand-in. */
static int time_hook(struct tapline_session *session, const struct tapline_probe *probe,
		     uint32_t route, struct tapline_timing *timing)
{
	struct tapline_time_hook request = { .route = route };
	int result;

	*timing = (struct tapline_timing){ 0 };
	/* Inside a function, a kprobe may be a trap or a jump, as the instructions there allow. */
	if (route >= ARRAY_SIZE(session->hook_timings) || probe->offset)
		return 0;
	if (!session->hook_timings[route].count) {
		result = device_call(session->fd, TAPLINE_IOC_TIME_HOOK, &request);
		if (result)
			return result == -EOPNOTSUPP ? 0 : result;
		session->hook_timings[route] = request.timing;
	}
	*timing = session->hook_timings[route];
	return 0;
}

int tapline_session_cost(struct tapline_session *session, size_t index, enum tapline_cost_part part,
			 struct tapline_cost *cost, struct tapline_error **error)
{
	struct tapline_time_plan request = { .id = index };
	struct tapline_cost ours = { .size = cost->size };
	int result = 0;

	if (!session->options.timed || index >= session->entry_count)
		return error_usage(error, -EINVAL, "the session has no such timed probe");
	if (!session->entries[index].refusal)
		result = device_call(session->fd, TAPLINE_IOC_TIME_PLAN, &request);
	if (!result && part == TAPLINE_COST_HOOK)
		result = time_hook(session, session->entries[index].probe, request.route,
				   &request.timing);
	if (result)
		return device_explain(error, result, "measure the probe's cost");
	ours.samples = request.timing.count;
	ours.p50 = request.timing.p50;
	ours.p99 = request.timing.p99;
	ours.worst = request.timing.worst;
	ours.counter_hz = request.timing.counter_hz;
	ours.route = route_name(request.route);
	memcpy(cost, &ours, cost->size < sizeof(ours) ? cost->size : sizeof(ours));
	return 0;
}
