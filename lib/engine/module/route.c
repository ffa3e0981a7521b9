// SPDX-License-Identifier: LGPL-2.1-or-later
/* Names routes, and foretells the one that the module will choose. */
#include "engine/module/route.h"

#include <fnmatch.h>
#include <tracefs.h>

#include "abi/exit.h"
#include "abi/status.h"
#include "compile/probe.h"
#include "kernel/find/target.h"
#include "util/cleanup.h"
#include "util/file.h"

#define LABEL_MAX 640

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

/* Any route's hits on such a CPU have no ring. */
#define LATE_CPU "a CPU was plugged in after the start"

const char *route_missed_reason(unsigned int route, unsigned int source)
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
	};

	if (route == TAPLINE_ROUTE_TRACEPOINT && source == TAPLINE_SOURCE_EVENT)
		return "32-bit programs made that call with other arguments, as raw_syscalls:sys_enter shows, or " LATE_CPU;
	if (route < ARRAY_SIZE(reasons) && reasons[route])
		return reasons[route];
	return "the kernel's hook did not call tapline or had no room for a call in flight, or " LATE_CPU;
}

const char *fallback_describe(unsigned int fallback_reason)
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

	return fallback_reason < ARRAY_SIZE(reasons) ? reasons[fallback_reason] : "unknown";
}

static bool matches_any(const char *name, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, name, 0))
		patterns++;
	return *patterns;
}

static enum tapline_fallback fallback_of_function(const char *symbol)
{
	static const char *const unwrappable[] = { TAPLINE_UNWRAPPABLE, NULL };
	static const char *const sleeps[] = { TAPLINE_ENDLESS_SLEEPS, NULL };
	char name[LABEL_MAX];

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

struct holder_search {
	char label[LABEL_MAX];
	bool is_inside;
	bool is_taken;
};

/*
 * A function's line is "name [module] (count) FLAGS", where the flag I is a live patch. Indented
 * lines follow, of which "direct-->symbol" names its trampoline.
 */
static int search_line(char *line, size_t length __attribute__((unused)), void *context)
{
	struct holder_search *search = context;
	size_t label_length = strlen(search->label);

	if (line[0] != '\t') {
		search->is_inside = !strncmp(line, search->label, label_length);
		line[strcspn(line, "\t")] = '\0';
		search->is_taken |= search->is_inside && strstr(line + label_length, " I");
	} else if (search->is_inside && !strncmp(line, "\tdirect", strlen("\tdirect"))) {
		search->is_taken |= !strstr(line, "[tapline]");
	}
	return 0;
}

/* False too if ftrace's list cannot be read, as for a user who is not root. */
static bool is_taken(const struct tapline_probe *probe)
{
	char *path = tracefs_get_tracing_file("enabled_functions");
	struct holder_search search = { 0 };

	if (probe->module)
		snprintf(search.label, LABEL_MAX, "%s [%s] (", probe->symbol, probe->module);
	else
		snprintf(search.label, LABEL_MAX, "%s (", probe->symbol);
	if (path)
		read_lines(path, search_line, &search);
	tracefs_put_tracing_file(path);
	return search.is_taken;
}

static enum tapline_fallback foretell_fallback(const struct tapline_probe *probe,
					       struct tapline_target *target)
{
	enum tapline_fallback fallback_reason = tapline_plan_fallback(probe->plan);

	if (fallback_reason)
		return fallback_reason;
	if (target_is_live(target) && !has_direct_calls(target))
		return TAPLINE_FALLBACK_KERNEL;
	fallback_reason = fallback_of_function(probe->symbol);
	if (fallback_reason)
		return fallback_reason;
	return target_is_live(target) && is_taken(probe) ? TAPLINE_FALLBACK_BUSY :
							   TAPLINE_FALLBACK_NONE;
}

const char *tapline_probe_route(const struct tapline_probe *probe, struct tapline_target *target,
				const char **reason)
{
	static const enum tapline_route routes[TAPLINE_SOURCE_COUNT] = {
		[TAPLINE_SOURCE_TRACEPOINT] = TAPLINE_ROUTE_TRACEPOINT,
		[TAPLINE_SOURCE_ENTRY] = TAPLINE_ROUTE_FTRACE,
		[TAPLINE_SOURCE_EXIT] = TAPLINE_ROUTE_TRAMPOLINE,
		[TAPLINE_SOURCE_KPROBE] = TAPLINE_ROUTE_KPROBE,
		[TAPLINE_SOURCE_EVENT] = TAPLINE_ROUTE_PERF,
	};
	enum tapline_fallback fallback_reason = TAPLINE_FALLBACK_NONE;

	if (probe->plan->source == TAPLINE_SOURCE_EXIT)
		fallback_reason = foretell_fallback(probe, target);
	if (reason)
		*reason = fallback_describe(fallback_reason);
	if (probe->plan->flags & TAPLINE_PLAN_SYSTEM_CALL)
		return route_name(TAPLINE_ROUTE_TRACEPOINT);
	return route_name(fallback_reason ? TAPLINE_ROUTE_KRETPROBE : routes[probe->plan->source]);
}
