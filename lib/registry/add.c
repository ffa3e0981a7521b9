// SPDX-License-Identifier: LGPL-2.1-or-later
/* Adding probes to the registry, and saying why it would not take one. */
#include <tapline/registry.h>

#include "engine/choice.h"
#include "engine/module/module.h"
#include "registry/definition.h"
#include "registry/lttng.h"
#include "util/cleanup.h"

struct batch {
	struct definition *definitions;
	struct module_definition *entries;
	size_t count;
};

static void batch_release(struct batch *batch)
{
	for (size_t i = 0; i < batch->count; i++)
		definition_release(&batch->definitions[i]);
	free(batch->definitions);
	free(batch->entries);
}

static int batch_fill(struct batch *batch, const struct tapline_probes *probes,
		      struct tapline_error **error)
{
	size_t count = tapline_probes_count(probes);

	batch->definitions = calloc(count + 1, sizeof(*batch->definitions));
	batch->entries = calloc(count + 1, sizeof(*batch->entries));
	if (!batch->definitions || !batch->entries)
		return error_no_memory(error);
	for (size_t i = 0; i < count; i++) {
		const struct tapline_probe *probe = tapline_probes_get(probes, i);
		struct definition *definition = &batch->definitions[batch->count++];
		int err = definition_create(probe, definition, error);

		if (err)
			return err;
		batch->entries[i] = (struct module_definition){ definition->as_added,
								definition->slots,
								definition->line };
	}
	return 0;
}

static const struct conflict {
	const char *diagnostic;
	const char *reason;
	const char *fix;
} conflicts[] = {
	[TAPLINE_CONFLICT_FOREIGN] = { "EVENT_EXISTS",
				       "there is an event of that name already, and it is not tapline's",
				       "Give this one another name, as in 'f:GROUP/EVENT ...'." },
	[TAPLINE_CONFLICT_BACKEND] = { "OTHER_BACKEND",
				       "an event cannot be both in tracefs and in LTTng",
				       "Give this one another name, as in 'f:GROUP/EVENT ...'." },
	[TAPLINE_CONFLICT_KIND] = { "OTHER_PROBE_KIND", "that event has probes of another kind",
				    "Give this one another name, or delete that event first." },
	[TAPLINE_CONFLICT_FIELDS] = { "OTHER_FIELDS", "that event has other fields",
				      "To join an event, a probe needs the names and types that "
				      "'tapline events' shows." },
	[TAPLINE_CONFLICT_SAME] = { "SAME_PROBE", "that event has this very probe already",
				    "'tapline events' lists them." },
};

/* The field of that index or, if there are too few, the place where it is missing. */
static struct text_span span_of_field(const struct definition *definition, size_t index)
{
	const struct tapline_probe *probe = definition->probe;
	struct text_span last = probe->field_count ? definition->spans[probe->field_count - 1] :
						     probe->target_span;

	return index < probe->field_count ? definition->spans[index] :
					    (struct text_span){ last.start + last.length, 0 };
}

static int explain_conflict(const struct definition *definition,
			    const struct tapline_objection *objection, struct tapline_error **error)
{
	const struct conflict *conflict = &conflicts[objection->conflict];

	error_usage(error, -EEXIST, "cannot add %s: %s", definition->probe->name, conflict->reason);
	error_point(error, &definition->probe->origin,
		    objection->conflict == TAPLINE_CONFLICT_FIELDS ?
			    span_of_field(definition, objection->field) :
			    definition->head);
	error_set_diagnostic(error, conflict->diagnostic);
	if (definition->is_whole_event && objection->conflict == TAPLINE_CONFLICT_FOREIGN)
		error_add_line(error,
			       "Enable it as it is, or make another from it: 'e %s.%s $FIELD...'.",
			       tapline_probe_system(definition->probe), definition->probe->symbol);
	else
		error_add_line(error, "%s", conflict->fix);
	return -EEXIST;
}

static int explain_probe(const struct definition *definition, int code,
			 const struct tapline_objection *objection, struct tapline_error **error)
{
	const struct tapline_probe *probe = definition->probe;

	if (code == -EEXIST && objection->conflict && objection->conflict < ARRAY_SIZE(conflicts))
		return explain_conflict(definition, objection, error);
	if (!objection->reason[0])
		return module_engine.explain_refusal(error, code, probe);
	(code == -EDOM ? error_usage : error_system)(error, code, "cannot add %s: %s", probe->name,
						     objection->reason);
	if (code == -EDOM)
		error_point(error, &probe->origin,
			    objection->field ? span_of_field(definition, objection->field - 1) :
					       definition->head);
	return code;
}

