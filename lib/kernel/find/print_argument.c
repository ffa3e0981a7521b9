// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * libtraceevent is no C compiler. It takes a name that it does not know for 0, gets some precedence
 * wrong, and gives up on a whole format for one odd argument. So it is given one argument at a
 * time, rewritten into a form that it parses correctly.
 */
#include "kernel/find/print_argument.h"

#include <ctype.h>
#include <inttypes.h>

#include "kernel/find/object.h"
#include "util/cleanup.h"
#include "util/text.h"

#define NESTING_MAX 64
#define WORD_MAX 128

/* Every field is called "value" there, so that one header serves. */
#define HEADER                                                                   \
	"name: event\nID: 1\nformat:\n"                                          \
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n" \
	"\tfield:unsigned long value;\toffset:8;\tsize:8;\tsigned:0;\n\n"        \
	"print fmt: \"%s\", "

/* What has been seen inside one pair of brackets. */
struct nesting {
	char last_operator[3]; /* since the last comma, ? or : */
	unsigned int open_elses;
};

struct rewriter {
	struct tapline_target *target;
	const struct event *event;
	const struct event_field *field;
	struct print_argument *argument;
	const char *at;
	const char *end;
	FILE *out;
	bool wants_operand;
	bool follows_cast;
	bool has_complement; /* a ~ or a - has come before an operand of this table entry */
	unsigned int depth;
	struct nesting levels[NESTING_MAX];
};

const char *skip_literal(const char *text)
{
	char quote = *text++;

	for (; *text && *text != quote; text++)
		text += *text == '\\' && text[1];
	return *text ? text + 1 : text;
}

static char peek(struct rewriter *r)
{
	while (r->at < r->end && isspace((unsigned char)*r->at))
		r->at++;
	return r->at < r->end ? *r->at : '\0';
}

static bool take(struct rewriter *r, const char *token)
{
	size_t length = strlen(token);

	if (!peek(r) || length > (size_t)(r->end - r->at) || strncmp(r->at, token, length) != 0)
		return false;
	r->at += length;
	return true;
}

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

static bool take_word(struct rewriter *r, char word[WORD_MAX])
{
	size_t length = 0;

	for (peek(r); r->at < r->end && is_word_character(*r->at); r->at++) {
		if (length == WORD_MAX - 1)
			return false;
		word[length++] = *r->at;
	}
	word[length] = '\0';
	return length;
}

/* libtraceevent reads numbers with strtoll(), which stops at INT64_MAX. */
static int put_number(struct rewriter *r, uint64_t number)
{
	if (number > INT64_MAX)
		fprintf(r->out, "(s64)(~%" PRIu64 ")", ~number);
	else
		fprintf(r->out, "%" PRIu64, number);
	return 0;
}

static int rewrite_number(struct rewriter *r, const char *word)
{
	char *suffix;
	uint64_t number = strtoull(word, &suffix, 0);

	return suffix[strspn(suffix, "uUlL")] ? -EINVAL : put_number(r, number);
}

/* A string becomes its index, since libtraceevent's tree does not tell "1" from 1. */
static int rewrite_string(struct rewriter *r)
{
	struct print_argument *argument = r->argument;
	char string[WORD_MAX];
	size_t length = 0;

	while (peek(r) == '"') {
		const char *close = skip_literal(r->at) - 1;

		if (close == r->at || close >= r->end)
			return -EINVAL;
		for (r->at++; r->at < close; r->at++) {
			if (length == WORD_MAX - 1 || (*r->at == '\\' && !strchr("\\\"", *++r->at)))
				return -EINVAL;
			string[length++] = *r->at;
		}
		r->at = close + 1;
	}
	fprintf(r->out, "\"#%zu\"", argument->string_count);
	return strings_adopt(&argument->strings, &argument->string_count, strndup(string, length));
}

static int rewrite_field(struct rewriter *r)
{
	char name[WORD_MAX];

	if (!take_word(r, name) || strcmp(name, r->field->name) != 0)
		return -EINVAL;
	fputs("REC->value", r->out);
	return 0;
}

static int open_bracket(struct rewriter *r, const char *text)
{
	if (++r->depth == NESTING_MAX)
		return -EINVAL;
	r->levels[r->depth] = (struct nesting){ 0 };
	r->wants_operand = true;
	fputs(text, r->out);
	return 0;
}

/* A format has the name, and not the number, of an enum that lacks TRACE_DEFINE_ENUM(). */
static int rewrite_enumerator(struct rewriter *r, const char *name)
{
	const char *module = r->event->place.module;
	struct object *owner = module[0] ? target_loaded_module(r->target, module) : NULL;
	int64_t value;
	int err;

	/* The kernel may use a name of the module's for something else. */
	if (module[0] && (!owner || object_lacks_types(r->target, owner)))
		return -EINVAL;
	err = target_find_enumerator(r->target, module, name, &value);
	if (err)
		return err == -ENOMEM ? err : -EINVAL;
	return put_number(r, value);
}

static int rewrite_word(struct rewriter *r)
{
	char word[WORD_MAX];

	if (!take_word(r, word))
		return -EINVAL;
	if (isdigit((unsigned char)word[0]))
		return rewrite_number(r, word);
	if (!strcmp(word, "REC"))
		return take(r, "->") ? rewrite_field(r) : -EINVAL;
	if (!take(r, "("))
		return rewrite_enumerator(r, word);
	if (!strcmp(word, "__print_flags") || !strcmp(word, "__print_flags_u64"))
		return open_bracket(r, "__print_flags(");
	if (!strcmp(word, "__print_symbolic") || !strcmp(word, "__print_symbolic_u64"))
		return open_bracket(r, "__print_symbolic(");
	return -EINVAL;
}

