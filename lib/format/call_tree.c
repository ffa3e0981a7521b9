// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/call_tree.h"

#include "format/call_values.h"
#include "format/lines.h"
#include "format/names.h"

#define INDENT 2
#define RESULT_WIDTH 18
#define NS_WIDTH 7
/* More than any one number with its name, so that the writer keeps it in one piece. */
#define RESULT_ROOM (WRITER_SIZE / 2)

struct page {
	struct formatter *out;
	struct time_style *time;
	const struct tapline_event *root;
	const struct call_tree *tree;
	struct json json;
	int name_width;
};

static uint64_t duration_of(const struct call *call)
{
	return call->record->field[call->probe->duration_at - 1];
}

static int width_of(const struct call *call)
{
	return (int)(INDENT * (size_t)call->depth + strlen(call_name(call->probe)));
}

static void write_root_notes(const struct page *page)
{
	struct writer *writer = &page->out->writer;

	WRITE_LITERAL(writer, "  in ");
	write_task(writer, page->root->task->comm, page->root->task->tid);
	WRITE_LITERAL(writer, ", until ");
	write_time(writer, page->time, page->root->time);
	if (page->tree->is_incomplete)
		WRITE_LITERAL(writer, "; some calls may be missing");
}

static uint64_t return_address_of(const struct call *call)
{
	size_t at = call ? call->probe->caller_at : 0;

	return at && !tapline_record_has_fault(call->record, at - 1) ? call->record->field[at - 1] :
								       0;
}

/* Where it was called, if that is to be shown. A tail call returns to where its @caller would. */
static const struct source_frame *line_of(const struct page *page, const struct call *call,
					  const struct call *caller)
{
	uint64_t address = return_address_of(call);
	struct source_frames frames;

	if (!address || address == return_address_of(caller) ||
	    !(page->out->namer.shows_lines || (call->is_origin && caller)))
		return NULL;
	frames = frames_of_address(page->out, address, false);
	return frames.count && frames.items[frames.count - 1].line ?
		       &frames.items[frames.count - 1] :
		       NULL;
}

static void write_lines(const struct page *page, const struct call *call, const struct call *caller)
{
	const struct source_frame *line = line_of(page, call, caller);
	size_t result = probe_result_index(call->probe);
	struct writer *writer = &page->out->writer;
	const char *start;

	write_blanks(writer, INDENT * (int)call->depth);
	write_traced(writer, call_name(call->probe));
	write_blanks(writer, page->name_width + 2 - width_of(call));
	start = writer_reserve(writer, RESULT_ROOM);
	if (result < call->probe->field_count)
		format_named_field(page->out, &call->probe->fields[result], call->record, result);
	write_blanks(writer, RESULT_WIDTH - (int)(writer->at - start));
	write_char(writer, ' ');
	write_duration(writer, duration_of(call), NS_WIDTH);
	write_call_fields(page->out, call->probe, call->record, result);
	if (!call->depth)
		write_root_notes(page);
	if (call->is_origin)
		WRITE_LITERAL(writer, "   <- the error starts here");
	if (line) {
		write_text(writer, call->is_origin ? ", called" : "  called");
		format_frames(page->out, (struct source_frames){ line, 1 });
	}
	write_call_stack(page->out, call->probe, call->record);
	writer_end_line(writer);
	for (size_t i = call->first_callee; i != NO_CALL; i = page->tree->calls[i].next)
		write_lines(page, &page->tree->calls[i], call);
}

static void write_object(struct page *page, const char *key, const struct call *call,
			 const struct call *caller)
{
	const struct source_frame *line = line_of(page, call, caller);
	struct json *json = &page->json;

	json_begin_object(json, key);
	json_string(json, "function", call_name(call->probe));
	json_unsigned(json, "time", call->time);
	if (!call->depth)
		json_call_task(json, page->root);
	json_unsigned(json, "duration", duration_of(call));
	json_call_fields(json, page->out, call->probe, call->record);
	if (line) {
		json_string(json, "file", line->file);
		json_unsigned(json, "line", line->line);
	}
	if (call->is_origin)
		json_bool(json, "origin", true);
	if (!call->depth && page->tree->is_incomplete)
		json_bool(json, "incomplete", true);
	json_begin_array(json, "calls");
	for (size_t i = call->first_callee; i != NO_CALL; i = page->tree->calls[i].next)
		write_object(page, NULL, &page->tree->calls[i], call);
	json_end_array(json);
	json_end_object(json);
}

void call_tree_write(struct formatter *out, struct time_style *time,
		     const struct tapline_event *root, const struct call_tree *tree)
{
	struct page page = { out, time, root, tree, { .writer = &out->writer }, 0 };

	if (out->json) {
		json_begin_object(&page.json, NULL);
		write_object(&page, "call", tree->calls, NULL);
		json_end_object(&page.json);
		writer_end_line(&out->writer);
		return;
	}
	for (size_t i = 0; i < tree->count; i++)
		if (width_of(&tree->calls[i]) > page.name_width)
			page.name_width = width_of(&tree->calls[i]);
	write_lines(&page, tree->calls, NULL);
}
