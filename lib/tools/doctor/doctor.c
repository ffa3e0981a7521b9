// SPDX-License-Identifier: LGPL-2.1-or-later
/* "tapline doctor": every check that the layers below have, and which engine that leaves. */
#include "engine/bpf/bpf.h"
#include "engine/choice.h"
#include "engine/module/module.h"
#include "kernel/find/diagnose.h"
#include "registry/lttng.h"
#include "util/cleanup.h"

/* Which engines an error of a check rules out. */
enum {
	MODULE = 1,
	BPF = 2,
	BOTH = MODULE | BPF
};

static void diagnose_ebpf(struct checkup *checkup)
{
	AUTO(engine_close) struct engine *engine = NULL;
	struct tapline_error *error = NULL;

	if (bpf_engine.open(&engine, &error))
		checkup_fail(checkup, error_last_line(error), "%s", tapline_error_message(error));
	else if (!kernel_has_types())
		checkup_fail(checkup, "Boot a kernel that has CONFIG_DEBUG_INFO_BTF.",
			     "eBPF needs the kernel's types, and there are none");
	checkup_pass(checkup, "the eBPF engine can be used");
	tapline_error_destroy(error);
}

/* The deepest causes come first. */
static const struct check {
	const char *name;
	check_fn run;
	unsigned int engines;
} checks[] = {
	{ "privilege", diagnose_privilege, MODULE }, { "lockdown", diagnose_module_lockdown, BOTH },
	{ "options", diagnose_options, MODULE },     { "cfi", diagnose_cfi, MODULE },
	{ "ftrace", diagnose_ftrace, BOTH },	     { "jit", diagnose_jit, BOTH },
	{ "kprobes", diagnose_kprobes, BOTH },	     { "btf", diagnose_btf, BOTH },
	{ "symbols", diagnose_symbols, BOTH },	     { "tracefs", diagnose_tracefs, BOTH },
	{ "headers", diagnose_headers, MODULE },     { "module", diagnose_module, MODULE },
	{ "signature", diagnose_signature, MODULE }, { "ebpf", diagnose_ebpf, BPF },
	{ "taint", diagnose_taint, BOTH },	     { "lttng", diagnose_lttng, MODULE },
};

struct doctor {
	tapline_finding_fn callback;
	void *context;
	const struct check *check; /* the one that is running */
	unsigned int working, wanted;
};

static int rule_out(const struct tapline_finding *finding, void *context)
{
	struct doctor *doctor = context;

	if (finding->severity == TAPLINE_SEVERITY_ERROR)
		doctor->working &= ~doctor->check->engines;
	return 0;
}

/* What ails an engine that will not be used is only a note. */
static int pass_on(const struct tapline_finding *finding, void *context)
{
	struct doctor *doctor = context;
	unsigned int usable = doctor->working & doctor->wanted;
	unsigned int in_question = usable & MODULE ?: usable ?: doctor->wanted;
	struct tapline_finding ours = *finding;

	if (doctor->check && !(doctor->check->engines & in_question) &&
	    ours.severity > TAPLINE_SEVERITY_NOTE)
		ours.severity = TAPLINE_SEVERITY_NOTE;
	return doctor->callback(&ours, doctor->context);
}

static void run_checks(struct doctor *doctor, struct checkup *checkup)
{
	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		doctor->check = &checks[i];
		checkup_run(checkup, checks[i].name, checks[i].run);
	}
	doctor->check = NULL;
}

static void diagnose_engine(struct checkup *checkup)
{
	const struct doctor *doctor = checkup->context;
	unsigned int usable = doctor->working & doctor->wanted;
	struct tapline_error *error = NULL;
	const struct engine_ops *wanted;

	if (engine_wanted(NULL, &wanted, &error))
		checkup_fail(checkup, "Correct TAPLINE_ENGINE, or unset it.", "%s",
			     tapline_error_message(error));
	else if (!doctor->working)
		checkup_fail(checkup, NULL, "neither the module nor eBPF can trace here");
	else if (!usable)
		checkup_fail(checkup, "Unset TAPLINE_ENGINE.",
			     "TAPLINE_ENGINE is %s, but only the other engine works here",
			     engine_name(wanted));
	else if (usable == BPF)
		checkup_pass(checkup,
			     "tracing will use eBPF, so there is no add, compat, bench or --wait");
	checkup_pass(checkup, "tracing will use the module");
	tapline_error_destroy(error);
}

/* How much a finding matters depends on all the others, so the checks run twice. */
int tapline_diagnose(tapline_finding_fn callback, void *context)
{
	struct doctor doctor = { callback, context, .working = BOTH, .wanted = BOTH };
	struct checkup checkup = checkup_begin(rule_out, &doctor);
	const struct engine_ops *wanted;

	if (!engine_wanted(NULL, &wanted, NULL) && wanted)
		doctor.wanted = wanted == &module_engine ? MODULE : BPF;
	run_checks(&doctor, &checkup);
	checkup.callback = pass_on;
	run_checks(&doctor, &checkup);
	checkup_run(&checkup, "engine", diagnose_engine);
	return checkup_end(&checkup);
}
