// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/explanation.h"

#include "format/call_values.h"
#include "util/cleanup.h"
#include "util/text.h"

#define SHOWN_PARTS 12
#define BLOCKING_FRAMES 3
#define WAKING_FRAMES 2
#define NS_WIDTH 8
#define STATE_WIDTH 9
#define MAX_RT_PRIORITY 99
#define NICE_0_PRIORITY 120

/* ---- Text ---- */

/* The frames that only say how a task sleeps or is woken, and not what for. */
static const char *const plumbing[] = {
	"*schedule*",
	"*slowpath*",
	"*slowlock*",
	"*slowunlock*",
	"__mutex_lock*",
	"__rt_mutex_lock*",
	"__wait_for_common",
	"try_to_wake_up",
	"*wake_up*",
	"*_wake_function",
	"*_unlock",
	"complete",
	"complete_all",
	"pollwake",
	"__traceiter_*",
	"trace_sched_*",
	NULL,
};

static const char *name_of(const struct formatter *out, uint64_t address)
{
	struct symbol_match match;

	return out->namer.find && out->namer.find(out->namer.context, address, &match) ?
		       match.name :
		       NULL;
}

/* Without its offset, or the suffix of a compiler's copy. */
static void write_function(struct formatter *out, uint64_t address)
{
	const char *name = name_of(out, address);

	if (name)
		write_escaped(&out->writer, ESCAPE_QUOTED, name, strcspn(name, "."));
	else
		write_hex(&out->writer, address);
}

/* Up to @most frames, and none past the function @last. */
static void write_frames(struct formatter *out, const char *lead, const struct stack *stack,
			 size_t most, const char *last)
{
	size_t count = stack ? stack->size / sizeof(*stack->frames) : 0, shown = 0;

	for (size_t i = 0; i < count && shown < most; i++) {
		const char *name = name_of(out, stack->frames[i]);
		bool is_last = name && !strcmp(name, last);

		if (!shown && !is_last && i + 1 < count && name && matches_any(name, plumbing))
			continue;
		write_text(&out->writer, shown++ ? " < " : lead);
		write_function(out, stack->frames[i]);
		if (is_last)
			break;
	}
}

static void write_activity(struct formatter *out, const struct activity *activity)
{
	struct writer *writer = &out->writer;

	if (activity->handler) {
		write_function(out, activity->handler);
	} else if (activity->irq >= 0) {
		write_unsigned(writer, activity->irq);
		WRITE_LITERAL(writer, " (");
		write_traced(writer, activity->name);
		write_char(writer, ')');
	} else {
		write_traced(writer, activity->name[0] ? activity->name : "of an unknown kind");
	}
}

static void write_blocking(struct formatter *out, const struct part *part, const char *function)
{
	struct writer *writer = &out->writer;

	write_frames(out, "in ", part->stack, BLOCKING_FRAMES, function);
	if (!part->activity && !part->has_task)
		return;
	write_text(writer, part->stack ? ", until " : "until ");
	if (part->activity) {
		write_text(writer, state_name(part->activity->state));
		write_char(writer, ' ');
		write_activity(out, part->activity);
	} else {
		write_task(writer, part->task.comm, part->task.tid);
	}
	WRITE_LITERAL(writer, " woke it");
	write_frames(out, " from ", part->waking_stack, WAKING_FRAMES, "");
}

static void write_waiting(struct writer *writer, const struct part *part)
{
	if (part->cpu == NO_CPU) {
		WRITE_LITERAL(writer, "for a CPU");
		return;
	}
	WRITE_LITERAL(writer, "for CPU ");
	write_unsigned(writer, part->cpu);
	if (part->has_task && !part->task.tid) {
		WRITE_LITERAL(writer, ", which was idle");
	} else if (part->has_task) {
		WRITE_LITERAL(writer, ", behind ");
		write_task(writer, part->task.comm, part->task.tid);
	}
}

/* Its state, padded to @width if more follows, and its cause. */
static void write_cause(struct formatter *out, const struct part *part, int width,
			const char *function)
{
	struct writer *writer = &out->writer;
	const char *state = state_name(part->state);

	write_text(writer, state);
	if (part->state == STATE_WAITING || part->activity || part->has_task || part->stack)
		write_blanks(writer, width ? width - (int)strlen(state) : 1);
	if (part->state == STATE_BLOCKED)
		write_blocking(out, part, function);
	else if (part->state == STATE_WAITING)
		write_waiting(writer, part);
	else if (part->activity)
		write_activity(out, part->activity);
	if (part->times > 1) {
		WRITE_LITERAL(writer, ", ");
		write_unsigned(writer, part->times);
		WRITE_LITERAL(writer, " times");
	}
	writer_end_line(writer);
}

/* As chrt and nice take it. */
static void write_ranked_task(struct writer *writer, const struct who *task)
{
	write_task(writer, task->comm, task->tid);
	if (task->priority < 0) {
		WRITE_LITERAL(writer, " (deadline)");
		return;
	}
	write_text(writer, task->priority <= MAX_RT_PRIORITY ? " (priority " : " (nice ");
	write_signed(writer, task->priority <= MAX_RT_PRIORITY ? MAX_RT_PRIORITY - task->priority :
								 task->priority - NICE_0_PRIORITY);
	write_char(writer, ')');
}

