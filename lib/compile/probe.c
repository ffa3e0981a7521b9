// SPDX-License-Identifier: LGPL-2.1-or-later
/* One compiled probe: its end, and the questions that a program can ask of it. */
#include "compile/probe.h"

#include <tapline/analysis.h>

#include "compile/kinds/kind.h"
#include "kernel/find/events.h"
#include "kernel/find/user_sites.h"
#include "util/cleanup.h"
#include "util/text.h"

void field_release(struct field *field)
{
	for (size_t i = 0; i < field->enumerator_count; i++)
		free(field->enumerators[i].name);
	free(field->enumerators);
	meaning_drop(&field->meaning);
	for (size_t i = 0; i < field->member_count; i++)
		field_release(&field->members[i]);
	free(field->members);
	free(field->label);
	free(field->type_name);
	free(field->location);
	free(field->argument);
}

void probe_drop_warnings(struct tapline_probe *probe)
{
	strings_free(TAKE(probe->warnings), probe->warning_count);
	free(TAKE(probe->warning_kinds));
	strings_free(TAKE(probe->brief_warnings), probe->brief_warning_count);
	strings_free(TAKE(probe->omissions), probe->omission_count);
	probe->warning_count = probe->brief_warning_count = probe->omission_count = 0;
}

int probe_add_warning(struct tapline_probe *probe, const char *kind, char *text)
{
	size_t count = probe->warning_count;
	const char **slot;

	if (text && probe_has_warning(probe, text)) {
		free(text);
		return 0;
	}
	slot = APPEND(probe->warning_kinds, count);
	if (!slot) {
		free(text);
		return -ENOMEM;
	}
	*slot = kind;
	return strings_adopt(&probe->warnings, &probe->warning_count, text);
}

static int add_copies(char ***strings, size_t *count, char *const *from, size_t from_count)
{
	int err = 0;

	for (size_t i = 0; !err && i < from_count; i++)
		err = strings_adopt(strings, count, strdup(from[i]));
	return err;
}

int probe_inherit_warnings(struct tapline_probe *probe, const struct tapline_probe *model)
{
	int err = 0;

	for (size_t i = 0; !err && i < model->warning_count; i++)
		err = probe_add_warning(probe, model->warning_kinds[i], strdup(model->warnings[i]));
	if (!err)
		err = add_copies(&probe->brief_warnings, &probe->brief_warning_count,
				 model->brief_warnings, model->brief_warning_count);
	return err   ?:
		       add_copies(&probe->omissions, &probe->omission_count, model->omissions,
				  model->omission_count);
}

void probe_destroy(struct tapline_probe *probe)
{
	if (!probe)
		return;
	for (size_t i = 0; i < probe->field_count; i++)
		field_release(&probe->fields[i]);
	free(probe->fields);
	probe_drop_warnings(probe);
	free(probe->span);
	free(probe->plan);
	free(probe->module);
	free(probe->symbol);
	free(probe->origin.file);
	free(probe->origin.text);
	free(probe->text);
	free(probe->title);
	free(probe->name);
	syntax_drop(&probe->syntax);
	free(probe);
}

bool probe_has_warning(const struct tapline_probe *probe, const char *warning)
{
	for (size_t i = 0; i < probe->warning_count; i++)
		if (!strcmp(probe->warnings[i], warning))
			return true;
	return false;
}

int probe_make_title(struct tapline_probe *probe)
{
	AUTO(syntax_drop) struct syntax *parsed = NULL;
	struct report report = { .origin = &probe->origin };
	/* A recording keeps only the text, and a later release may have written what we cannot read. */
	int err = probe->syntax ? 0 : syntax_parse_probe(&report, &parsed);

	if (err)
		return err == -ENOMEM ? err : 0;
	return kind_title_probe(probe->syntax ?: parsed, probe, &probe->title);
}

const char *tapline_probe_name(const struct tapline_probe *probe)
{
	return probe->name;
}

const char *tapline_probe_text(const struct tapline_probe *probe)
{
	return probe->text;
}

