// SPDX-License-Identifier: LGPL-2.1-or-later
/* One word of [NAME=]VALUE[:TYPE]. The kernel cuts it at its first = and :, whatever the quotes. */
#include "tools/dynevents/validate.h"
#include "util/cleanup.h"

#define LONGEST_NAME 32
#define LONGEST_ARRAY 64
#define LAST_ARGUMENT 2048
#define RECORD_ROOM 3072
#define NAMES_ROOM 128
#define TEXT_SIZE 4 /* in the fixed part of a record */

/* How much longer a value grows when the kernel spells these types out as offsets. */
#define DENTRY_GROWTH (strlen("+0x0(+0x28()):string") - strlen(":%pd"))
#define FILE_GROWTH (DENTRY_GROWTH + strlen("+0x98()"))

static int check_name(struct judge *judge, struct span name)
{
	static const char *const reserved[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid",
		"common_tgid", "__probe_ip",   "__probe_ret_ip",       "__probe_func",
	};
	struct parser parser = judge_parser(judge, name);

	if (!name.length)
		return REFUSE(&judge->report, EXPECTED_FIELD_NAME, name);
	if (name.length > LONGEST_NAME)
		return REFUSE(&judge->report, FIELD_NAME_TOO_LONG, name, LONGEST_NAME);
	if (is_digit(judge->text[name.start]) || scan_name(&parser.in, "").length != name.length)
		return REFUSE(&judge->report, BAD_FIELD_NAME, name);
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (span_is(judge->text, name, reserved[i]))
			return judge_refuse(judge, -EINVAL, name.start,
					    "the kernel keeps the name %s for itself", reserved[i]);
	return 0;
}

static int check_length(struct judge *judge, struct span body, struct span type)
{
	size_t growth = span_is(judge->text, type, "%pd") ? DENTRY_GROWTH :
			span_is(judge->text, type, "%pD") ? FILE_GROWTH :
							    0;

	if (body.length + growth <= judge->dialect->longest_field)
		return 0;
	return judge_refuse(judge, -E2BIG, body.start,
			    "in Linux %s, such a value and its type have at most %zu characters",
			    judge->dialect->name, judge->dialect->longest_field - growth);
}

static int parse_type(struct judge *judge, struct span span, struct fetch_type *type)
{
	struct parser parser = judge_parser(judge, span);
	struct span rest;
	int err = parse_fetch_type(&parser, type);

	if (err)
		return err;
	rest = scan_peek_word(&parser.in);
	if (rest.length && type->count)
		return REFUSE(&judge->report, TRAILING_TEXT, rest, SPAN_TEXT(judge->text, rest));
	if (rest.length)
		return REFUSE(&judge->report, UNKNOWN_TYPE, span, SPAN_TEXT(judge->text, span));
	if (type->count > LONGEST_ARRAY)
		return REFUSE(&judge->report, ARRAY_TOO_LONG, type->count_span, LONGEST_ARRAY);
	return 0;
}

/* The kernel blames the start of a value, where the parser blames the part that is wrong. */
static int blame_syntax(struct judge *judge, struct span value)
{
	const char *text = judge->text;
	enum diagnostic why = judge->report.diagnostic;
	uint32_t at = judge->report.span.start;

	if (why == DIAG_EXPECTED_MEMBER)
		return -ENOENT;
	if (why == DIAG_EXPECTED_NAME || why == DIAG_EXPECTED_NUMBER || why == DIAG_BAD_NUMBER ||
	    why == DIAG_NUMBER_TOO_BIG)
		while (at > value.start && strchr("$%@+-u", text[at - 1]))
			at--;
	/* The kernel pairs the parentheses from the outside in, so it finds the innermost one open. */
	if (why == DIAG_EXPECTED_CLOSE)
		while (at > value.start && text[at - 1] == ')')
			at--;
	return judge_blame(judge, -EINVAL, at);
}

/* The kernel takes the text for more of the name or the number before it. */
static int refuse_trailing_text(struct judge *judge, const struct expr *expr, struct span rest)
{
	bool ends_in_name = expr->kind == EXPR_NAME || expr->kind == EXPR_ARROW ||
			    expr->kind == EXPR_DOT;

	if (judge->text[rest.start] == '-' &&
	    (ends_in_name || span_is(judge->text, expr->span, "$retval")))
		return REFUSE(&judge->report, BAD_HYPHEN, rest);
	REFUSE(&judge->report, TRAILING_TEXT, rest, SPAN_TEXT(judge->text, rest));
	if (ends_in_name)
		return judge_blame(judge, -ENOENT, expr->name.start);
	return judge_blame(judge, -EINVAL, expr->span.start + (expr->kind == EXPR_NUMBER));
}

