// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/error.h"

#include <stdarg.h>

#include "util/cleanup.h"
#include "util/escape.h"
#include "util/text.h"

/* How many bytes of a long probe are shown on each side of the caret, and above it. */
#define CONTEXT_MAX 160

struct tapline_error {
	char *message;
	bool is_usage;
	const char *diagnostic;
	struct origin origin; /* its text is NULL if the error points nowhere */
	struct text_span span;
	char **lines;
	size_t line_count;
};

void error_create(struct tapline_error **error, bool is_usage, const char *format,
		  va_list arguments)
{
	AUTO_FREE char *message = NULL;

	if (!error)
		return;
	/* Formatted first: an argument may be errno's text, as %m, which calloc() can change. */
	message = text_format_list(format, arguments);
	*error = message ? calloc(1, sizeof(**error)) : NULL;
	if (!*error)
		return;
	(*error)->message = TAKE(message);
	(*error)->is_usage = is_usage;
}

int error_system(struct tapline_error **error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	error_create(error, false, format, arguments);
	va_end(arguments);
	return code;
}

int error_usage(struct tapline_error **error, int code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	error_create(error, true, format, arguments);
	va_end(arguments);
	return code;
}

int error_no_memory(struct tapline_error **error)
{
	if (error)
		*error = NULL;
	return -ENOMEM;
}

void tapline_error_destroy(struct tapline_error *error)
{
	if (!error)
		return;
	strings_free(error->lines, error->line_count);
	free(error->origin.text);
	free(error->origin.file);
	free(error->message);
	free(error);
}

void error_point(struct tapline_error **error, const struct origin *origin, struct text_span span)
{
	struct tapline_error *self = error ? *error : NULL;

	if (!self || self->origin.text || !origin->text)
		return;
	self->origin.text = strdup(origin->text);
	if (!self->origin.text)
		return;
	self->origin.file = origin->file ? strdup(origin->file) : NULL;
	self->origin.line = origin->line;
	self->span = span;
}

void error_move(struct tapline_error **error, struct text_span span)
{
	if (error && *error)
		(*error)->span = span;
}

void error_add_line(struct tapline_error **error, const char *format, ...)
{
	va_list arguments;

	if (!error || !*error)
		return;
	va_start(arguments, format);
	strings_adopt(&(*error)->lines, &(*error)->line_count, text_format_list(format, arguments));
	va_end(arguments);
}

void error_add_cause(struct tapline_error **error, const char *label,
		     const struct tapline_error *cause)
{
	error_add_line(error, "%s: %s", label, tapline_error_message(cause));
	for (size_t i = 0; cause && i < cause->line_count; i++)
		error_add_line(error, "  %s", cause->lines[i]);
}

const char *error_last_line(const struct tapline_error *error)
{
	return error && error->line_count ? error->lines[error->line_count - 1] : NULL;
}

bool error_span(const struct tapline_error *error, struct text_span *span)
{
	if (!error || !error->origin.text)
		return false;
	*span = error->span;
	return true;
}

void error_set_diagnostic(struct tapline_error **error, const char *name)
{
	if (error && *error)
		(*error)->diagnostic = name;
}

const char *tapline_error_diagnostic(const struct tapline_error *error)
{
	return error ? error->diagnostic : NULL;
}

bool tapline_error_span(const struct tapline_error *error, size_t *start, size_t *length)
{
	struct text_span span;

	if (!error_span(error, &span))
		return false;
	*start = span.start;
	*length = span.length;
	return true;
}

const char *tapline_error_message(const struct tapline_error *error)
{
	return error ? error->message : "out of memory";
}

bool tapline_error_is_usage(const struct tapline_error *error)
{
	return error && error->is_usage;
}

static size_t smaller(size_t a, size_t b)
{
	return a < b ? a : b;
}

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

static size_t count_characters(const char *text, size_t size)
{
	size_t count = 0;

	for (size_t i = 0; i < size; i++)
		count += !continues_character(text[i]);
	return count;
}

/* Prints up to CONTEXT_MAX bytes of a probe, and returns how many columns they took. */
static size_t print_piece(const char *text, size_t size, FILE *stream)
{
	char piece[CONTEXT_MAX], shown[ESCAPE_GROWTH * CONTEXT_MAX];

	for (size_t i = 0; i < size; i++)
		piece[i] = (char)(text[i] == '\t' ? ' ' : text[i]);
	size = escape(ESCAPE_PLAIN, piece, size, shown) - shown;
	fwrite(shown, 1, size, stream);
	return count_characters(shown, size);
}

/* How much of @text fits in one piece without splitting a character. */
static size_t piece_size(const char *text, size_t size)
{
	size_t fits = smaller(size, CONTEXT_MAX);

	while (fits && fits < size && continues_character(text[fits]))
		fits--;
	return fits;
}

static void print_caret(const char *text, struct text_span span, FILE *stream)
{
	size_t size = strlen(text);
	size_t start = smaller(span.start, size);
	size_t from = start - smaller(start, CONTEXT_MAX);
	size_t end = start + piece_size(text + start, smaller(span.length, size - start));
	size_t to = end + piece_size(text + end, size - end);
	size_t indent, width;

	while (from && from < start && continues_character(text[from]))
		from++;
	fputs(from ? "  ..." : "  ", stream);
	indent = (from ? 5 : 2) + print_piece(text + from, start - from, stream);
	width = print_piece(text + start, end - start, stream);
	print_piece(text + end, to - end, stream);
	fprintf(stream, "%s\n%*s^", to < size ? "..." : "", (int)indent, "");
	while (width-- > 1)
		putc('^', stream);
	putc('\n', stream);
}

void tapline_error_print(const struct tapline_error *error, const char *program, FILE *stream)
{
	fprintf(stream, "%s: ", program);
	if (error && error->origin.file) {
		size_t before = strnlen(error->origin.text, error->span.start);

		tapline_print_text(error->origin.file, stream);
		fprintf(stream, ":%u:%zu: ", error->origin.line,
			count_characters(error->origin.text, before) + 1);
	}
	tapline_print_text(tapline_error_message(error), stream);
	putc('\n', stream);
	if (!error)
		return;
	if (error->origin.text)
		print_caret(error->origin.text, error->span, stream);
	for (size_t i = 0; i < error->line_count; i++) {
		fputs("  ", stream);
		tapline_print_text(error->lines[i], stream);
		putc('\n', stream);
	}
}