const char *tapline_probe_warning(const struct tapline_probe *probe, size_t index)
{
	return index < probe->warning_count ? probe->warnings[index] : NULL;
}

const char *tapline_probe_brief_warning(const struct tapline_probe *probe, size_t index)
{
	return index < probe->brief_warning_count ? probe->brief_warnings[index] : NULL;
}

const char *tapline_probe_omission(const struct tapline_probe *probe, size_t index)
{
	return index < probe->omission_count ? probe->omissions[index] : NULL;
}

bool tapline_probe_may_be_inlined(const struct tapline_probe *probe)
{
	return probe->site.may_be_inlined;
}

static bool is_system_call(const struct tapline_probe *probe)
{
	return probe->syntax && probe->syntax->kind == PROBE_SYSTEM_CALL;
}

const char *const source_names[TAPLINE_SOURCE_COUNT] = {
	[TAPLINE_SOURCE_TRACEPOINT] = "tracepoint",
	[TAPLINE_SOURCE_ENTRY] = "entry",
	[TAPLINE_SOURCE_EXIT] = "exit",
	[TAPLINE_SOURCE_KPROBE] = "kprobe",
	[TAPLINE_SOURCE_EVENT] = "event",
	[TAPLINE_SOURCE_WAIT] = "wait",
	[TAPLINE_SOURCE_UPROBE] = "uprobe",
	[TAPLINE_SOURCE_URETPROBE] = "uretprobe",
	[TAPLINE_SOURCE_PROFILE] = "profile",
	[TAPLINE_SOURCE_MARKER] = "marker",
};

const char *tapline_probe_source(const struct tapline_probe *probe)
{
	if (probe->is_span)
		return "span";
	return is_system_call(probe) ? SYSTEM_CALL_WORD : source_names[probe->plan->source];
}

const char *tapline_probe_symbol(const struct tapline_probe *probe)
{
	return probe->symbol;
}

uint64_t tapline_probe_offset(const struct tapline_probe *probe)
{
	return probe->site.offset;
}

const char *tapline_probe_system(const struct tapline_probe *probe)
{
	return probe->site.event && !is_system_call(probe) ? probe->site.event->system : NULL;
}

const char *tapline_probe_module(const struct tapline_probe *probe)
{
	return probe->module;
}

const char *tapline_probe_file(const struct tapline_probe *probe)
{
	return probe->site.user ? probe->site.user->file->path : NULL;
}

bool tapline_probe_file_is_replaced(const struct tapline_probe *probe, uint32_t pid)
{
	const struct user_file *file = probe->site.user ? probe->site.user->file : NULL;

	return file && (pid ? user_file_is_replaced_in(file, pid) : user_file_is_replaced(file));
}

bool tapline_probe_is_evidence(const struct tapline_probe *probe)
{
	return probe->is_evidence;
}

bool tapline_probe_is_waiting(const struct tapline_probe *probe)
{
	return probe->site.place.is_absent;
}

const char *tapline_probe_prototype(const struct tapline_probe *probe)
{
	return probe->site.prototype ? probe->site.prototype->text : NULL;
}

size_t tapline_probe_field_count(const struct tapline_probe *probe)
{
	return probe->field_count;
}

const char *tapline_probe_field_label(const struct tapline_probe *probe, size_t index)
{
	return index < probe->field_count ? probe->fields[index].label : NULL;
}

const char *tapline_probe_field_type(const struct tapline_probe *probe, size_t index)
{
	return index < probe->field_count ? probe->fields[index].type_name : NULL;
}

const char *tapline_probe_field_location(const struct tapline_probe *probe, size_t index)
{
	return index < probe->field_count ? probe->fields[index].location : NULL;
}

const char *tapline_probe_field_names(const struct tapline_probe *probe, size_t index)
{
	const struct meaning *meaning = index < probe->field_count ? probe->fields[index].meaning :
								     NULL;

	return meaning ? meaning_kind_name(meaning->kind) : NULL;
}