/* After a '(': takes the rest of a cast to an integer or a pointer, if that is what follows. */
static bool rewrite_cast(struct rewriter *r)
{
	const char *close = r->at;
	char name[WORD_MAX];
	unsigned int size;
	bool is_signed;

	if (isdigit((unsigned char)peek(r)))
		return false;
	while (is_word_character(*close) || *close == ' ')
		close++;
	close += strspn(close, " *");
	if (close >= r->end || *close != ')' || close - r->at >= WORD_MAX)
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)(close - r->at), r->at);
	if (!event_integer_type(r->target, r->event, name, &size, &is_signed))
		return false;
	fprintf(r->out, "(%c%u)", is_signed ? 's' : 'u', 8 * size);
	r->at = close + 1;
	r->wants_operand = r->follows_cast = true;
	return true;
}

static int rewrite_operand(struct rewriter *r)
{
	bool follows_cast = r->follows_cast;
	char next = peek(r);

	r->follows_cast = false;
	if (strchr("-~!", next)) {
		r->has_complement |= next != '!';
		putc(*r->at++, r->out);
		/* libtraceevent would take (u8)-1 for a subtraction. */
		return follows_cast ? -EINVAL : 0;
	}
	r->wants_operand = false;
	if (next == '"')
		return rewrite_string(r);
	if (take(r, "{")) {
		r->has_complement = false;
		return open_bracket(r, "{");
	}
	/* It makes a & (b | c) into (a & b) | c, unless a cast hides the inner operator. */
	if (take(r, "("))
		return rewrite_cast(r) ? 0 : open_bracket(r, "(s64)(");
	return rewrite_word(r);
}

static void end_expression(struct rewriter *r)
{
	struct nesting *level = &r->levels[r->depth];

	for (; level->open_elses; level->open_elses--)
		putc(')', r->out);
	*level = (struct nesting){ 0 };
}

/* Only a run of one operator whose order does not matter may go without parentheses. */
static int rewrite_binary(struct rewriter *r)
{
	static const char *const operators[] = { "<<", ">>", "==", "!=", "|", "&", "+", "-" };
	char *last = r->levels[r->depth].last_operator;

	for (size_t i = 0; i < ARRAY_SIZE(operators); i++) {
		if (!take(r, operators[i]))
			continue;
		if (last[0] && (strcmp(last, operators[i]) != 0 || !strchr("|&+", last[0])))
			return -EINVAL;
		/* It counts in 64 bits, so ~0U >> 1 would come out wrong. */
		if (r->has_complement && operators[i][0] == '>')
			return -EINVAL;
		memcpy(last, operators[i], strlen(operators[i]) + 1);
		fprintf(r->out, " %s ", last);
		return 0;
	}
	return -EINVAL;
}

static int rewrite_operator(struct rewriter *r)
{
	struct nesting *level = &r->levels[r->depth];
	char next = peek(r);

	r->wants_operand = next != ')' && next != '}';
	if (!strchr(")},?:", next))
		return rewrite_binary(r);
	if (!r->depth && strchr(")},", next))
		return -EINVAL;
	if (next == '?' || next == ':')
		level->last_operator[0] = '\0';
	else
		end_expression(r);
	putc(*r->at++, r->out);
	r->depth -= !r->wants_operand;
	/* It makes a ? b : c ? d : e into (a ? b : c) ? d : e. */
	if (next == ':') {
		fputs("(s64)(", r->out);
		level->open_elses++;
	}
	return 0;
}

static int rewrite(struct rewriter *r)
{
	int err = 0;

	fputs(HEADER, r->out);
	while (!err && peek(r))
		err = r->wants_operand ? rewrite_operand(r) : rewrite_operator(r);
	if (err || r->depth || r->wants_operand)
		return err ?: -EINVAL;
	end_expression(r);
	putc('\n', r->out);
	return 0;
}

int print_argument_parse(struct tapline_target *target, const struct event *event,
			 const struct event_field *field, const char *text, const char *end,
			 struct print_argument *argument)
{
	struct text rewritten;
	struct rewriter rewriter = { .target = target,
				     .event = event,
				     .field = field,
				     .argument = argument,
				     .at = text,
				     .end = end,
				     .out = text_open(&rewritten),
				     .wants_operand = true };
	int err = rewriter.out ? rewrite(&rewriter) : -ENOMEM;
	AUTO_FREE char *format = text_close(&rewritten);
	struct tep_event *parsed;

	if (err)
		return err;
	argument->parser = tep_alloc();
	if (!format || !argument->parser)
		return -ENOMEM;
	if (tep_parse_format(argument->parser, &parsed, format, strlen(format), "tapline") ||
	    parsed->flags & TEP_EVENT_FL_FAILED || !parsed->print_fmt.args ||
	    parsed->print_fmt.args->next)
		return -EINVAL;
	argument->tree = parsed->print_fmt.args;
	return 0;
}

void print_argument_release(struct print_argument *argument)
{
	tep_free(argument->parser);
	strings_free(argument->strings, argument->string_count);
}

const char *print_argument_string(const struct print_argument *argument, const char *atom)
{
	size_t index = atom && atom[0] == '#' ? strtoul(atom + 1, NULL, 10) : SIZE_MAX;

	return index < argument->string_count ? argument->strings[index] : NULL;
}
