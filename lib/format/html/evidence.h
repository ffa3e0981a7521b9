/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What a page makes of a recording's evidence: each CPU's slices, and the explanations of calls. */
#ifndef TAPLINE_FORMAT_HTML_EVIDENCE_H
#define TAPLINE_FORMAT_HTML_EVIDENCE_H

#include "format/html/page.h"
#include "recording/recording.h"

/* What the page's items turned out to cover. */
struct coverage {
	uint64_t origin; /* that the page's times count from */
	uint64_t first; /* the earliest start of a call, or time of another item */
	uint64_t last;
	size_t timed_probes; /* how many have an event with a duration */
};

/*
 * Reads the recording again, with the evidence that its selection leaves out, and writes whole
 * blocks. It writes none if there is no evidence. Damage is left for the caller's own reading to
 * report, so this returns 0 or -ENOMEM.
 */
int page_write_evidence(struct page *page, struct tapline_recording *recording,
			const struct coverage *coverage);

#endif
