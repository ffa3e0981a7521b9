// SPDX-License-Identifier: LGPL-2.1-or-later
/* From a line to its probes: parse it, find its sites, and compile it for each. */
#include "compile/probes.h"

#include "compile/compiler.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Of a line that fails while modules are coming and going. */
#define MOST_TRIES 5

/* The matches of a glob that are refused with one diagnostic. */
struct misfit_group {
	enum diagnostic diagnostic;
	uint16_t addition;
	int code;
	const char *first;
	struct tapline_error *error; /* of that one */
	size_t count;
};

/* The matches of a glob that the line does not fit. */
struct misfits {
	struct misfit_group *groups;
	size_t group_count;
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

void probes_release(struct tapline_probes *probes)
{
	probes_truncate(probes, 0);
	free(probes->items);
}

void tapline_probes_destroy(struct tapline_probes *probes)
{
	if (probes)
		probes_release(probes);
	free(probes);
}

struct tapline_probes probes_beside(const struct tapline_probes *probes)
{
	struct tapline_probes beside = { probes->target, .options = probes->options };

	beside.options.stack = beside.options.ustack = beside.options.duration = false;
	return beside;
}

int probes_replace(struct tapline_probes *probes, size_t first, struct tapline_probes *others,
		   struct tapline_error **error)
{
	struct tapline_probes all = { 0 };

	if (first + others->count > TAPLINE_MAX_PLANS)
		return error_usage(error, -E2BIG, "one run takes at most %d probes",
				   TAPLINE_MAX_PLANS);
	for (size_t i = 0; i < first + others->count; i++) {
		struct tapline_probe **slot = APPEND(all.items, all.count);

		if (!slot) {
			free(all.items);
			return error_no_memory(error);
		}
		*slot = i < first ? probes->items[i] : others->items[i - first];
	}
	probes_truncate(probes, first);
	free(probes->items);
	probes->items = all.items;
	probes->count = all.count;
	others->count = 0;
	return 0;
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

static void misfits_release(struct misfits *misfits)
{
	for (size_t i = 0; i < misfits->group_count; i++)
		tapline_error_destroy(misfits->groups[i].error);
	free(misfits->groups);
	strings_free(misfits->lines, misfits->count);
}

static int compile_into(struct compiler *c, struct tapline_error **error)
{
	struct tapline_error **usual = c->report.error;
	int err;

	c->report.error = error;
	err = compile_probe(c);
	c->report.error = usual;
	return err;
}

static struct misfit_group *find_group(const struct misfits *misfits, enum diagnostic diagnostic)
{
	for (size_t i = 0; i < misfits->group_count; i++)
		if (misfits->groups[i].diagnostic == diagnostic)
			return &misfits->groups[i];
	return NULL;
}

/* Takes *@error over, if this is the first of its group. */
static int note_misfit(struct compiler *c, struct misfits *misfits, int code,
		       struct tapline_error **error)
{
	enum diagnostic diagnostic = c->report.diagnostic;
	struct misfit_group *group = find_group(misfits, diagnostic);
	const char *subject = c->site->name;

	if (group) {
		group->count++;
		return strings_adopt(
			&misfits->lines, &misfits->count,
			text_format("%s is left out, for the same kind of reason as %s", subject,
				    group->first));
	}
	/* Suggestions are slow, so a later match is explained only if it starts a new group. */
	if (misfits->count && compile_into(c, error) != code)
		return -ENOMEM;
	group = APPEND(misfits->groups, misfits->group_count);
	if (!group)
		return -ENOMEM;
	*group = (struct misfit_group){ diagnostic, c->addition, code, subject, TAKE(*error), 1 };
	if (!misfits->count)
		misfits->is_fatal = diagnostic == DIAG_NO_SUCH_SYMBOL ||
				    diagnostic == DIAG_NO_SUCH_STRUCT;
	return strings_adopt(&misfits->lines, &misfits->count,
			     text_format("%s is left out, because %s", subject,
					 tapline_error_message(group->error)));
}

/* Compiles for the site at hand. A refusal goes to @misfits, and is no failure yet. */
static int add_site(struct tapline_probes *probes, struct compiler *c, bool from_glob,
		    struct misfits *misfits)
{
	struct tapline_error *refusal = NULL;
	int err = compile_into(c, misfits->count ? NULL : &refusal);
	struct tapline_probe **slot;

