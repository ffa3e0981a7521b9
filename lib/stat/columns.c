// SPDX-License-Identifier: LGPL-2.1-or-later
/* From terms and the fields that they compiled to, to columns that every probe agrees on. */
#include "lang/span.h"
#include "stat/stat.h"
#include "util/cleanup.h"
#include "util/text.h"

/* For text and arrays whose type sets no limit. */
#define UNBOUNDED_ROOM 256

static const uint8_t kernel_roles[ROLE_COUNT] = {
	[ROLE_KEY] = TAPLINE_COLUMN_KEY,      [ROLE_SUM] = TAPLINE_COLUMN_MEASURE,
	[ROLE_MIN] = TAPLINE_COLUMN_MEASURE,  [ROLE_MAX] = TAPLINE_COLUMN_MEASURE,
	[ROLE_LAST] = TAPLINE_COLUMN_LAST,    [ROLE_HIST] = TAPLINE_COLUMN_HISTOGRAM,
	[ROLE_MEAN] = TAPLINE_COLUMN_MEASURE, [ROLE_MATCH] = TAPLINE_COLUMN_MATCH,
};

/* The column that is being made. */
struct draft {
	struct column *column;
	struct tapline_column *form;
	struct supply *supplies;
	const struct tapline_probe *model; /* the first probe that supplies it */
	struct tapline_error **error;
};

int refuse_many_columns(struct tapline_error **error)
{
	return error_usage(error, -E2BIG, "there can be at most %d keys, statistics and matches",
			   TAPLINE_STAT_MAX_COLUMNS);
}

/* The index of that field, or -1. */
static int supply_find(const struct supply *supply, const struct tapline_probe *probe)
{
	unsigned int part = 0;

	if (supply->is_stack)
		return supply->part ? -1 :
				      (int)(supply->is_user ? probe->field_count - 1 :
							      probe_first_stack(probe));
	for (size_t i = 0; i < probe->field_count; i++) {
		const struct field *field = &probe->fields[i];

		if (field->option == supply->option && field->format != FIELD_STACK &&
		    part++ == supply->part)
			return (int)i;
	}
	return -1;
}

static int draft_begin(struct tapline_stat *stat, enum role role, struct draft *draft,
		       struct tapline_error **error)
{
	struct schema *schema = &stat->schema;
	size_t index = schema->spec.column_count;

	if (index == TAPLINE_STAT_MAX_COLUMNS) {
		refuse_many_columns(error);
		return -E2BIG;
	}
	schema->spec.column_count++;
	schema->count += role != ROLE_MATCH;
	schema->key_count += role == ROLE_KEY;
	*draft = (struct draft){ &schema->columns[index], &schema->spec.columns[index],
				 stat->supplies[index], NULL, error };
	draft->column->role = role;
	draft->column->field = (struct field){ .format = FIELD_UNSIGNED, .size = 8 };
	*draft->form = (struct tapline_column){ .role = kernel_roles[role], .size = 8 };
	return 0;
}

static uint32_t size_of(const struct tapline_value *value)
{
	uint32_t room = value->length ? (value->length + 7U) & ~7U : UNBOUNDED_ROOM;

	if (value->kind == TAPLINE_VALUE_WORD)
		return value->length;
	if (value->flags & TAPLINE_VALUE_WALKS)
		room = value->flags & TAPLINE_VALUE_SOCKADDR ? sizeof(union tapline_sockaddr) :
							       TAPLINE_STAT_MAX_ROOM;
	if (value->kind == TAPLINE_VALUE_STACK)
		room = value->length * sizeof(uint64_t);
	return room < TAPLINE_STAT_MAX_ROOM ? room : TAPLINE_STAT_MAX_ROOM;
}

static uint8_t kind_of(const struct tapline_value *value)
{
	return value->kind == TAPLINE_VALUE_SYMBOL ? TAPLINE_VALUE_STRING : value->kind;
}

