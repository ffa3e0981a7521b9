// SPDX-License-Identifier: LGPL-2.1-or-later
#include "analysis/evidence.h"

#include <search.h>

#include "util/cleanup.h"
#include "util/cpus.h"

#define MOST_INTERNED 65536
#define MOST_NUMBERS 5
#define TASK_DEAD 0x80

struct form {
	const char *event; /* with a leading *, any that ends so */
	const char *fields; /* for each: a number, text or a stack */
	enum fact_kind kind;
	enum state state;
};

static const struct form forms[] = {
	{ "switch", "nnnnn", FACT_SWITCH, STATE_UNKNOWN },
	{ "waking", "nn", FACT_WAKING, STATE_UNKNOWN },
	{ "new", "nn", FACT_NEW_TASK, STATE_UNKNOWN },
	{ "migrate", "nn", FACT_MIGRATION, STATE_UNKNOWN },
	{ "blocked_at", "s", FACT_BLOCKING_STACK, STATE_UNKNOWN },
	{ "woken_from", "ns", FACT_WAKING_STACK, STATE_UNKNOWN },
	{ "nmi", "nn", FACT_NMI, STATE_NMI },
	{ "softirq_entry", "n", FACT_ENTRY, STATE_SOFTIRQ },
	{ "softirq_exit", "", FACT_EXIT, STATE_SOFTIRQ },
	{ "irq_entry", "nt", FACT_ENTRY, STATE_IRQ },
	{ "*_entry", "", FACT_ENTRY, STATE_IRQ },
	{ "*_exit", "", FACT_EXIT, STATE_IRQ },
};

struct known_probe {
	const struct tapline_probe *probe;
	const struct form *form; /* or NULL */
};

const char *state_name(enum state state)
{
	static const char *const names[] = { "unknown", "running", "waiting", "blocked",
					     "irq",	"softirq", "nmi" };

	return names[state];
}

static char letter_of(const struct field *field)
{
	if (field->is_array)
		return '?';
	return field->format == FIELD_STACK ? 's' : field->format == FIELD_STRING ? 't' : 'n';
}

static bool fits(const struct form *form, const struct tapline_probe *probe)
{
	const char *name = form->event[0] == '*' ? strrchr(probe->event, '_') : probe->event;

	if (!name || strcmp(name, form->event + (form->event[0] == '*')) != 0 ||
	    probe->field_count != strlen(form->fields))
		return false;
	for (size_t i = 0; i < probe->field_count; i++)
		if (letter_of(&probe->fields[i]) != form->fields[i])
			return false;
	return true;
}

static const struct known_probe *find_probe(struct evidence *evidence,
					    const struct tapline_event *event)
{
	struct known_probe *known;

	while (event->record->header.id >= evidence->probe_count)
		if (!APPEND(evidence->probes, evidence->probe_count))
			return NULL;
	known = &evidence->probes[event->record->header.id];
	if (known->probe == event->probe)
		return known;
	*known = (struct known_probe){ .probe = event->probe };
	if (!event->probe->is_evidence || strncmp(event->probe->name, "explain/", 8) != 0)
		return known;
	for (size_t i = 0; !known->form && i < ARRAY_SIZE(forms); i++)
		if (fits(&forms[i], event->probe))
			known->form = &forms[i];
	return known;
}

static int compare_interned(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return a->size != b->size ? (a->size < b->size ? -1 : 1) :
				    memcmp(a->frames, b->frames, a->size);
}

/* *@found is NULL if there are too many. */
static int intern(struct evidence *evidence, const void *bytes, size_t size,
		  const struct stack **found)
{
	AUTO_FREE struct stack *copy = malloc(sizeof(*copy) + size);
	struct stack **node, **slot;

	if (!copy)
		return -ENOMEM;
	copy->size = size;
	memcpy(copy->frames, bytes, size);
	node = tfind(copy, &evidence->index, compare_interned);
	*found = node ? *node : NULL;
	if (node || evidence->interned_count == MOST_INTERNED)
		return 0;
	slot = APPEND(evidence->interned, evidence->interned_count);
	if (!slot)
		return -ENOMEM;
	*found = *slot = TAKE(copy);
	return tsearch(*slot, &evidence->index, compare_interned) ? 0 : -ENOMEM;
}

