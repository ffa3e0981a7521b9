/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* States and counters of attached probes. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_TALLY_H
#define TAPLINE_TALLY_H

#include <tapline/base.h>

/* One moment's list of probes. NULL counts as an empty one. */
struct tapline_tally;

enum tapline_tally_number {
	TAPLINE_TALLY_HITS, /* filtered + recorded + lost */
	TAPLINE_TALLY_FILTERED,
	TAPLINE_TALLY_RECORDED,
	TAPLINE_TALLY_LOST,
	TAPLINE_TALLY_FAULTS, /* values that could not be read */
	TAPLINE_TALLY_PID, /* of its owner; 0 if that is no process in our namespace */
	TAPLINE_TALLY_SITE_PROBES, /* how many probes share its hook */
};

enum tapline_tally_text {
	TAPLINE_TALLY_EVENT, /* GROUP/EVENT */
	TAPLINE_TALLY_PROBE, /* as typed */
	TAPLINE_TALLY_STATE, /* idle, pending, armed, gone, stale or failed */
	TAPLINE_TALLY_ERROR, /* why it failed, or NULL */
	TAPLINE_TALLY_ROUTE, /* tracepoint, ftrace, trampoline, kprobe, kretprobe, perf, or NULL */
	TAPLINE_TALLY_SINK,
	TAPLINE_TALLY_OWNER_KIND, /* process, registry or module */
	TAPLINE_TALLY_OWNER,
	TAPLINE_TALLY_ROUTE_REASON, /* why an exit is on a kretprobe, or NULL */
};

/* As an index: the sum over all probes. */
#define TAPLINE_TALLY_ALL SIZE_MAX

/* Lists every owner's probes. It does not load the module: without it, the list is empty. */
TAPLINE_API int tapline_tally_create(struct tapline_tally **tally, struct tapline_error **error);
TAPLINE_API void tapline_tally_destroy(struct tapline_tally *tally);

TAPLINE_API size_t tapline_tally_count(const struct tapline_tally *tally);
TAPLINE_API uint64_t tapline_tally_number(const struct tapline_tally *tally, size_t index,
					  enum tapline_tally_number which);
TAPLINE_API const char *tapline_tally_text(const struct tapline_tally *tally, size_t index,
					   enum tapline_tally_text which);

/* Causes of loss count from 0. The name, such as "ring_full", is NULL past the last. */
TAPLINE_API const char *tapline_loss_name(unsigned int cause);
TAPLINE_API uint64_t tapline_tally_lost(const struct tapline_tally *tally, size_t index,
					unsigned int cause);

#endif