/* A system call has its duration in its record. */
static bool is_call_duration(const struct tapline_plan *plan, const struct tapline_value *value)
{
	const struct tapline_op *ops = tapline_plan_ops(plan) + value->first_op;

	return plan->flags & TAPLINE_PLAN_WHOLE_CALL && value->op_count == 2 &&
	       ops[0].code == TAPLINE_OP_EVENT &&
	       ops[1].operand == offsetof(struct tapline_call_record, duration);
}

static enum unit unit_of(const struct tapline_probe *probe, int index)
{
	const struct tapline_value *value = &tapline_plan_fields(probe->plan)[index];

	if (probe->fields[index].format != FIELD_UNSIGNED || value->length != sizeof(uint64_t))
		return UNIT_NONE;
	if (value->op_count != 1)
		return is_call_duration(probe->plan, value) ? UNIT_DURATION : UNIT_NONE;
	switch (tapline_plan_ops(probe->plan)[value->first_op].code) {
	case TAPLINE_OP_DURATION:
		return UNIT_DURATION;
	case TAPLINE_OP_TIME:
		return UNIT_TIME;
	default:
		return UNIT_NONE;
	}
}

static bool types_agree(const struct field *a, const struct field *b)
{
	return a->format == b->format && a->size == b->size && a->is_signed == b->is_signed &&
	       a->is_array == b->is_array && a->extent == b->extent &&
	       ((a->format != FIELD_ENUM && a->format != FIELD_STRUCT) ||
		!strcmp(a->type_name, b->type_name));
}

static int adopt_field(struct draft *draft, const struct tapline_probe *probe, int index)
{
	const struct tapline_value *value = &tapline_plan_fields(probe->plan)[index];
	const struct field *field = &probe->fields[index];
	const char *option = role_name(draft->column->role);

	draft->model = probe;
	draft->column->field = *field;
	draft->column->user_stacks = field->is_user ? probe->user_stacks : NULL;
	draft->column->unit = unit_of(probe, index);
	draft->form->kind = kind_of(value);
	draft->form->size = size_of(value);
	draft->form->flags = value->flags & TAPLINE_VALUE_SIGNED ? TAPLINE_COLUMN_SIGNED : 0;
	if (value->kind == TAPLINE_VALUE_STRINGS)
		return error_usage(draft->error, -EINVAL,
				   "--%s cannot take \"%s\", an array of strings; name one of them",
				   option, field->label);
	if (field->format == FIELD_STRUCT && draft->column->role == ROLE_MATCH)
		return error_usage(
			draft->error, -EINVAL,
			"--match cannot take \"%s\", since a struct's padding may differ; name its members",
			field->label);
	if (field->extent > TAPLINE_STAT_MAX_ROOM)
		return error_usage(
			draft->error, -EINVAL,
			"--%s keeps at most %d bytes of a value, and \"%s\" has %u; name its members",
			option, TAPLINE_STAT_MAX_ROOM, field->label, field->extent);
	if (role_is_measure(draft->column->role) &&
	    (value->kind != TAPLINE_VALUE_WORD || field->format == FIELD_IP4))
		return error_usage(
			draft->error, -EINVAL,
			"--%s needs an integer, but \"%s\" is %s; --by and --last take that",
			option, field->label, field->type_name);
	return 0;
}

static int admit_field(struct draft *draft, const struct tapline_probe *probe, int index)
{
	const struct tapline_value *value = &tapline_plan_fields(probe->plan)[index];
	const struct field *ours = &draft->column->field, *theirs = &probe->fields[index];

	if (kind_of(value) != draft->form->kind ||
	    (draft->column->role != ROLE_MATCH && !types_agree(ours, theirs))) {
		error_usage(draft->error, -EINVAL,
			    "--%s: \"%s\" is %s in %s, but \"%s\" is %s in %s",
			    role_name(draft->column->role), ours->label, ours->type_name,
			    draft->model->event, theirs->label, theirs->type_name, probe->event);
		error_add_line(draft->error, "Give them one type, as with :s64 or :string.");
		return -EINVAL;
	}
	if (size_of(value) > draft->form->size)
		draft->form->size = size_of(value);
	if (unit_of(probe, index) != draft->column->unit)
		draft->column->unit = UNIT_NONE;
	if (!meanings_equal(ours->meaning, theirs->meaning))
		draft->column->field.meaning = NULL;
	return 0;
}

