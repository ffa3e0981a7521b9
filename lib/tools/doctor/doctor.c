// SPDX-License-Identifier: LGPL-2.1-or-later
/* "tapline doctor": every check that the layers below have. */
#include "engine/module/module.h"
#include "kernel/find/diagnose.h"
#include "registry/lttng.h"
#include "util/cleanup.h"

/* The deepest causes come first. */
static const struct {
	const char *name;
	check_fn run;
} checks[] = {
	{ "privilege", diagnose_privilege }, { "lockdown", diagnose_module_lockdown },
	{ "options", diagnose_options },     { "cfi", diagnose_cfi },
	{ "ftrace", diagnose_ftrace },	     { "jit", diagnose_jit },
	{ "kprobes", diagnose_kprobes },     { "btf", diagnose_btf },
	{ "symbols", diagnose_symbols },     { "tracefs", diagnose_tracefs },
	{ "headers", diagnose_headers },     { "module", diagnose_module },
	{ "signature", diagnose_signature }, { "taint", diagnose_taint },
	{ "lttng", diagnose_lttng },
};

int tapline_diagnose(tapline_finding_fn callback, void *context)
{
	struct checkup checkup = checkup_begin(callback, context);

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++)
		checkup_run(&checkup, checks[i].name, checks[i].run);
	return checkup_end(&checkup);
}
