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

/* How much longer a value grows when the kernel writes these types out as offsets. */
#define DENTRY_GROWTH (strlen("+0x0(+0x28()):string") - strlen(":%pd"))
#define FILE_GROWTH (DENTRY_GROWTH + strlen("+0x98()"))

static int check_name(struct validator *v, struct text_span name)
{
	static const char *const reserved[] = {
		"common_type", "common_flags", "common_preempt_count", "common_pid",
		"common_tgid", "__probe_ip",   "__probe_ret_ip",       "__probe_func",
	};
	struct parser parser = validator_parser(v, name);

	if (!name.length)
		return REFUSE(&v->report, EXPECTED_FIELD_NAME, name);
	if (name.length > LONGEST_NAME)
		return REFUSE(&v->report, FIELD_NAME_TOO_LONG, name, LONGEST_NAME);
	if (is_digit(v->text[name.start]) || scan_name(&parser.in, "").length != name.length)
		return REFUSE(&v->report, BAD_FIELD_NAME, name);
	for (size_t i = 0; i < ARRAY_SIZE(reserved); i++)
		if (span_is(v->text, name, reserved[i]))
			return validator_refuse(v, -EINVAL, name.start,
						"the kernel keeps the name %s for itself",
						reserved[i]);
	return 0;
}

static int check_length(struct validator *v, struct text_span body, struct text_span type)
{
	size_t growth = span_is(v->text, type, "%pd") ? DENTRY_GROWTH :
			span_is(v->text, type, "%pD") ? FILE_GROWTH :
							0;

	if (body.length + growth <= v->dialect->longest_field)
		return 0;
	return validator_refuse(
		v, -E2BIG, body.start,
		"in Linux %s, such a value and its type have at most %zu characters",
		v->dialect->name, v->dialect->longest_field - growth);
}

static int parse_type(struct validator *v, struct text_span span, struct fetch_type *type)
{
	struct parser parser = validator_parser(v, span);
	struct text_span rest;
	int err = parse_fetch_type(&parser, type);

	if (err)
		return err;
	rest = scan_peek_word(&parser.in);
	if (rest.length && type->count)
		return REFUSE(&v->report, TRAILING_TEXT, rest, SPAN_TEXT(v->text, rest));
	if (rest.length)
		return REFUSE(&v->report, UNKNOWN_TYPE, span, SPAN_TEXT(v->text, span));
	if (type->count > LONGEST_ARRAY)
		return REFUSE(&v->report, ARRAY_TOO_LONG, type->count_span, LONGEST_ARRAY);
	return 0;
}

/* The kernel blames the start of a value, where the parser blames the part that is wrong. */
static int blame_syntax(struct validator *v, struct text_span value)
{
	const char *text = v->text;
	enum diagnostic why = v->report.diagnostic;
	uint32_t at = v->report.span.start;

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
	return validator_blame(v, -EINVAL, at);
}

/* The kernel takes the text for more of the name or the number before it. */
static int refuse_trailing_text(struct validator *v, const struct expr *expr, struct text_span rest)
{
	bool ends_in_name = expr->kind == EXPR_NAME || expr->kind == EXPR_ARROW ||
			    expr->kind == EXPR_DOT;

	if (v->text[rest.start] == '-' && (ends_in_name || span_is(v->text, expr->span, "$retval")))
		return REFUSE(&v->report, BAD_HYPHEN, rest);
	REFUSE(&v->report, TRAILING_TEXT, rest, SPAN_TEXT(v->text, rest));
	if (ends_in_name)
		return validator_blame(v, -ENOENT, expr->name.start);
	return validator_blame(v, -EINVAL, expr->span.start + (expr->kind == EXPR_NUMBER));
}

static int read_value(struct validator *v, struct text_span value, struct expr **expr,
		      struct kernel_fetch *fetched)
{
	struct parser parser = validator_parser(v, value);
	int err = parse_expr(&parser, expr);

	if (err)
		return err == -EINVAL ? blame_syntax(v, value) : err;
	if (!scan_at_break(&parser.in))
		return refuse_trailing_text(v, *expr, scan_peek_word(&parser.in));
	return validate_expr(v, *expr, fetched);
}