static size_t count_parts(struct supply supply, const struct tapline_probe *probe)
{
	for (supply.part = 0; supply_find(&supply, probe) >= 0;)
		supply.part++;
	return supply.part;
}

static int draw_on_side(struct draft *draft, const struct tapline_probes *probes,
			const struct supply *supply, size_t parts)
{
	int err = 0;

	for (size_t i = 0; !err && i < probes->count; i++) {
		const struct tapline_probe *probe = probes->items[i];
		int index = supply_find(supply, probe);

		if (count_parts(*supply, probe) != parts)
			return error_usage(draft->error, -EINVAL,
					   "--%s stands for %zu values in %s, but %zu elsewhere",
					   role_name(draft->column->role),
					   count_parts(*supply, probe), probe->event, parts);
		err = draft->model ? admit_field(draft, probe, index) :
				     adopt_field(draft, probe, index);
	}
	return err;
}

/* Takes @label over, which is NULL for lack of memory. */
static int set_label(const struct schema *schema, const struct draft *draft, char *label)
{
	struct column *column = draft->column;

	column->label = label;
	if (!column->label)
		return error_no_memory(draft->error);
	for (const struct column *other = schema->columns; other < column; other++)
		if (other->role == column->role && other->role != ROLE_MATCH &&
		    !strcmp(other->label, column->label))
			return error_usage(draft->error, -EINVAL,
					   "--%s has \"%s\" twice; drop one, or name it with NAME=",
					   role_name(column->role), column->label);
	return 0;
}

static struct supply supply_of(const struct term *term, enum side side, size_t part)
{
	return (struct supply){
		.is_used = term_is_read_at(term, side),
		.is_stack = term->kind == TERM_STACK || term->kind == TERM_USER_STACK,
		.is_user = term->kind == TERM_USER_STACK,
		.option = term->option[side],
		.part = part,
	};
}

static int add_part(struct tapline_stat *stat, const struct term *term, size_t part, size_t parts,
		    struct tapline_error **error)
{
	struct text_span suffix = term->fetch->name.length ? (struct text_span){ 0 } :
							     term->fetch->side_span;
	struct draft draft;
	const char *label;
	int err = draft_begin(stat, term->role, &draft, error);

	for (enum side side = 0; !err && side < SIDE_COUNT; side++) {
		draft.supplies[side] = supply_of(term, side, part);
		if (draft.supplies[side].is_used)
			err = draw_on_side(&draft, stat->sides[side], &draft.supplies[side], parts);
	}
	if (err)
		return err;
	if (term->side == SIDE_START)
		draft.form->source = TAPLINE_FROM_START;
	else if (term->role == ROLE_LAST && draft.column->unit == UNIT_TIME)
		draft.form->flags |= TAPLINE_COLUMN_STAMP;
	label = draft.column->field.format == FIELD_STACK ? stack_key(draft.column->field.is_user) :
							    draft.column->field.label;
	return set_label(&stat->schema, &draft,
			 text_format("%s%.*s", label, SPAN_TEXT(term->list->origin.text, suffix)));
}

/* $arg* and a struct that is passed by value are several fields, and so several columns. */
static int add_fields(struct tapline_stat *stat, const struct term *term,
		      struct tapline_error **error)
{
	enum side side = term->side == SIDE_START ? SIDE_START : SIDE_END;
	size_t parts = count_parts(supply_of(term, side, 0), stat->sides[side]->items[0]);
	int err = 0;

	if (!parts)
		return error_usage(error, -EINVAL, "--%s %.*s stands for no value in %s",
				   role_name(term->role),
				   SPAN_TEXT(term->list->origin.text, term->fetch->span),
				   stat->sides[side]->items[0]->event);
	for (size_t part = 0; !err && part < parts; part++)
		err = add_part(stat, term, part, parts, error);
	return err;
}

