/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Printing untrusted text. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_TEXT_H
#define TAPLINE_TEXT_H

#include <tapline/base.h>

/*
 * Writes @text so that it cannot act on a terminal, as a traced file name otherwise could. Control
 * characters, newlines included, and bytes that are not UTF-8 are written as escapes.
 */
TAPLINE_API void tapline_print_text(const char *text, FILE *stream);

/* Writes @text as a JSON string, with its quotes. If @text is NULL, writes null. */
TAPLINE_API void tapline_print_json(const char *text, FILE *stream);

#endif
