/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The formats of a result, a file each. Each returns 0 or -ENOMEM. */
#ifndef TAPLINE_FORMAT_RESULT_H
#define TAPLINE_FORMAT_RESULT_H

#include "format/cells.h"

int render_text(const struct tapline_result *result, FILE *stream);
int render_json(const struct tapline_result *result, FILE *stream);
int render_openmetrics(const struct tapline_result *result, FILE *stream);
int render_folded(const struct tapline_result *result, FILE *stream);

/* As JSON and OpenMetrics call them. NULL for one that is not about spans. */
const char *span_event_name(enum tapline_stat_event event);

/* Different keys can have one name, and a format that knows only the name must add them up. */
struct named_row {
	char *name;
	struct row *row;
};

struct named_rows {
	struct named_row *items; /* by name */
	size_t count;
};

/* Release @named whatever happens. */
int named_rows_make(const struct tapline_result *result,
		    void (*write_name)(const struct row *row, FILE *stream),
		    struct named_rows *named);
void named_rows_release(struct named_rows *named);

#endif