static int spend_name(struct validator *v, const struct argument *argument, size_t extra,
		      uint32_t column)
{
	v->names_size += strlen(argument->name) + extra + 1;
	if (v->names_size <= NAMES_ROOM)
		return 0;
	return validator_refuse(v, -E2BIG, column,
				"the arguments' names take more than the kernel's %d bytes",
				NAMES_ROOM);
}

/* Where it knows the names, the kernel puts one in the place of a word that starts with $argN. */
static bool stands_for_name(const struct validator *v, struct text_span word)
{
	return !strncmp(v->text + word.start, "$arg", strlen("$arg")) &&
	       is_digit(v->text[word.start + strlen("$arg")]) && v->site && !v->site->offset &&
	       v->site->prototype && v->site->prototype->argument_count;
}

static int read_nth_argument(struct validator *v, struct text_span word, struct text_span value,
			     struct expr **expr, struct kernel_fetch *fetched)
{
	struct parser parser = validator_parser(v, value);
	const struct prototype *prototype = v->site->prototype;
	char *end;
	unsigned long number = strtoul(v->text + value.start + strlen("$arg"), &end, 10);

	if (end != v->text + span_end(value))
		return validator_refuse(v, -ENOENT, word.start, "only a :TYPE can follow $argN");
	if (!number)
		return REFUSE(&v->report, BAD_ARGUMENT_NUMBER, word, LAST_ARGUMENT);
	if (number > prototype->argument_count)
		return validator_refuse(v, -ENOENT, word.start, "%s has no $arg%lu", v->site->name,
					number);
	*fetched = (struct kernel_fetch){ .column = word.start };
	read_argument(v, &prototype->arguments[number - 1], fetched);
	return spend_name(v, &prototype->arguments[number - 1], word.length - value.length, word.start) ?:
		       parse_expr(&parser, expr);
}

static int spend_room(struct validator *v, const struct kernel_fetch *fetched,
		      const struct fetch_type *type)
{
	enum type_kind kind = type_kind(fetched->type);
	unsigned int size = type->kind == FETCH_SYMSTR ? TEXT_SIZE : type->size ?: TEXT_SIZE;

	if (type->kind == FETCH_NATURAL && fetched->kind != FROM_TEXT)
		size = fetched->is_typed && (kind == TYPE_INTEGER || kind == TYPE_ENUM) ?
			       type_size(fetched->type) :
			       sizeof(uint64_t);
	v->field_count++;
	v->record_size += size * (type->count ?: 1);
	if (v->record_size <= RECORD_ROOM)
		return 0;
	return validator_refuse(v, -E2BIG, fetched->column,
				"the fields take more than the kernel's %d bytes", RECORD_ROOM);
}

static int validate_all_arguments(struct validator *v, struct text_span word)
{
	const struct prototype *prototype = v->site ? v->site->prototype : NULL;
	int err = 0;

	if (v->has_all_arguments)
		return validator_refuse(v, -EINVAL, word.start, "$arg* can come only once");
	v->has_all_arguments = true;
	if (prototype && !prototype->argument_count)
		return validator_refuse(v, -EOPNOTSUPP, word.start, "%s has no arguments",
					v->site->name);
	for (size_t i = 0; !err && prototype && i < prototype->argument_count; i++) {
		struct kernel_fetch fetched = { .column = word.start };

		read_argument(v, &prototype->arguments[i], &fetched);
		err = spend_name(v, &prototype->arguments[i], 0, word.start) ?:
			      spend_room(v, &fetched, &(struct fetch_type){ 0 });
	}
	return err;
}

static bool is_in_memory(const struct kernel_fetch *fetched)
{
	return fetched->kind == FROM_MEMORY || fetched->kind == FROM_USER_MEMORY;
}

static int refuse_type(struct validator *v, const struct fetch_type *type)
{
	return validator_refuse(v, -EINVAL, type->span.start,
				"Linux %s cannot read this value as %.*s", v->dialect->name,
				SPAN_TEXT(v->text, type->span));
}

static int check_string(struct validator *v, const struct fetch_type *type,
			struct kernel_fetch *fetched)
{
	enum type_kind kind = type_kind(fetched->type);
	int err = 0;

