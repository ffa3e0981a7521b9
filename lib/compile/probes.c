// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a line to its probes: parse it, find its sites, and compile it for each. */
#include "compile/probes.h"

#include "compile/compiler.h"
#include "compile/digest.h"
#include "kernel/find/functions.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Of a line that fails while modules are coming and going. */
#define MOST_TRIES 5

/* What a line hooks: its sites, or its events. */
struct hooks {
	struct sites sites;
	struct events events;
};

/* The matches of a glob that are refused with one diagnostic. */
struct misfit_kind {
	enum diagnostic diagnostic;
	int code;
	const char *first;
	struct tapline_error *error; /* of that one */
	size_t count;
};

/* The matches of a glob that the line does not fit. */
struct misfits {
	struct misfit_kind *kinds;
	size_t kind_count;
	char **lines; /* one for each match */
	size_t count;
	bool is_fatal; /* the first is no fault of its site, so the line is refused */
};

int tapline_probes_create(struct tapline_target *target,
			  const struct tapline_probe_options *options,
			  struct tapline_probes **result)
{
	AUTO_FREE struct tapline_probes *probes = calloc(1, sizeof(*probes));
	int err = probes ? copy_options(&probes->options, sizeof(probes->options), options) :
			   -ENOMEM;

	if (err)
		return err;
	probes->target = target;
	*result = TAKE(probes);
	return 0;
}

void probes_truncate(struct tapline_probes *probes, size_t count)
{
	while (probes->count > count)
		probe_destroy(probes->items[--probes->count]);
}

void tapline_probes_destroy(struct tapline_probes *probes)
{
	if (!probes)
		return;
	probes_truncate(probes, 0);
	free(probes->items);
	free(probes);
}

size_t tapline_probes_count(const struct tapline_probes *probes)
{
	return probes->count;
}

const struct tapline_probe *tapline_probes_get(const struct tapline_probes *probes, size_t index)
{
	return index < probes->count ? probes->items[index] : NULL;
}

int tapline_probes_check_traceable(const struct tapline_probes *probes,
				   struct tapline_error **error)
{
	for (size_t i = 0; i < probes->count; i++) {
		const struct tapline_probe *probe = probes->items[i];
		int err;

		if (probe->plan->source != TAPLINE_SOURCE_ENTRY || probe->from_glob)
			continue;
		err = target_check_traceable(probes->target, probe->module, probe->symbol, error);
		if (err) {
			error_point(error, &probe->origin, probe->target_span);
			return err;
		}
	}
	return 0;
}

static int look_up(const struct compiler *c, const struct lookup *lookup, struct hooks *hooks)
{
	const struct syntax *syntax = &c->line->syntax;
	struct tapline_error **error = c->line->report.error;
	int err;

	switch (syntax->kind) {
	case PROBE_FUNCTION:
		return target_find_functions(c->target, lookup, &hooks->sites, error);
	case PROBE_TRACEPOINT:
		err = target_find_tracepoints(c->target, lookup, &hooks->sites, error);
		if (err == -ENODEV && lookup->module &&
		    kernel_has_tracepoint(c->target, lookup->name))
			error_add_line(
				error,
				"What comes before the colon in t is a module. For the kernel's tracepoint, write 't %s'; for its event, '%s:%s'.",
				lookup->name, lookup->module, lookup->name);
		return err;
	case PROBE_KPROBE:
		if (!syntax->symbol.length)
			return target_find_kprobe_at(c->target, syntax->offset, &hooks->sites,
						     error);
		return target_find_kprobes(c->target, lookup, syntax->offset, &hooks->sites, error);
	default:
		err = target_find_events(c->target, lookup->module, lookup->name, &hooks->events,
					 error);
		if (err && lookup->wait)
			error_add_line(
				error,
				"--wait cannot wait for an event, since probing one pins its module; use t");
		return err;
	}
}

static int find_hooks(const struct compiler *c, struct hooks *hooks)
{
	const struct syntax *syntax = &c->line->syntax;
	AUTO_FREE char *scope = span_copy(syntax->text, syntax->scope);
	AUTO_FREE char *name = span_copy(syntax->text, syntax->symbol);
	struct lookup lookup = { syntax->scope.length ? scope : NULL, name, c->options->wait };
	struct span blamed = syntax->target;
	int err;

	if (!scope || !name)
		return error_no_memory(c->line->report.error);
	err = look_up(c, &lookup, hooks);
	blamed.length -= syntax->return_span.length;
	if (err)
		report_blame(&c->line->report, DIAG_NO_SUCH_TARGET, blamed);
	else if (syntax->is_return && hooks->sites.items->offset)
		return REFUSE(&c->line->report, RETURN_AT_OFFSET, blamed);
	return err;
}

static void route_errors(struct compiler *c, struct tapline_error **error)
{
	c->line->report.error = error;
	for (size_t i = 0; i < c->extra_count; i++)
		c->extras[i].report.error = error;
}

static enum diagnostic take_diagnostic(struct compiler *c)
{
	enum diagnostic diagnostic = c->line->report.diagnostic;

