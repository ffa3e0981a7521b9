/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The blocks of JSON that follow tapline_page_begin(), for the page's scripts to read. */
#ifndef TAPLINE_FORMAT_HTML_PAGE_H
#define TAPLINE_FORMAT_HTML_PAGE_H

#include <tapline/page.h>

#include "recording/manifest.h"
#include "util/json.h"

struct page {
	FILE *markup;
	struct json data; /* its stream leads to the same place, but lets no '<' through */
};

/* Both return 0 or -ENOMEM. @stream stays open. */
int page_open(struct page *page, FILE *stream);
int page_close(struct page *page);

void page_begin_block(struct page *page, const char *name);
void page_end_block(struct page *page);

/* The last block. The caller adds the members of its own kind of page before it ends the block. */
void page_begin_about(struct page *page, const char *kind, uint64_t origin,
		      const struct manifest *machine, const struct tapline_tally *tally);
void page_end_about(struct page *page);

#endif