	if (fetched->is_typed) {
		struct type unit = kind == TYPE_POINTER || kind == TYPE_ARRAY ?
					   type_inner(fetched->type) :
					   (struct type){ 0 };

		if (type_kind(unit) != TYPE_INTEGER || type_size(unit) != 1 ||
		    (type_is_signed(unit) && !type_is_char(unit)))
			return validator_refuse(
				v, -EINVAL, fetched->column,
				"this is not text; to read text there, write +0(VALUE):string");
		if (kind == TYPE_POINTER) {
			fetched->kind = FROM_MEMORY;
			err = take_step(v, fetched, -E2BIG);
		}
	}
	if (!err && !is_in_memory(fetched) && (fetched->kind != FROM_NUMBER || type->count))
		err = refuse_type(v, type);
	if (!err && type->count)
		err = take_step(v, fetched, -EINVAL) ?: take_step(v, fetched, -E2BIG);
	return err;
}

static int check_integer(struct validator *v, const struct fetch_type *type,
			 struct kernel_fetch *fetched)
{
	bool takes_bits = type->kind == FETCH_BITFIELD ||
			  (type->kind == FETCH_NATURAL && fetched->is_bitfield);
	int err = takes_bits ? take_step(v, fetched, -EINVAL) : 0;

	if (err || !type->count)
		return err;
	return fetched->kind == FROM_MEMORY ? take_step(v, fetched, -E2BIG) : refuse_type(v, type);
}

static int check_type(struct validator *v, const struct fetch_type *type,
		      struct kernel_fetch *fetched)
{
	if (fetched->kind == FROM_UNKNOWN)
		return 0;
	if (fetched->kind == FROM_TEXT)
		return type->kind == FETCH_NATURAL || (type->kind == FETCH_STRING && !type->count) ?
			       0 :
			       refuse_type(v, type);
	switch (type->kind) {
	case FETCH_STRING:
	case FETCH_USTRING:
		return check_string(v, type, fetched);
	case FETCH_SYMSTR:
		return fetched->kind == FROM_WORD || fetched->kind == FROM_MEMORY ?
			       take_step(v, fetched, -EINVAL) :
			       refuse_type(v, type);
	case FETCH_DENTRY:
	case FETCH_FILE:
		fetched->steps += type->kind == FETCH_FILE ? 2 : 1;
		return take_step(v, fetched, -EINVAL);
	case FETCH_PATH:
	case FETCH_IP4:
	case FETCH_IP6:
	case FETCH_MAC:
	case FETCH_SOCKADDR:
		return refuse_type(v, type);
	case FETCH_NATURAL:
	case FETCH_UNSIGNED:
	case FETCH_SIGNED:
	case FETCH_HEX:
	case FETCH_BIG_ENDIAN:
	case FETCH_CHAR:
	case FETCH_BITFIELD:
	case FETCH_SYMBOL:
		break;
	}
	return check_integer(v, type, fetched);
}

int validate_field(struct validator *v, struct text_span word)
{
	const char *text = v->text;
	uint32_t equals = span_find(text, word, "=");
	bool has_name = equals < span_end(word);
	struct text_span body = has_name ? span_between(equals + 1, span_end(word)) : word;
	struct text_span value = span_between(body.start, span_find(text, body, ":"));
	bool has_type = value.length < body.length;
	struct text_span type_span = span_between(span_end(value) + has_type, span_end(word));
	struct parser parser = validator_parser(v, word);
	struct fetch *fetch = parser_new_fetch(&parser);
	struct kernel_fetch fetched = { 0 };
	int err;

	if (!fetch)
		return -ENOMEM;
	if (span_is(text, word, "$arg*") || span_is(text, word, "$$args"))
		return validate_all_arguments(v, word) ?: parse_fetch_value(&parser, fetch);
	fetch->span = word;
	fetch->name = span_between(word.start, has_name ? equals : word.start);
	err = has_name ? check_name(v, fetch->name) : 0;
	if (!err)
		err = check_length(v, body, type_span);
	if (!err && has_type)
		err = parse_type(v, type_span, &fetch->type);
	if (!err)
		err = stands_for_name(v, word) ?
			      read_nth_argument(v, word, value, &fetch->expr, &fetched) :
			      read_value(v, value, &fetch->expr, &fetched);
	return err					     ?:
		       check_type(v, &fetch->type, &fetched) ?:
							       spend_room(v, &fetched, &fetch->type);
}