void evidence_release(struct evidence *evidence)
{
	for (size_t i = 0; i < evidence->interned_count; i++)
		tdelete(evidence->interned[i], &evidence->index, compare_interned);
	for (size_t i = 0; i < evidence->interned_count; i++)
		free(evidence->interned[i]);
	free(evidence->interned);
	free(evidence->probes);
}

static const struct activity *nameless(enum state state)
{
	static const struct activity activities[] = {
		{ .state = STATE_IRQ, .irq = -1 },
		{ .state = STATE_SOFTIRQ, .irq = -1 },
		{ .state = STATE_NMI, .irq = -1 },
	};

	return &activities[state - STATE_IRQ];
}

static int read_activity(struct evidence *evidence, const struct tapline_event *event,
			 uint64_t number, struct evidence_fact *fact)
{
	static const char *const softirqs[] = { "HI",	    "TIMER",   "NET_TX", "NET_RX",  "BLOCK",
						"IRQ_POLL", "TASKLET", "SCHED",	 "HRTIMER", "RCU" };
	struct activity activity = *nameless(fact->state);
	struct blob name = { "", 0, false, false };
	const struct stack *kept;
	int err;

	if (fact->state == STATE_NMI) {
		activity.handler = number;
	} else if (fact->state == STATE_SOFTIRQ) {
		name.bytes = number < ARRAY_SIZE(softirqs) ? softirqs[number] : "";
		name.size = strlen(name.bytes);
	} else if (event->probe->field_count) {
		activity.irq = (int32_t)number;
		name = record_blob(event->record, 1);
	} else {
		name.bytes = event->probe->event;
		name.size = strlen(name.bytes) - strlen("_entry");
	}
	snprintf(activity.name, sizeof(activity.name), "%.*s", (int)name.size, name.bytes ?: "");
	err = intern(evidence, &activity, sizeof(activity), &kept);
	fact->activity = !err && kept ? (const struct activity *)kept->frames :
					nameless(fact->state);
	return err;
}

static int read_stack(struct evidence *evidence, const struct tapline_event *event,
		      struct evidence_fact *fact)
{
	struct blob frames = record_blob(event->record, event->probe->field_count - 1);

	return frames.fault ? 0 : intern(evidence, frames.bytes, frames.size, &fact->stack);
}

static const struct activity *waker_in(uint64_t context)
{
	if (context == TAPLINE_CONTEXT_TASK)
		return NULL;
	return nameless(context == TAPLINE_CONTEXT_SOFTIRQ ? STATE_SOFTIRQ :
			context == TAPLINE_CONTEXT_IRQ	   ? STATE_IRQ :
							     STATE_NMI);
}

int evidence_read(struct evidence *evidence, const struct tapline_event *event,
		  struct evidence_fact *fact)
{
	const struct known_probe *known = find_probe(evidence, event);
	const struct form *form = known ? known->form : NULL;
	uint64_t numbers[MOST_NUMBERS] = { 0 };

	*fact = (struct evidence_fact){ .kind = FACT_NONE };
	if (!form)
		return known ? 0 : -ENOMEM;
	for (size_t i = 0; form->fields[i] == 'n'; i++)
		if (tapline_event_integer(event, i, &numbers[i]))
			return 0;
	*fact = (struct evidence_fact){ form->kind, numbers[0], .state = form->state };
	switch (form->kind) {
	case FACT_SWITCH:
		fact->is_runnable = numbers[0] || !numbers[1];
		fact->is_dead = numbers[1] & TASK_DEAD;
		fact->priority = (int)numbers[2];
		fact->tid = numbers[3];
		fact->next_priority = (int)numbers[4];
		break;
	case FACT_WAKING:
	case FACT_NEW_TASK:
		fact->activity = waker_in(numbers[1]);
		break;
	case FACT_MIGRATION:
		fact->cpu = numbers[1] < CPUS_MAX ? (int)numbers[1] : NO_CPU;
		break;
	case FACT_NMI:
	case FACT_ENTRY:
		fact->duration = numbers[1];
		return read_activity(evidence, event, numbers[0], fact);
	case FACT_BLOCKING_STACK:
	case FACT_WAKING_STACK:
		return read_stack(evidence, event, fact);
	case FACT_EXIT:
	case FACT_NONE:
		break;
	}
	return 0;
}