static int add_span_duration(struct tapline_stat *stat, const struct term *term,
			     struct tapline_error **error)
{
	const struct fetch *fetch = term->fetch;
	struct draft draft;
	int err = draft_begin(stat, term->role, &draft, error);

	if (err)
		return err;
	draft.form->source = TAPLINE_FROM_DURATION;
	draft.column->unit = UNIT_DURATION;
	return set_label(&stat->schema, &draft,
			 span_copy(term->list->origin.text,
				   fetch->name.length ? fetch->name : fetch->span));
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct enumerator *)left)->name,
		      ((const struct enumerator *)right)->name);
}

static uint32_t tag_of(const struct tapline_stat *stat, const struct tapline_probe *probe)
{
	const struct enumerator wanted = { .name = probe->name }, *found = NULL;

	if (stat->event_count)
		found = bsearch(&wanted, stat->events, stat->event_count, sizeof(wanted),
				compare_names);
	return found ? found->value : 0;
}

struct tapline_stat_config stat_config_of(const struct tapline_stat *stat, enum side side,
					  const struct tapline_probe *probe)
{
	struct tapline_stat_config config = {
		.spec = stat->schema.spec,
		.starts_spans = side == SIDE_START,
		.tag = tag_of(stat, probe),
	};

	for (size_t i = 0; i < config.spec.column_count; i++)
		if (stat->supplies[i][side].is_used)
			config.fields[i] = supply_find(&stat->supplies[i][side], probe);
	return config;
}

static int list_events(struct tapline_stat *stat, const struct tapline_probes *probes)
{
	/* Their names, and after those their titles. */
	struct enumerator *events = calloc(2 * probes->count, sizeof(*events));
	size_t count = 0;

	if (!events)
		return -ENOMEM;
	for (size_t i = 0; i < probes->count; i++)
		events[i].name = probes->items[i]->name;
	qsort(events, probes->count, sizeof(*events), compare_names);
	for (size_t i = 0; i < probes->count; i++) {
		if (count && !compare_names(&events[count - 1], &events[i]))
			continue;
		events[count] = (struct enumerator){ events[i].name, (int64_t)count };
		count++;
	}
	stat->events = events;
	stat->event_count = count;
	for (size_t i = 0; i < probes->count; i++) {
		const struct tapline_probe *probe = probes->items[i];
		uint32_t tag = tag_of(stat, probe);

		events[count + tag] = (struct enumerator){ probe->title ?: probe->name, tag };
	}
	return 0;
}

/* Hits of different events are told apart by a first key, an enum of their names. */
static int name_events(struct tapline_stat *stat, struct tapline_error **error)
{
	const struct tapline_probes *starts = stat->sides[SIDE_START];
	struct draft draft;
	int err;

	if (!starts && list_events(stat, stat->sides[SIDE_END]))
		return error_no_memory(error);
	if (stat->event_count < 2) {
		stat->schema.event = (starts ? starts : stat->sides[SIDE_END])->items[0]->name;
		return 0;
	}
	err = draft_begin(stat, ROLE_KEY, &draft, error);
	if (err)
		return err;
	draft.form->source = TAPLINE_FROM_TAG;
	draft.column->field.format = FIELD_ENUM;
	draft.column->field.enumerators = stat->events;
	draft.column->field.enumerator_count = stat->event_count;
	draft.column->titles = stat->events + stat->event_count;
	return set_label(&stat->schema, &draft, strdup("event"));
}

int columns_build(struct tapline_stat *stat, const struct terms *terms,
		  struct tapline_error **error)
{
	int err = name_events(stat, error);

	for (size_t i = 0; !err && i < terms->count; i++) {
		const struct term *term = &terms->items[i];

		err = term->kind == TERM_SPAN_DURATION ? add_span_duration(stat, term, error) :
							 add_fields(stat, term, error);
	}
	return err;
}
