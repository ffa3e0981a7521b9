/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A stat's results as one HTML page. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_PAGE_H
#define TAPLINE_PAGE_H

#include <tapline/stat.h>

/* A page is what these write, in this order. The caller checks the stream for errors. */
TAPLINE_API void tapline_page_begin(FILE *stream);
/* Once for each interval, if there are any. */
TAPLINE_API int tapline_page_add_interval(const struct tapline_result *result, FILE *stream);
/* @total is the sum of the intervals. @tally is the session's, or NULL if it did not finish. */
TAPLINE_API int tapline_page_end(const struct tapline_result *total,
				 const struct tapline_tally *tally, FILE *stream);

#endif
