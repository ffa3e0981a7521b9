/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* An explanation as text or JSON. */
#ifndef TAPLINE_FORMAT_EXPLANATION_H
#define TAPLINE_FORMAT_EXPLANATION_H

#include "analysis/explanation.h"
#include "format/time_style.h"
#include "format/value.h"
#include "util/json.h"

/* Whole lines. */
void explanation_write_text(struct formatter *out, struct time_style *time,
			    const struct tapline_event *event,
			    const struct explanation *explanation);
/* One object, named @key, through a @json that is over the writer of @out, a JSON formatter. */
void explanation_write_json(struct json *json, const char *key, struct formatter *out,
			    const struct tapline_event *event,
			    const struct explanation *explanation);

#endif
