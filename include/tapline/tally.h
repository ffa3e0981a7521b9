/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* States and counters. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_TALLY_H
#define TAPLINE_TALLY_H

#include <tapline/base.h>

/*
 * A list of probes, with the state and the counters that each had at one moment. The calls that
 * read a tally take NULL for an empty one.
 */
struct tapline_tally;

/* The numbers that tapline_tally_number() can give for a probe. */
enum tapline_tally_number {
	TAPLINE_TALLY_HITS, /* filtered + recorded + lost */
	TAPLINE_TALLY_FILTERED, /* hits that were not wanted */
	TAPLINE_TALLY_RECORDED, /* hits that were delivered */
	TAPLINE_TALLY_LOST, /* hits that were not delivered, for any cause of loss */
	TAPLINE_TALLY_FAULTS, /* values that could not be read */
	TAPLINE_TALLY_PID, /* of its owner; 0 if that is no process in our namespace */
	TAPLINE_TALLY_SITE_PROBES, /* how many probes share its hook */
	TAPLINE_TALLY_COMPILED, /* 1 if it runs as machine code, and 0 if it is interpreted */
	TAPLINE_TALLY_SURPLUS, /* of the filtered hits, those that came after @max_events */
};

/* The strings that tapline_tally_text() can give for a probe. */
enum tapline_tally_text {
	TAPLINE_TALLY_EVENT, /* GROUP/EVENT */
	TAPLINE_TALLY_PROBE, /* as typed */
	TAPLINE_TALLY_STATE, /* idle, pending, armed, gone, stale or failed */
	TAPLINE_TALLY_ERROR, /* why it failed, or NULL */
	TAPLINE_TALLY_ROUTE, /* tracepoint, ftrace, trampoline, kprobe, kretprobe, perf, or NULL */
	TAPLINE_TALLY_SINK, /* where its hits go: ring, trigger, stat, registry or callback */
	TAPLINE_TALLY_OWNER_KIND, /* process, registry or module */
	TAPLINE_TALLY_OWNER, /* the owner's name */
	TAPLINE_TALLY_ROUTE_REASON, /* why an exit is on a kretprobe, or NULL */
	TAPLINE_TALLY_MISSED_REASON, /* how its route misses hits, and what helps */
	TAPLINE_TALLY_ENGINE, /* module or bpf; for TAPLINE_TALLY_ALL, that of a run, or NULL */
};

/* Pass this as the index of a probe to get a counter's sum over all probes. */
#define TAPLINE_TALLY_ALL SIZE_MAX

/*
 * Gets a tally of all probes on the machine, whoever owns them, as "tapline status" shows. The
 * caller must destroy it. It covers both engines, and never loads tapline.ko.
 */
TAPLINE_API int tapline_tally_create(struct tapline_tally **tally, struct tapline_error **error);

/* Frees a tally. */
TAPLINE_API void tapline_tally_destroy(struct tapline_tally *tally);

/* Returns the number of probes in a tally. */
TAPLINE_API size_t tapline_tally_count(const struct tapline_tally *tally);

/* Returns one number of the probe at @index, counting from 0. */
TAPLINE_API uint64_t tapline_tally_number(const struct tapline_tally *tally, size_t index,
					  enum tapline_tally_number which);

/* Returns one string of the probe at @index, or NULL if it has none or there is no such probe. */
TAPLINE_API const char *tapline_tally_text(const struct tapline_tally *tally, size_t index,
					   enum tapline_tally_text which);

/*
 * Returns the name of a cause of loss, such as "ring_full". Causes count from 0, and the name is
 * NULL past the last.
 */
TAPLINE_API const char *tapline_loss_name(unsigned int cause);

/* Returns how many hits the probe at @index has lost for one cause. */
TAPLINE_API uint64_t tapline_tally_lost(const struct tapline_tally *tally, size_t index,
					unsigned int cause);

#endif
