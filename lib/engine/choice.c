// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/choice.h"

#include "engine/bpf/bpf.h"
#include "engine/module/module.h"
#include "kernel/find/target.h"
#include "util/cleanup.h"

const char *engine_name(const struct engine_ops *engine)
{
	return engine == &module_engine ? "module" : "bpf";
}

const struct engine_ops *engine_named(const char *name)
{
	for (size_t i = 0; engines[i]; i++)
		if (!strcmp(name, engine_name(engines[i])))
			return engines[i];
	return NULL;
}

int engine_wanted(const char *name, const struct engine_ops **wanted, struct tapline_error **error)
{
	const char *word = name ?: secure_getenv("TAPLINE_ENGINE") ?: "";

	*wanted = engine_named(word);
	if (*wanted || !strcmp(word, "auto") || (!name && !*word))
		return 0;
	return error_usage(error, -EINVAL,
			   "there is no engine \"%s\"%s; the choices are auto, module, bpf", word,
			   name ? "" : ", which TAPLINE_ENGINE names");
}

static void drop_error(struct tapline_error **error)
{
	tapline_error_destroy(*error);
}

static int open_either(struct engine **engine, char **reason, struct tapline_error **error)
{
	AUTO(drop_error) struct tapline_error *module_error = NULL;
	AUTO(drop_error) struct tapline_error *bpf_error = NULL;
	int result = module_engine.open(engine, &module_error);

	if (!result)
		return 0;
	if (!bpf_engine.open(engine, &bpf_error)) {
		*reason = strdup(tapline_error_message(module_error));
		return *reason ? 0 : error_no_memory(error);
	}
	error_system(error, result, "neither the module nor eBPF can trace here");
	error_add_cause(error, "Module", module_error);
	error_add_cause(error, "eBPF", bpf_error);
	return result;
}

int engine_open(const char *name, struct engine **engine, char **reason,
		struct tapline_error **error)
{
	const struct engine_ops *wanted;
	int result = engine_wanted(name, &wanted, error);

	if (result)
		return result;
	return wanted ? wanted->open(engine, error) : open_either(engine, reason, error);
}

static int refuse_job(const char *job, struct tapline_error **error)
{
	error_usage(error, -EOPNOTSUPP, "only the module can %s, and the engine is eBPF", job);
	error_add_line(error, "Check --engine and TAPLINE_ENGINE. 'tapline doctor' says whether "
			      "tapline.ko can be loaded.");
	return -EOPNOTSUPP;
}

int engine_open_module(const char *name, const char *job, struct engine **engine,
		       struct tapline_error **error)
{
	const struct engine_ops *wanted;
	int result = engine_wanted(name, &wanted, error);

	if (result)
		return result;
	if (wanted == &bpf_engine)
		return refuse_job(job, error);
	result = module_engine.open(engine, error);
	if (result && !wanted)
		error_add_line(error, "eBPF is no way out: only the module can %s.", job);
	return result;
}

int engine_require_module(const char *job, struct tapline_error **error)
{
	AUTO(engine_close) struct engine *engine = NULL;

	return engine_open_module(NULL, job, &engine, error);
}

static int predict(const char *name, const struct tapline_target *target,
		   const struct engine_ops **engine, struct tapline_error **error)
{
	int result = engine_wanted(name, engine, error);

	/* This machine says nothing of the one that a file of types is from. */
	if (!*engine)
		*engine = target_is_live(target) && !module_is_likely_to_work() ? &bpf_engine :
										  &module_engine;
	return result;
}

int tapline_engine_predict(const char *wanted, const struct tapline_target *target,
			   const char **engine, struct tapline_error **error)
{
	const struct engine_ops *ops;
	int result = predict(wanted, target, &ops, error);

	*engine = result ? NULL : engine_name(ops);
	return result;
}

const char *tapline_probe_route_on(const struct tapline_probe *probe, struct tapline_target *target,
				   const char *engine, const char **reason)
{
	struct tapline_plan_status status = { 0 };
	const struct engine_ops *ops;

	predict(engine, target, &ops, NULL);
	ops->predict_route(probe, target, &status);
	if (reason)
		*reason = ops->route_reason(&status);
	return route_name(status.route);
}

const char *tapline_probe_route(const struct tapline_probe *probe, struct tapline_target *target,
				const char **reason)
{
	return tapline_probe_route_on(probe, target, NULL, reason);
}