static int read_value(struct judge *judge, struct span value, struct expr **expr,
		      struct reading *reading)
{
	struct parser parser = judge_parser(judge, value);
	int err = parse_expr(&parser, expr);

	if (err)
		return err == -EINVAL ? blame_syntax(judge, value) : err;
	if (!scan_at_break(&parser.in))
		return refuse_trailing_text(judge, *expr, scan_peek_word(&parser.in));
	return judge_expr(judge, *expr, reading);
}

static int spend_name(struct judge *judge, const struct argument *argument, size_t extra,
		      uint32_t column)
{
	judge->names_size += strlen(argument->name) + extra + 1;
	if (judge->names_size <= NAMES_ROOM)
		return 0;
	return judge_refuse(judge, -E2BIG, column,
			    "the arguments' names take more than the kernel's %d bytes",
			    NAMES_ROOM);
}

/* Where it knows the names, the kernel puts one in the place of a word that starts with $argN. */
static bool stands_for_name(const struct judge *judge, struct span word)
{
	return !strncmp(judge->text + word.start, "$arg", strlen("$arg")) &&
	       is_digit(judge->text[word.start + strlen("$arg")]) && judge->site &&
	       !judge->site->offset && judge->site->prototype &&
	       judge->site->prototype->argument_count;
}

static int read_nth_argument(struct judge *judge, struct span word, struct span value,
			     struct expr **expr, struct reading *reading)
{
	struct parser parser = judge_parser(judge, value);
	const struct prototype *prototype = judge->site->prototype;
	char *end;
	unsigned long number = strtoul(judge->text + value.start + strlen("$arg"), &end, 10);

	if (end != judge->text + span_end(value))
		return judge_refuse(judge, -ENOENT, word.start, "only a :TYPE can follow $argN");
	if (!number)
		return REFUSE(&judge->report, BAD_ARGUMENT_NUMBER, word, LAST_ARGUMENT);
	if (number > prototype->argument_count)
		return judge_refuse(judge, -ENOENT, word.start, "%s has no $arg%lu",
				    judge->site->name, number);
	*reading = (struct reading){ .column = word.start };
	read_argument(judge, &prototype->arguments[number - 1], reading);
	return spend_name(judge, &prototype->arguments[number - 1], word.length - value.length, word.start) ?:
		       parse_expr(&parser, expr);
}

static int spend_room(struct judge *judge, const struct reading *reading,
		      const struct fetch_type *type)
{
	enum type_kind kind = type_kind(reading->type);
	unsigned int size = type->kind == FETCH_SYMSTR ? TEXT_SIZE : type->size ?: TEXT_SIZE;

	if (type->kind == FETCH_NATURAL && reading->kind != READING_TEXT)
		size = reading->is_typed && (kind == TYPE_INTEGER || kind == TYPE_ENUM) ?
			       type_size(reading->type) :
			       sizeof(uint64_t);
	judge->field_count++;
	judge->record_size += size * (type->count ?: 1);
	if (judge->record_size <= RECORD_ROOM)
		return 0;
	return judge_refuse(judge, -E2BIG, reading->column,
			    "the fields take more than the kernel's %d bytes", RECORD_ROOM);
}

static int judge_all_arguments(struct judge *judge, struct span word)
{
	const struct prototype *prototype = judge->site ? judge->site->prototype : NULL;
	int err = 0;

	if (judge->has_all_arguments)
		return judge_refuse(judge, -EINVAL, word.start, "$arg* can come only once");
	judge->has_all_arguments = true;
	if (prototype && !prototype->argument_count)
		return judge_refuse(judge, -EOPNOTSUPP, word.start, "%s has no arguments",
				    judge->site->name);
	for (size_t i = 0; !err && prototype && i < prototype->argument_count; i++) {
		struct reading reading = { .column = word.start };

		read_argument(judge, &prototype->arguments[i], &reading);
		err = spend_name(judge, &prototype->arguments[i], 0, word.start) ?:
			      spend_room(judge, &reading, &(struct fetch_type){ 0 });
	}
	return err;
}

static bool is_in_memory(const struct reading *reading)
{
	return reading->kind == READING_MEMORY || reading->kind == READING_USER_MEMORY;
}

