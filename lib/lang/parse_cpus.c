// SPDX-License-Identifier: LGPL-2.1-or-later
/* The list in CPUS{...}: the kernel's FIRST[-LAST[:USED/GROUP]], with commas between. */
#include "lang/scanner.h"
#include "util/cleanup.h"

/* Every range costs a pass over the CPUs, so their number is bounded. */
#define MAX_RANGES 1024

static bool take_cpu(struct scanner *in, uint32_t *cpu)
{
	uint32_t start = in->at;

	/* The kernel's name for the last CPU. */
	if (scan_literal(in, "N")) {
		*cpu = LIMIT_CPU;
		return true;
	}
	for (*cpu = 0; is_digit(scan_peek(in, 0)) && *cpu <= LIMIT_CPU; in->at++)
		*cpu = *cpu * 10 + (scan_peek(in, 0) - '0');
	return in->at > start && *cpu <= LIMIT_CPU;
}

static bool take_range(struct scanner *in, bool *cpus)
{
	uint32_t first = 0, last = LIMIT_CPU, used = 1, group = 1;

	if (!scan_literal(in, "all")) {
		if (scan_peek(in, 0) == 'N' || !take_cpu(in, &first))
			return false;
		last = first;
		if (scan_literal(in, "-") && !take_cpu(in, &last))
			return false;
	}
	if (scan_literal(in, ":") &&
	    (!take_cpu(in, &used) || !scan_literal(in, "/") || !take_cpu(in, &group)))
		return false;
	if (first > last || !used || used > group)
		return false;
	for (uint32_t cpu = first; cpu <= last; cpu += group)
		memset(cpus + cpu, true, used <= last - cpu ? used : last - cpu + 1);
	return true;
}

int syntax_read_cpus(struct report *report, const struct expr *expr, bool *cpus)
{
	struct scanner in = { .text = report->origin->text,
			      .at = expr->name.start,
			      .end = span_end(expr->name) };
	unsigned int count = 0;

	memset(cpus, false, LIMIT_CPU + 1);
	do {
		scan_blanks(&in);
		if (++count > MAX_RANGES || !take_range(&in, cpus))
			return REFUSE(report, BAD_CPU_LIST, expr->name, LIMIT_CPU);
		scan_blanks(&in);
	} while (scan_literal(&in, ",") || in.at < in.end);
	return 0;
}