	c->line->report.diagnostic = DIAG_NONE;
	for (size_t i = 0; i < c->extra_count; i++) {
		diagnostic = diagnostic ?: c->extras[i].report.diagnostic;
		c->extras[i].report.diagnostic = DIAG_NONE;
	}
	return diagnostic;
}

static void misfits_release(struct misfits *misfits)
{
	for (size_t i = 0; i < misfits->kind_count; i++)
		tapline_error_destroy(misfits->kinds[i].error);
	free(misfits->kinds);
	strings_free(misfits->lines, misfits->count);
}

static int compile_into(struct compiler *c, struct tapline_error **error)
{
	struct tapline_error **usual = c->line->report.error;
	int err;

	route_errors(c, error);
	err = compile_probe(c);
	route_errors(c, usual);
	return err;
}

static struct misfit_kind *find_kind(const struct misfits *misfits, enum diagnostic diagnostic)
{
	for (size_t i = 0; i < misfits->kind_count; i++)
		if (misfits->kinds[i].diagnostic == diagnostic)
			return &misfits->kinds[i];
	return NULL;
}

/* Takes *@error over, if this is the first of its kind. */
static int note_misfit(struct compiler *c, struct misfits *misfits, int code,
		       struct tapline_error **error)
{
	enum diagnostic diagnostic = take_diagnostic(c);
	struct misfit_kind *kind = find_kind(misfits, diagnostic);
	const char *subject = compiler_subject(c);

	if (kind) {
		kind->count++;
		return strings_adopt(
			&misfits->lines, &misfits->count,
			text_format("%s is left out, for the same kind of reason as %s", subject,
				    kind->first));
	}
	/* Suggestions are slow, so a later match is explained only once its kind proves new. */
	if (misfits->count) {
		if (compile_into(c, error) != code)
			return -ENOMEM;
		take_diagnostic(c);
	}
	kind = APPEND(misfits->kinds, misfits->kind_count);
	if (!kind)
		return -ENOMEM;
	*kind = (struct misfit_kind){ diagnostic, code, subject, TAKE(*error), 1 };
	if (!misfits->count)
		misfits->is_fatal = diagnostic == DIAG_NO_SUCH_SYMBOL ||
				    diagnostic == DIAG_NO_SUCH_STRUCT;
	return strings_adopt(&misfits->lines, &misfits->count,
			     text_format("%s is left out, because %s", subject,
					 tapline_error_message(kind->error)));
}

/* Compiles for the site or event at hand. A refusal goes to @misfits, and is no failure yet. */
static int add_hook(struct tapline_probes *probes, struct compiler *c, bool from_glob,
		    struct misfits *misfits)
{
	struct tapline_error *refusal = NULL;
	int err = compile_into(c, misfits->count ? NULL : &refusal);
	struct tapline_probe **slot;

	if (err) {
		if (err != -ENOMEM)
			err = note_misfit(c, misfits, err, &refusal);
		tapline_error_destroy(refusal);
		return err ? error_no_memory(c->line->report.error) : 0;
	}
	slot = APPEND(probes->items, probes->count);
	if (!slot) {
		probe_destroy(c->probe);
		return error_no_memory(c->line->report.error);
	}
	c->probe->from_glob = from_glob;
	*slot = c->probe;
	return 0;
}

/* What holds for every probe of a line is said once. */
static void drop_repeated_warnings(struct tapline_probes *probes, size_t first)
{
	for (size_t i = probes->count - 1; i > first; i--) {
		struct tapline_probe *probe = probes->items[i];
		size_t kept = 0;

		for (size_t n = 0; n < probe->warning_count; n++) {
			if (probe_has_warning(probes->items[i - 1], probe->warnings[n])) {
				free(probe->warnings[n]);
				continue;
			}
			probe->warning_kinds[kept] = probe->warning_kinds[n];
			probe->warnings[kept++] = probe->warnings[n];
		}
		probe->warning_count = kept;
	}
}

static int settle_warnings(struct tapline_probes *probes, struct compiler *c, size_t first)
{
	AUTO(digest_release) struct digest digest = { 0 };
	int err = 0;

	for (size_t i = first; !err && i < probes->count; i++)
		err = digest_add(&digest, probes->items[i]);
	if (err || digest_write(&digest, probes->items[first]))
		return compiler_no_memory(c);
	drop_repeated_warnings(probes, first);
	return 0;
}