static int refuse_type(struct judge *judge, const struct fetch_type *type)
{
	return judge_refuse(judge, -EINVAL, type->span.start,
			    "Linux %s cannot read this value as %.*s", judge->dialect->name,
			    SPAN_TEXT(judge->text, type->span));
}

static int check_string(struct judge *judge, const struct fetch_type *type, struct reading *reading)
{
	enum type_kind kind = type_kind(reading->type);
	int err = 0;

	if (reading->is_typed) {
		struct type unit = kind == TYPE_POINTER || kind == TYPE_ARRAY ?
					   type_inner(reading->type) :
					   (struct type){ 0 };

		if (type_kind(unit) != TYPE_INTEGER || type_size(unit) != 1 ||
		    (type_is_signed(unit) && !type_is_char(unit)))
			return judge_refuse(
				judge, -EINVAL, reading->column,
				"this is not text; to read text there, write +0(VALUE):string");
		if (kind == TYPE_POINTER) {
			reading->kind = READING_MEMORY;
			err = take_step(judge, reading, -E2BIG);
		}
	}
	if (!err && !is_in_memory(reading) && (reading->kind != READING_NUMBER || type->count))
		err = refuse_type(judge, type);
	if (!err && type->count)
		err = take_step(judge, reading, -EINVAL) ?: take_step(judge, reading, -E2BIG);
	return err;
}

static int check_integer(struct judge *judge, const struct fetch_type *type,
			 struct reading *reading)
{
	bool takes_bits = type->kind == FETCH_BITFIELD ||
			  (type->kind == FETCH_NATURAL && reading->is_bitfield);
	int err = takes_bits ? take_step(judge, reading, -EINVAL) : 0;

	if (err || !type->count)
		return err;
	return reading->kind == READING_MEMORY ? take_step(judge, reading, -E2BIG) :
						 refuse_type(judge, type);
}

static int check_type(struct judge *judge, const struct fetch_type *type, struct reading *reading)
{
	if (reading->kind == READING_UNKNOWN)
		return 0;
	if (reading->kind == READING_TEXT)
		return type->kind == FETCH_NATURAL || (type->kind == FETCH_STRING && !type->count) ?
			       0 :
			       refuse_type(judge, type);
	switch (type->kind) {
	case FETCH_STRING:
	case FETCH_USTRING:
		return check_string(judge, type, reading);
	case FETCH_SYMSTR:
		return reading->kind == READING_WORD || reading->kind == READING_MEMORY ?
			       take_step(judge, reading, -EINVAL) :
			       refuse_type(judge, type);
	case FETCH_DENTRY:
	case FETCH_FILE:
		reading->steps += type->kind == FETCH_FILE ? 2 : 1;
		return take_step(judge, reading, -EINVAL);
	case FETCH_NATURAL:
	case FETCH_UNSIGNED:
	case FETCH_SIGNED:
	case FETCH_HEX:
	case FETCH_CHAR:
	case FETCH_BITFIELD:
	case FETCH_SYMBOL:
		break;
	}
	return check_integer(judge, type, reading);
}

int judge_field(struct judge *judge, struct span word)
{
	const char *text = judge->text;
	uint32_t equals = span_find(text, word, "=");
	bool has_name = equals < span_end(word);
	struct span body = has_name ? span_between(equals + 1, span_end(word)) : word;
	struct span value = span_between(body.start, span_find(text, body, ":"));
	bool has_type = value.length < body.length;
	struct span type_span = span_between(span_end(value) + has_type, span_end(word));
	struct parser parser = judge_parser(judge, word);
	struct fetch *fetch = parser_new_fetch(&parser);
	struct reading reading = { 0 };
	int err;

	if (!fetch)
		return -ENOMEM;
	if (span_is(text, word, "$arg*") || span_is(text, word, "$$args"))
		return judge_all_arguments(judge, word) ?: parse_fetch_value(&parser, fetch);
	fetch->span = word;
	fetch->name = span_between(word.start, has_name ? equals : word.start);
	err = has_name ? check_name(judge, fetch->name) : 0;
	if (!err)
		err = check_length(judge, body, type_span);
	if (!err && has_type)
		err = parse_type(judge, type_span, &fetch->type);
	if (!err)
		err = stands_for_name(judge, word) ?
			      read_nth_argument(judge, word, value, &fetch->expr, &reading) :
			      read_value(judge, value, &fetch->expr, &reading);
	return err						 ?:
		       check_type(judge, &fetch->type, &reading) ?:
		       spend_room(judge, &reading, &fetch->type);
}
