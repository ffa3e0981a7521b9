// SPDX-License-Identifier: LGPL-2.1-or-later
#include "util/json.h"

#include "util/digits.h"
#include "util/writer.h"

static inline void put_char(struct json *json, char byte)
{
	if (json->writer)
		write_char(json->writer, byte);
	else
		putc(byte, json->stream);
}

static void put_string(struct json *json, const char *text)
{
	if (json->writer)
		write_json_string(json->writer, text);
	else
		tapline_print_json(text, json->stream);
}

static void put_number(struct json *json, uint64_t value)
{
	char digits[NUMBER_ROOM];

	if (json->writer)
		write_unsigned(json->writer, value);
	else
		fwrite(digits, 1, put_unsigned(digits, value) - digits, json->stream);
}

void json_begin_value(struct json *json, const char *key)
{
	if (json->needs_comma)
		put_char(json, ',');
	json->needs_comma = true;
	if (!key)
		return;
	put_string(json, key);
	put_char(json, ':');
}

void json_begin_object(struct json *json, const char *key)
{
	json_begin_value(json, key);
	put_char(json, '{');
	json->needs_comma = false;
}

void json_begin_array(struct json *json, const char *key)
{
	json_begin_value(json, key);
	put_char(json, '[');
	json->needs_comma = false;
}

void json_end_object(struct json *json)
{
	put_char(json, '}');
	json->needs_comma = true;
}

void json_end_array(struct json *json)
{
	put_char(json, ']');
	json->needs_comma = true;
}

void json_end_line(struct json *json)
{
	if (json->writer)
		writer_end_line(json->writer);
	else
		putc('\n', json->stream);
	json->needs_comma = false;
}

void json_raw(struct json *json, const char *key, const char *text)
{
	json_begin_value(json, key);
	if (json->writer)
		write_text(json->writer, text);
	else
		fputs(text, json->stream);
}

void json_null(struct json *json, const char *key)
{
	json_raw(json, key, "null");
}

void json_bool(struct json *json, const char *key, bool value)
{
	json_raw(json, key, value ? "true" : "false");
}

void json_string(struct json *json, const char *key, const char *text)
{
	if (!text) {
		json_null(json, key);
		return;
	}
	json_begin_value(json, key);
	put_string(json, text);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
	json_begin_value(json, key);
	put_number(json, value);
}

void json_signed(struct json *json, const char *key, int64_t value)
{
	json_begin_value(json, key);
	if (value < 0)
		put_char(json, '-');
	put_number(json, value < 0 ? -(uint64_t)value : (uint64_t)value);
}
