// SPDX-License-Identifier: LGPL-2.1-or-later
/* A route is the way in which a plan is hooked. This explains them, and predicts the module's choice. */
#include "abi/exit.h"
#include "engine/module/device.h"
#include "kernel/find/target.h"
#include "util/cleanup.h"
#include "util/text.h"

#define SYMBOL_MAX 512

/* Such a CPU has no ring, so every route misses its hits. */
#define LATE_CPU "a CPU was plugged in after the start"

const char *route_missed_reason(const struct tapline_plan_status *status)
{
	static const char *const reasons[] = {
		[TAPLINE_ROUTE_TRACEPOINT] = LATE_CPU "; start again, or name it with -C",
		[TAPLINE_ROUTE_KPROBE] =
			"they came inside another kprobe, kprobes were switched off for a while, or " LATE_CPU
			"; try an f or t probe",
		[TAPLINE_ROUTE_KRETPROBE] =
			"too many calls were in flight, kprobes were switched off for a while, or " LATE_CPU
			"; try a high MAXACTIVE, as in 'f4096 NAME%return'",
		[TAPLINE_ROUTE_PERF] =
			"perf did not pass them on: a CPU went offline or came online, an eBPF program swallowed them, or kprobes were switched off; a tracepoint's own probe, 't NAME', misses none",
		[TAPLINE_ROUTE_TRAMPOLINE] =
			"calls nested too deep, or " LATE_CPU
			"; try --kretprobe and a high MAXACTIVE, as in 'f4096 NAME%return'",
		[TAPLINE_ROUTE_UPROBE] =
			"the kernel follows at most 64 nested returns in a thread, or " LATE_CPU,
	};
	unsigned int route = status->route;

	if (route == TAPLINE_ROUTE_TRACEPOINT && status->source == TAPLINE_SOURCE_EVENT)
		return "32-bit programs made that call with other arguments, as raw_syscalls:sys_enter shows, seccomp refused it, there was no room for a call in flight, or " LATE_CPU;
	if (status->source == TAPLINE_SOURCE_WAIT)
		return "far more tasks were waiting than there were at the start, or " LATE_CPU;
	if (route < ARRAY_SIZE(reasons) && reasons[route])
		return reasons[route];
	return "the kernel's hook did not call tapline or had no room for a call in flight, or " LATE_CPU;
}

const char *route_reason(const struct tapline_plan_status *status)
{
	static const char *const reasons[] = {
		[TAPLINE_FALLBACK_ASKED] = "--kretprobe asked for it",
		[TAPLINE_FALLBACK_REGISTERS] = "the probe reads registers at the return",
		[TAPLINE_FALLBACK_PROTOTYPE] = "the function's prototype is unknown or variadic",
		[TAPLINE_FALLBACK_KERNEL] = "this kernel's ftrace has no direct calls",
		[TAPLINE_FALLBACK_FUNCTION] = "the function may change stacks or never return",
		[TAPLINE_FALLBACK_BUSY] =
			"another trampoline, such as eBPF's, or a live patch has the function",
		[TAPLINE_FALLBACK_SLEEPS] = "kernel threads may sleep in the function for ever",
	};

	return status->fallback_reason < ARRAY_SIZE(reasons) ? reasons[status->fallback_reason] :
							       "unknown";
}

static enum tapline_fallback fallback_of_function(const char *symbol)
{
	static const char *const unwrappable[] = { TAPLINE_UNWRAPPABLE, NULL };
	static const char *const sleeps[] = { TAPLINE_ENDLESS_SLEEPS, NULL };
	char name[SYMBOL_MAX];

	snprintf(name, sizeof(name), "%.*s", (int)strcspn(symbol, "."), symbol);
	if (matches_any(name, unwrappable))
		return TAPLINE_FALLBACK_FUNCTION;
	return matches_any(name, sleeps) ? TAPLINE_FALLBACK_SLEEPS : TAPLINE_FALLBACK_NONE;
}

static bool has_direct_calls(struct tapline_target *target)
{
	const struct lookup lookup = { .module = "vmlinux", .name = "register_ftrace_direct" };
	struct variable variable;

	return target_find_variable(target, &lookup, NULL, &variable, NULL) != -ENOENT;
}

static enum tapline_fallback predict_fallback(const struct tapline_probe *probe,
					      struct tapline_target *target)
{
	const struct tapline_plan header = { .flags = module_plan_flags(probe) };
	enum tapline_fallback fallback_reason = tapline_plan_fallback(&header);

	if (fallback_reason)
		return fallback_reason;
	if (target_is_live(target) && !has_direct_calls(target))
		return TAPLINE_FALLBACK_KERNEL;
	fallback_reason = fallback_of_function(probe->symbol);
	if (fallback_reason)
		return fallback_reason;
	if (target_is_live(target) &&
	    target_function_is_taken(target, probe->module, probe->symbol))
		return TAPLINE_FALLBACK_BUSY;
	return TAPLINE_FALLBACK_NONE;
}

void route_predict(const struct tapline_probe *probe, struct tapline_target *target,
		   struct tapline_plan_status *status)
{
	static const enum tapline_route routes[TAPLINE_SOURCE_COUNT] = {
		[TAPLINE_SOURCE_TRACEPOINT] = TAPLINE_ROUTE_TRACEPOINT,
		[TAPLINE_SOURCE_ENTRY] = TAPLINE_ROUTE_FTRACE,
		[TAPLINE_SOURCE_EXIT] = TAPLINE_ROUTE_TRAMPOLINE,
		[TAPLINE_SOURCE_KPROBE] = TAPLINE_ROUTE_KPROBE,
		[TAPLINE_SOURCE_EVENT] = TAPLINE_ROUTE_PERF,
		[TAPLINE_SOURCE_WAIT] = TAPLINE_ROUTE_TRACEPOINT,
		[TAPLINE_SOURCE_UPROBE] = TAPLINE_ROUTE_UPROBE,
		[TAPLINE_SOURCE_URETPROBE] = TAPLINE_ROUTE_UPROBE,
		[TAPLINE_SOURCE_PROFILE] = TAPLINE_ROUTE_TIMER,
		[TAPLINE_SOURCE_MARKER] = TAPLINE_ROUTE_FTRACE,
	};

	if (probe->plan->source == TAPLINE_SOURCE_EXIT)
		status->fallback_reason = predict_fallback(probe, target);
	status->route = status->fallback_reason ? TAPLINE_ROUTE_KRETPROBE :
						  routes[probe->plan->source];
	if (probe->plan->flags & TAPLINE_PLAN_SYSTEM_CALL)
		status->route = TAPLINE_ROUTE_TRACEPOINT;
}