static void write_chain(struct formatter *out, const struct who *head, const struct chain *chain)
{
	struct writer *writer = &out->writer;

	for (size_t i = 0; i < chain->count; i++) {
		write_blanks(writer, NS_WIDTH + 2 + STATE_WIDTH);
		WRITE_LITERAL(writer, "meanwhile ");
		write_task(writer, chain->links[i].task.comm, chain->links[i].task.tid);
		WRITE_LITERAL(writer, ": ");
		write_duration(writer, chain->links[i].part.ns, 0);
		write_char(writer, ' ');
		write_cause(out, &chain->links[i].part, 0, "");
	}
	if (!chain->has_inversion)
		return;
	write_blanks(writer, NS_WIDTH + 2 + STATE_WIDTH);
	WRITE_LITERAL(writer, "priority inversion: ");
	write_ranked_task(writer, &chain->inversion.part.task);
	WRITE_LITERAL(writer, " kept ");
	write_task(writer, chain->inversion.task.comm, chain->inversion.task.tid);
	WRITE_LITERAL(writer, " waiting for ");
	write_duration(writer, chain->inversion.part.ns, 0);
	WRITE_LITERAL(writer, ", and so held up ");
	write_ranked_task(writer, head);
	writer_end_line(writer);
}

static void write_rest(struct writer *writer, const struct explanation *explanation, size_t shown)
{
	uint64_t ns = 0;

	for (size_t i = shown; i < explanation->part_count; i++)
		ns += explanation->parts[i].ns;
	write_duration(writer, ns, NS_WIDTH);
	WRITE_LITERAL(writer, "  in ");
	write_unsigned(writer, explanation->part_count - shown);
	WRITE_LITERAL(writer, " shorter parts");
	writer_end_line(writer);
}

void explanation_write_text(struct formatter *out, struct time_style *time,
			    const struct tapline_event *event,
			    const struct explanation *explanation)
{
	size_t count = explanation->part_count;
	size_t shown = count > SHOWN_PARTS ? SHOWN_PARTS - 1 : count;
	struct who head = { .tid = event->task->tid };
	struct writer *writer = &out->writer;

	strcpy(head.comm, event->task->comm);
	write_traced(writer, call_name(event->probe));
	WRITE_LITERAL(writer, " took ");
	write_duration(writer, explanation->duration, 0);
	WRITE_LITERAL(writer, " in ");
	write_task(writer, head.comm, head.tid);
	WRITE_LITERAL(writer, ", until ");
	write_time(writer, time, event->time);
	write_call_fields(out, event->probe, event->record, SIZE_MAX);
	write_call_stack(out, event->probe, event->record);
	writer_end_line(writer);
	for (size_t i = 0; i < shown; i++) {
		write_duration(writer, explanation->parts[i].ns, NS_WIDTH);
		write_blanks(writer, 2);
		write_cause(out, &explanation->parts[i], STATE_WIDTH, event->probe->symbol);
		head.priority = (int16_t)explanation->parts[i].priority;
		if (i < CHAINED_PARTS)
			write_chain(out, &head, &explanation->chains[i]);
	}
	if (shown < count)
		write_rest(writer, explanation, shown);
}

/* ---- JSON ---- */

static void json_stack(struct json *json, const char *key, struct formatter *out,
		       const struct stack *stack)
{
	if (!stack)
		return;
	json_begin_value(json, key);
	format_stack(out, (struct blob){ (const char *)stack->frames, .size = stack->size });
}

static void json_cause(struct json *json, struct formatter *out, const struct part *part)
{
	const struct activity *activity = part->activity;

	json_string(json, "state", state_name(part->state));
	json_unsigned(json, "ns", part->ns);
	if (part->times)
		json_unsigned(json, "times", part->times);
	if (part->cpu != NO_CPU)
		json_unsigned(json, "cpu", part->cpu);
	if (part->has_task) {
		json_string(json, "by", part->task.comm[0] ? part->task.comm : NULL);
		json_unsigned(json, "by_tid", part->task.tid);
	} else if (activity) {
		json_string(json, "by",
			    activity->handler ? name_of(out, activity->handler) :
			    activity->name[0] ? activity->name :
						NULL);
		if (part->state == STATE_BLOCKED)
			json_string(json, "by_state", state_name(activity->state));
		if (activity->irq >= 0)
			json_unsigned(json, "irq", activity->irq);
	}
	json_stack(json, "stack", out, part->stack);
	json_stack(json, "by_stack", out, part->waking_stack);
}

static void json_link(struct json *json, const char *key, struct formatter *out,
		      const struct link *link)
{
	json_begin_object(json, key);
	json_unsigned(json, "tid", link->task.tid);
	json_string(json, "comm", link->task.comm);
	json_cause(json, out, &link->part);
	json_end_object(json);
}

static void json_chain(struct json *json, struct formatter *out, const struct chain *chain)
{
	json_begin_array(json, "chain");
	for (size_t i = 0; i < chain->count; i++)
		json_link(json, NULL, out, &chain->links[i]);
	json_end_array(json);
	if (chain->has_inversion)
		json_link(json, "inversion", out, &chain->inversion);
}

void explanation_write_json(struct json *json, const char *key, struct formatter *out,
			    const struct tapline_event *event,
			    const struct explanation *explanation)
{
	json_begin_object(json, key);
	json_string(json, "event", event->probe->name);
	json_unsigned(json, "time", event->time);
	json_call_task(json, event);
	json_unsigned(json, "duration", explanation->duration);
	json_call_fields(json, out, event->probe, event->record);
	json_begin_array(json, "parts");
	for (size_t i = 0; i < explanation->part_count; i++) {
		json_begin_object(json, NULL);
		json_cause(json, out, &explanation->parts[i]);
		if (i < CHAINED_PARTS && explanation->chains[i].count)
			json_chain(json, out, &explanation->chains[i]);
		json_end_object(json);
	}
	json_end_array(json);
	json_end_object(json);
}
