// SPDX-License-Identifier: GPL-2.0
/*
 * A hit cannot time the hook that brought it. So this hooks something harmless by the same route,
 * with a plan that does nothing, and times that from outside.
 */
#include <linux/jiffies.h>

#include "device/cost/cost.h"
#include "device/device.h"
#include "source/source.h"

/* Newer kernels add _tp to the name in a DECLARE_TRACE. */
#ifdef DECLARE_TRACE_EVENT
DECLARE_TRACE_EVENT(tapline_bench, TP_PROTO(int unused), TP_ARGS(unused));
#else
DECLARE_TRACE(tapline_bench, TP_PROTO(int unused), TP_ARGS(unused));
#endif
DEFINE_TRACE(tapline_bench, TP_PROTO(int unused), TP_ARGS(unused));

struct trial {
	struct plan plan;
	struct tapline_plan spec;
	struct tapline_place place; /* must follow the spec */
	u64 address;
	struct ticks bare;
	struct ticks hooked;
};

static void fire_tracepoint(void)
{
	trace_tapline_bench(0);
}

/* Ours cannot be traced. This one is exported, short, pure and seldom called. */
static void call_function(void)
{
	unsigned long (*function)(unsigned long) = clock_t_to_jiffies;

	OPTIMIZER_HIDE_VAR(function);
	function(0);
}

static void ignore_hit(const struct tap *tap, const u64 *frame, unsigned long caller)
{
}

static bool make_plan(struct trial *trial, enum tapline_route route)
{
	static const struct {
		const struct source *source;
		enum tapline_source kind;
		u32 flags;
	} routes[] = {
		[TAPLINE_ROUTE_TRACEPOINT] = { &tracepoint_source, TAPLINE_SOURCE_TRACEPOINT },
		[TAPLINE_ROUTE_FTRACE] = { &entry_source, TAPLINE_SOURCE_ENTRY },
		[TAPLINE_ROUTE_KPROBE] = { &kprobe_source, TAPLINE_SOURCE_KPROBE },
		[TAPLINE_ROUTE_KRETPROBE] = { &exit_source, TAPLINE_SOURCE_EXIT },
		[TAPLINE_ROUTE_TRAMPOLINE] = { &exit_source, TAPLINE_SOURCE_EXIT,
					       TAPLINE_PLAN_PROTOTYPE },
	};

	if (route >= ARRAY_SIZE(routes) || !routes[route].source)
		return false;
	trial->spec.source = routes[route].kind;
	trial->spec.flags = routes[route].flags;
	trial->address = (unsigned long)clock_t_to_jiffies;
	trial->plan.source = routes[route].source;
	trial->plan.spec = &trial->spec;
	trial->plan.program.data = __tracepoint_tapline_bench.name;
	trial->plan.program.addresses = &trial->address;
	trial->plan.program.tap.fire = ignore_hit;
	return true;
}

static int run_trial(struct trial *trial, enum tapline_route route)
{
	void (*work)(void) = route == TAPLINE_ROUTE_TRACEPOINT ? fire_tracepoint : call_function;
	struct site_key key = { .source = trial->plan.source };
	int error = key.source->locate(&trial->plan, THIS_MODULE, &key);

	ticks_sample(&trial->bare, work, 0);
	error = error ?: site_attach(&trial->plan, &key);
	if (error)
		return error;
	error = sites_commit();
	if (!error &&
	    (trial->plan.program.site->route != route || trial->plan.program.site->plan_count > 1))
		error = -EBUSY;
	if (!error)
		ticks_sample(&trial->hooked, work, ticks_median(&trial->bare));
	site_detach(&trial->plan);
	sites_commit();
	return error;
}

int cost_time_hook(struct session *session, void *argument)
{
	struct tapline_time_hook *request = argument;
	struct trial *trial;
	int error = -EOPNOTSUPP;

	trial = kvzalloc(sizeof(*trial), GFP_KERNEL);
	if (!trial)
		return -ENOMEM;
	if (arch_counter_hz() && make_plan(trial, request->route)) {
		mutex_lock(&control_lock);
		error = run_trial(trial, request->route);
		mutex_unlock(&control_lock);
	}
	if (!error)
		ticks_summarize(&trial->hooked, &request->timing);
	kvfree(trial);
	return error;
}