/* A glob may leave out the matches that the line does not fit, as long as it says so. */
static int settle_misfits(struct tapline_probes *probes, struct compiler *c, size_t first,
			  bool from_glob, struct misfits *misfits)
{
	size_t added = probes->count - first;
	int err = 0;

	if (!misfits->count)
		return 0;
	if (!from_glob || !added || misfits->is_fatal) {
		if (c->line->report.error)
			*c->line->report.error = TAKE(misfits->kinds->error);
		c->line->report.diagnostic = misfits->kinds->diagnostic;
		return misfits->kinds->code;
	}
	c->probe = probes->items[first];
	for (size_t i = 0; !err && i < misfits->kind_count; i++) {
		const struct misfit_kind *kind = &misfits->kinds[i];

		err = compiler_warn(
			c, "%zu of the %zu matches of %.*s are left out; the first, %s, because %s",
			kind->count, misfits->count + added, TEXT(c, c->line->syntax.target),
			kind->first, tapline_error_message(kind->error));
	}
	c->probe->omissions = TAKE(misfits->lines);
	c->probe->omission_count = misfits->count;
	misfits->count = 0;
	return err;
}

static int add_hooks(struct tapline_probes *probes, struct compiler *c, const struct hooks *hooks)
{
	bool from_glob = hooks->sites.from_glob || hooks->events.from_glob;
	size_t count = hooks->sites.count + hooks->events.count, first = probes->count;
	AUTO(misfits_release) struct misfits misfits = { 0 };
	int err = 0;

	if (first + count > TAPLINE_MAX_PLANS)
		return REFUSE(&c->line->report, TOO_MANY_PROBES, c->line->syntax.target,
			      TAPLINE_MAX_PLANS);
	for (size_t i = 0; !err && !misfits.is_fatal && i < count; i++) {
		c->site = hooks->sites.count ? &hooks->sites.items[i] : NULL;
		c->event = hooks->sites.count ? NULL : &hooks->events.items[i];
		err = add_hook(probes, c, from_glob, &misfits);
	}
	if (!err)
		err = settle_misfits(probes, c, first, from_glob, &misfits);
	if (!err && probes->count > first)
		err = settle_warnings(probes, c, first);
	if (err)
		probes_truncate(probes, first);
	return err;
}

static int parse_extras(struct compiler *c, const char *const *texts)
{
	size_t count = 0;
	int err = 0;

	while (texts && texts[count])
		count++;
	if (!count)
		return 0;
	c->extras = calloc(count, sizeof(*c->extras));
	if (!c->extras)
		return error_no_memory(c->line->report.error);
	while (!err && c->extra_count < count) {
		struct source *extra = &c->extras[c->extra_count];

		extra->origin.text = (char *)texts[c->extra_count++];
		extra->report = (struct report){ .origin = &extra->origin,
						 .error = c->line->report.error };
		err = syntax_parse_fetches(&extra->report, &extra->syntax);
	}
	return err;
}

static bool is_about_target(enum diagnostic diagnostic)
{
	return diagnostic == DIAG_NO_SUCH_TARGET || diagnostic == DIAG_BAD_TARGET ||
	       diagnostic == DIAG_EXPECTED_TARGET || diagnostic == DIAG_FIELDS_ON_WHOLE_EVENT;
}

static int add_line(struct tapline_probes *probes, const struct origin *origin,
		    const char *const *extras, const struct sites *given,
		    struct tapline_error **error)
{
	struct source line = { .origin = *origin, .report = { .origin = origin, .error = error } };
	struct compiler c = { .target = probes->target,
			      .options = &probes->options,
			      .line = &line };
	struct hooks hooks = { 0 };
	int err = syntax_parse_probe(&line.report, &line.syntax) ?: parse_extras(&c, extras);

	if (!err && given)
		err = add_hooks(probes, &c, &(struct hooks){ .sites = *given });
	else if (!err)
		err = find_hooks(&c, &hooks) ?: add_hooks(probes, &c, &hooks);
	if (err && err != -ENOMEM && !given && is_about_target(line.report.diagnostic) &&
	    syntax_refuse_foreign(&line.report))
		err = -EINVAL;
	probes->diagnostic = err ? take_diagnostic(&c) : DIAG_NONE;

	free(hooks.sites.items);
	free(hooks.events.items);
	for (size_t i = 0; i < c.extra_count; i++)
		syntax_release(&c.extras[i].syntax);
	free(c.extras);
	free(c.enumerators);
	syntax_release(&line.syntax);
	return err;
}

int probes_add_line(struct tapline_probes *probes, const struct origin *origin,
		    const char *const *extras, struct tapline_error **error)
{
	for (int tries = 1;; tries++) {
		int err = add_line(probes, origin, extras, NULL, error);

		if (!err || tries == MOST_TRIES || !target_forget_if_changed(probes->target))
			return err;
		if (error)
			tapline_error_destroy(TAKE(*error));
	}
}

int probes_add_line_at(struct tapline_probes *probes, const struct origin *origin,
		       const struct sites *sites, struct tapline_error **error)
{
	return add_line(probes, origin, NULL, sites, error);
}

int tapline_probes_add_with_fields(struct tapline_probes *probes, const char *line,
				   const char *const *fields, struct tapline_error **error)
{
	struct origin origin = { .text = (char *)line };

	return probes_add_line(probes, &origin, fields, error);
}

int tapline_probes_add(struct tapline_probes *probes, const char *line,
		       struct tapline_error **error)
{
	return tapline_probes_add_with_fields(probes, line, NULL, error);
}
