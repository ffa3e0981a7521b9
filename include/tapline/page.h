/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Statistics as an HTML page. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_PAGE_H
#define TAPLINE_PAGE_H

#include <tapline/stat.h>

/*
 * Writes the start of a page that draws a stat's results. Follow it with
 * tapline_page_add_interval() for each interval, if there are any, and then with
 * tapline_page_end(). These calls do not report a failed write, so check @stream with ferror().
 */
TAPLINE_API void tapline_page_begin(FILE *stream);

/* Writes the result of one interval to the page. */
TAPLINE_API int tapline_page_add_interval(const struct tapline_result *result, FILE *stream);

/*
 * Writes the end of the page. @total is the result of the whole run, which is the sum of any
 * intervals. @tally is the session's, or NULL if the session did not finish.
 */
TAPLINE_API int tapline_page_end(const struct tapline_result *total,
				 const struct tapline_tally *tally, FILE *stream);

#endif