static int explain(const struct batch *batch, int code, const struct tapline_objection *objection,
		   struct tapline_error **error)
{
	if (code == -ENOPKG) {
		error_system(error, code,
			     "cannot add events to LTTng: tapline_lttng.ko is not loaded");
	} else if (code == -ENOSPC && !objection->reason[0]) {
		error_system(error, code, "cannot add events: they may have %d probes in all",
			     TAPLINE_MAX_DEFINITIONS);
		error_add_line(error, "Delete some with 'tapline del', or narrow the glob.");
	} else if (objection->index < batch->count) {
		explain_probe(&batch->definitions[objection->index], code, objection, error);
	} else {
		module_engine.explain(error, code, "add events");
	}
	return code;
}

static void batch_drop(struct batch *batch, size_t index)
{
	size_t after = --batch->count - index;

	definition_release(&batch->definitions[index]);
	memmove(&batch->definitions[index], &batch->definitions[index + 1],
		after * sizeof(*batch->definitions));
	memmove(&batch->entries[index], &batch->entries[index + 1],
		after * sizeof(*batch->entries));
}

static int refuse_lttng_name(const struct definition *definition, const char *name,
			     struct tapline_error **error)
{
	error_usage(error, -EEXIST, "cannot add %s: LTTng has an event called %s already",
		    definition->probe->name, name);
	error_point(error, &definition->probe->origin, definition->head);
	error_set_diagnostic(error, conflicts[TAPLINE_CONFLICT_FOREIGN].diagnostic);
	error_add_line(error, "Enable that one, or name this one otherwise, as in "
			      "'f:GROUP/EVENT ...' or 'e:GROUP/EVENT ...'.");
	return -EEXIST;
}

/* LTTng would list two events of one name, and record either. */
static int avoid_lttng_names(struct batch *batch, const struct tapline_registry_options *options,
			     struct tapline_error **error)
{
	AUTO(lttng_names_release) struct lttng_names names = { 0 };
	int err = lttng_load_bridge(error) ?: lttng_names_read(&names, error);
	const char *example = NULL;
	size_t left_out = 0;
	char message[512];

	for (size_t i = batch->count; !err && i--;) {
		const struct definition *definition = &batch->definitions[i];
		const char *name = lttng_names_find(&names, definition->probe->name);

		if (!name)
			continue;
		if (!definition->probe->from_glob)
			return refuse_lttng_name(definition, name, error);
		batch_drop(batch, i);
		example = name;
		left_out++;
	}
	if (example && options->warn) {
		snprintf(message, sizeof(message),
			 "left out %zu of the matches, which LTTng has already; the first is %s",
			 left_out, example);
		options->warn(message, options->context);
	}
	return err;
}

static bool shares_line(const struct batch *batch, size_t index, size_t other)
{
	return other < batch->count && !strcmp(batch->definitions[index].probe->origin.text,
					       batch->definitions[other].probe->origin.text);
}

/*
 * ftrace lists functions by name alone, so a glob may match one that cannot be hooked but shares its
 * name with one that can. Such a match is left out, unless it is the last one of its line.
 */
static bool drop_unhookable_match(struct batch *batch, size_t index)
{
	if (index >= batch->count || !batch->definitions[index].probe->from_glob ||
	    !(shares_line(batch, index, index - 1) || shares_line(batch, index, index + 1)))
		return false;
	batch_drop(batch, index);
	return true;
}

static int send_batch(struct batch *batch, enum tapline_backend backend,
		      struct tapline_error **error)
{
	AUTO(engine_close) struct engine *engine = NULL;
	struct tapline_objection objection;
	int err = engine_open_module(NULL, "add events", &engine, error);

	if (err)
		return err;
	do
		err = module_define(engine, batch->entries, batch->count, backend, &objection);
	while (err == -ENXIO && drop_unhookable_match(batch, objection.index));
	return err ? explain(batch, err, &objection, error) : 0;
}

int tapline_registry_add(const struct tapline_probes *probes,
			 const struct tapline_registry_options *options,
			 struct tapline_error **error)
{
	struct batch batch = { 0 };
	struct tapline_registry_options known;
	int err = copy_options(&known, sizeof(known), options);

	if (err)
		return error_usage(error, err, "this version of libtapline lacks an option");
	err = batch_fill(&batch, probes, error);
	if (!err && batch.count && known.lttng)
		err = avoid_lttng_names(&batch, &known, error);
	if (!err && batch.count)
		err = send_batch(&batch,
				 known.lttng ? TAPLINE_BACKEND_LTTNG : TAPLINE_BACKEND_TRACEFS,
				 error);
	batch_release(&batch);
	return err;
}
