/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Printing text that came from outside. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_TEXT_H
#define TAPLINE_TEXT_H

#include <tapline/base.h>

/* Escapes whatever a terminal would act on, newlines included, and bytes that are not UTF-8. */
TAPLINE_API void tapline_print_text(const char *text, FILE *stream);
/* Writes a JSON string with its quotes, or null for NULL. */
TAPLINE_API void tapline_print_json(const char *text, FILE *stream);

#endif