	if (err) {
		if (err != -ENOMEM)
			err = note_misfit(c, misfits, err, &refusal);
		tapline_error_destroy(refusal);
		return err ? error_no_memory(c->report.error) : 0;
	}
	slot = APPEND(probes->items, probes->count);
	if (!slot) {
		probe_destroy(c->probe);
		return error_no_memory(c->report.error);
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

/* One warning of a line, and how many of its other probes have one like it. */
struct similar_warnings {
	const char *kind;
	size_t rank; /* a filter may earn several of a kind, which are about different comparisons */
	const char *first;
	const char *latest;
	size_t others; /* that differed from the one before */
};

static int count_warning(struct similar_warnings **groups, size_t *count,
			 const struct tapline_probe *probe, size_t index)
{
	const char *kind = probe->warning_kinds[index], *text = probe->warnings[index];
	struct similar_warnings *group;
	size_t rank = 0;

	for (size_t earlier = 0; earlier < index; earlier++)
		rank += probe->warning_kinds[earlier] == kind;
	for (size_t i = 0; i < *count; i++) {
		group = &(*groups)[i];
		if (group->kind == kind && group->rank == rank) {
			group->others += strcmp(group->latest, text) != 0;
			group->latest = text;
			return 0;
		}
	}
	group = APPEND(*groups, *count);
	if (!group)
		return -ENOMEM;
	*group = (struct similar_warnings){ kind, rank, text, text, 0 };
	return 0;
}

/* A glob may bring a warning for each of thousands of matches. Its first probe gets one of each. */
static int summarize_warnings(struct tapline_probes *probes, struct compiler *c, size_t first)
{
	struct tapline_probe *probe = probes->items[first];
	AUTO_FREE struct similar_warnings *groups = NULL;
	size_t count = 0;
	int err = 0;

	for (size_t i = first; i < probes->count; i++)
		for (size_t n = 0; !err && n < probes->items[i]->warning_count; n++)
			err = count_warning(&groups, &count, probes->items[i], n);
	for (size_t i = 0; !err && i < count; i++)
		err = strings_adopt(
			&probe->brief_warnings, &probe->brief_warning_count,
			groups[i].others ?
				text_format("%s (and %zu more like it, which --all-warnings shows)",
					    groups[i].first, groups[i].others) :
				strdup(groups[i].first));
	if (err)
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
		if (c->report.error)
			*c->report.error = TAKE(misfits->groups->error);
		probes->diagnostic = misfits->groups->diagnostic;
		probes->refused_addition = misfits->groups->addition;
		return misfits->groups->code;
	}
	c->probe = probes->items[first];
	for (size_t i = 0; !err && i < misfits->group_count; i++) {
		const struct misfit_group *group = &misfits->groups[i];

		err = compiler_warn(
			c, "%zu of the %zu matches of %.*s are left out; the first, %s, because %s",
			group->count, misfits->count + added, TEXT(c, c->syntax->target),
			group->first, tapline_error_message(group->error));
	}
	c->probe->omissions = TAKE(misfits->lines);
	c->probe->omission_count = misfits->count;
	misfits->count = 0;
	return err;
}

static int add_sites(struct tapline_probes *probes, struct compiler *c, const struct sites *sites)
{
	AUTO(misfits_release) struct misfits misfits = { 0 };
	size_t first = probes->count;
	int err = 0;

	for (size_t i = 0; !err && !misfits.is_fatal && i < sites->count; i++) {
		c->site = &sites->items[i];
		err = add_site(probes, c, sites->from_glob, &misfits);
	}
	if (!err)
		err = settle_misfits(probes, c, first, sites->from_glob, &misfits);
	if (!err && probes->count > first)
		err = summarize_warnings(probes, c, first);
	if (err)
		probes_truncate(probes, first);
	return err;
}

/* Notes the outcome of a step that comes before compiling. */
static int note_outcome(struct tapline_probes *probes, struct report *report, int err)
{
	enum diagnostic why = report->diagnostic;

	if (err != -ENOMEM &&
	    (why == DIAG_NO_SUCH_TARGET || why == DIAG_BAD_TARGET || why == DIAG_EXPECTED_TARGET ||
	     why == DIAG_FIELDS_ON_WHOLE_EVENT) &&
	    syntax_refuse_foreign(report))
		err = -EINVAL;
	probes->diagnostic = report->diagnostic;
	probes->refused_addition = 0;
	return err;
}

int probes_add_tree_at(struct tapline_probes *probes, struct syntax *syntax,
		       const struct sites *sites, struct tapline_error **error)
{
	struct compiler c = compiler_init(probes->target, &probes->options, syntax, error);
	int err = 0;

	c.sites = sites;
	if (probes->count + sites->count > TAPLINE_MAX_PLANS)
		err = REFUSE(&c.report, TOO_MANY_PROBES, syntax->target, TAPLINE_MAX_PLANS);
	err = note_outcome(probes, &c.report, err) ?: add_sites(probes, &c, sites);
	free(c.enumerators);
	return err;
}

struct syntax *probe_fork_syntax(const struct tapline_probe *probe)
{
	struct syntax *fork = syntax_fork(probe->syntax);

	for (size_t i = 0; fork && i < probe->syntax->addition_count; i++)
		if (syntax_add_fetches(fork, probe->syntax->additions[i]))
			syntax_drop(&fork);
	return fork;
}

/* The summary of the model's line covers them. */
static void drop_brief_warnings_of(const struct tapline_probe *model, struct tapline_probe *probe)
{
	size_t kept = 0;

	for (size_t i = 0; i < probe->brief_warning_count; i++) {
		if (probe_has_warning(model, probe->brief_warnings[i]))
			free(probe->brief_warnings[i]);
		else
			probe->brief_warnings[kept++] = probe->brief_warnings[i];
	}
	probe->brief_warning_count = kept;
}

int probes_add_like(struct tapline_probes *probes, const struct tapline_probe *model,
		    struct syntax *syntax, struct tapline_error **error)
{
	struct site site = model->site;
	int err = probes_add_tree_at(probes, syntax, &(struct sites){ &site, 1, model->from_glob },
				     error);

