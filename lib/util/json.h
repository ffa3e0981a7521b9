/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Writes JSON without spaces, and takes care of commas, quotes and escapes. The CLI includes this
 * header too, so it must not include any other of the library's.
 */
#ifndef TAPLINE_UTIL_JSON_H
#define TAPLINE_UTIL_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct writer;

/* Set either @stream or @writer, and check that one for errors afterwards. */
struct json {
	FILE *stream;
	struct writer *writer;
	bool needs_comma; /* the open object or array has a value already */
};

/* Each of these adds one value. @key is its name in an object, and NULL anywhere else. */
void json_begin_object(struct json *json, const char *key);
void json_begin_array(struct json *json, const char *key);
/* A NULL @text gives null. */
void json_string(struct json *json, const char *key, const char *text);
void json_unsigned(struct json *json, const char *key, uint64_t value);
void json_signed(struct json *json, const char *key, int64_t value);
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
/* @text is JSON already, such as a number of 128 bits. */
void json_raw(struct json *json, const char *key, const char *text);
/* Writes only what comes before a value. The caller writes the value itself. */
void json_begin_value(struct json *json, const char *key);

void json_end_object(struct json *json);
void json_end_array(struct json *json);
/* The next value gets no comma before it, as in JSON Lines. */
void json_end_line(struct json *json);

#endif
