/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An HTML page that needs no other file: the scripts of this directory, then blocks of JSON for
 * them to read. model.js has the types.
 */
#ifndef TAPLINE_FORMAT_HTML_PAGE_H
#define TAPLINE_FORMAT_HTML_PAGE_H

#include <tapline/page.h>
#include <tapline/text.h>

#include "recording/manifest.h"
#include "util/json.h"

struct page {
	FILE *markup;
	struct json data; /* its stream leads to the same place, but lets no '<' through */
};

/* Each returns 0 or -ENOMEM. The caller checks @stream for errors, and closes it. */
int page_open(struct page *page, FILE *stream);
int page_close(struct page *page);

void page_begin_block(struct page *page, const char *name);
void page_end_block(struct page *page);

/* The last block. Between these go the members that only one kind of page has. */
void page_begin_about(struct page *page, const char *kind, uint64_t origin,
		      const struct manifest *machine, const struct tapline_tally *tally);
void page_end_about(struct page *page);

#endif