	if (err)
		return err;
	drop_brief_warnings_of(model, probes->items[probes->count - 1]);
	if (!probe_inherit_warnings(probes->items[probes->count - 1], model))
		return 0;
	probes_truncate(probes, probes->count - 1);
	return error_no_memory(error);
}

static int find_sites(const struct tapline_probes *probes, const struct syntax *syntax,
		      struct report *report, struct sites *sites)
{
	AUTO_FREE char *scope = span_copy(syntax->origin.text, syntax->scope);
	AUTO_FREE char *name = span_copy(syntax->origin.text, syntax->symbol);
	struct lookup lookup = { syntax->scope.length ? scope : NULL, name, probes->options.wait,
				 probes->options.inlined };
	struct text_span blamed = syntax->target;
	int err;

	if (!scope || !name)
		return error_no_memory(report->error);
	err = kind_of(syntax)->find(probes->target, syntax, &lookup, sites, report->error);
	blamed.length -= syntax->return_span.length;
	if (err)
		report_blame(report, DIAG_NO_SUCH_TARGET, blamed);
	else if (syntax->is_return && !site_is_at_entry(sites->items))
		return REFUSE(report, RETURN_AT_OFFSET, blamed);
	return err;
}

int probes_add_tree(struct tapline_probes *probes, struct syntax *syntax,
		    struct tapline_error **error)
{
	for (int tries = 1;; tries++) {
		struct report report = { .origin = &syntax->origin, .error = error };
		struct sites sites = { 0 };
		int err = note_outcome(probes, &report,
				       find_sites(probes, syntax, &report, &sites));

		if (!err)
			err = probes_add_tree_at(probes, syntax, &sites, error);
		free(sites.items);
		if (!err || tries == MOST_TRIES || !target_forget_if_changed(probes->target))
			return err;
		if (error)
			tapline_error_destroy(TAKE(*error));
	}
}

static int add_field_list(struct tapline_probes *probes, struct syntax *syntax, const char *text,
			  struct tapline_error **error)
{
	const struct origin origin = { .text = (char *)text };
	struct report report = { .origin = &origin, .error = error };
	AUTO(syntax_drop) struct syntax *list = NULL;
	int err = note_outcome(probes, &report, syntax_parse_fetches(&report, &list));

	if (!err && syntax_add_fetches(syntax, (struct addition){ list, 0, list->fetch_count }))
		return error_no_memory(error);
	return err;
}

int probes_add_line(struct tapline_probes *probes, const struct origin *origin,
		    const char *const *fields, struct tapline_error **error)
{
	struct report report = { .origin = origin, .error = error };
	AUTO(syntax_drop) struct syntax *syntax = NULL;
	int err = note_outcome(probes, &report, syntax_parse_probe(&report, &syntax));

	for (; !err && fields && *fields; fields++)
		err = add_field_list(probes, syntax, *fields, error);
	return err ?: probes_add_tree(probes, syntax, error);
}

static int resolve_at(const struct tapline_probes *probes, const struct tapline_probe *probe,
		      const struct addition *addition, struct tapline_error **error)
{
	struct compiler c = compiler_init(probes->target, &probes->options, probe->syntax, error);
	int err;

	c.site = &probe->site;
	err = compile_resolve(&c, addition);
	free(c.enumerators);
	return err;
}

int probes_resolve(const struct tapline_probes *probes, const struct addition *addition,
		   struct tapline_error **error)
{
	struct tapline_probe *const *items = probes->items;

	for (size_t first = 0, i = 0; first < probes->count; first = i) {
		const struct tapline_probe *misfit = NULL;
		bool has_fit = false;

		for (; i < probes->count && items[i]->syntax == items[first]->syntax; i++) {
			int err = resolve_at(probes, items[i], addition, NULL);

			if (err == -ENOMEM)
				return error_no_memory(error);
			has_fit |= !err;
			if (err && !misfit)
				misfit = items[i];
		}
		if (misfit && !(misfit->from_glob && has_fit))
			return resolve_at(probes, misfit, addition, error);
	}
	return 0;
}

bool addition_uses_task_name(const struct addition *addition)
{
	return uses_task_name(addition->list->origin.text,
			      addition->list->fetches[addition->first].expr);
}

bool probes_take_task_name(const struct tapline_probes *probes, const struct addition *addition)
{
	for (size_t i = 0; i < probes->count; i++) {
		struct compiler c = compiler_init(probes->target, &probes->options,
						  probes->items[i]->syntax, NULL);

		c.site = &probes->items[i]->site;
		c.report.origin = &addition->list->origin;
		c.names_are_loose = true;
		if (takes_task_name(&c, addition->list->fetches[addition->first].expr))
			return true;
	}
	return false;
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
