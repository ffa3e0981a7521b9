/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Statistics. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_STAT_H
#define TAPLINE_STAT_H

#include <tapline/session.h>

/*
 * A table of counts, sums and histograms that the kernel keeps, as for "tapline stat". Create one,
 * add it to a session, arm the session, and read results.
 */
struct tapline_stat;

/* The rows of a stat for one stretch of time, added up across CPUs. Its stat must outlive it. */
struct tapline_result;

/*
 * Options for tapline_stat_create(), named as those of "tapline stat" are.
 *
 * Each list is NULL, or an array that ends with NULL. An element is one or more
 * [NAME=]EXPRESSION[:TYPE] with commas between them, as for tapline_probes_add_with_fields(), or
 * "stack" or "ustack".
 *
 * With @until, the stat counts spans, each from a hit of one of its probes to a hit of that probe.
 * "duration" is then the span's length. Any other expression is read at the start if it can be, and
 * otherwise at the end. Append "@start" or "@end" to choose.
 */
struct tapline_stat_options {
	size_t size;
	const char *const *by; /* the keys: there is a row for each combination of their values */
	const char *const *sum;
	const char *const *min;
	const char *const *max;
	const char *const *last;
	const char *const *hist;
	const char *until; /* the probe that ends spans */
	const char *const *match; /* EXPRESSION or START=END; without any, spans pair by task */
	uint32_t keys; /* room for this many rows on each CPU */
	uint32_t spans; /* room for this many spans that have started but not ended */
	bool intervals; /* allow reads while the session is armed, for twice the memory */
	const char *const *mean;
	/* Rows are in falling order of this: "count", a key, or a statistic such as "sum:$retval". */
	const char *sort;
	uint32_t top; /* print only this many rows, and say how many are left out; 0 for all */
	/*
	 * Count only the spans that are still open when the session is disarmed. Their "duration" is
	 * their age then. It is wider than a bool, so that it lies past an earlier version's padding.
	 */
	uint64_t open;
};

/*
 * Creates a stat that counts the hits of @probes. It compiles probes of its own from them, so the
 * list may be destroyed afterwards, but the list's target must outlive the stat.
 */
TAPLINE_API int tapline_stat_create(const struct tapline_probes *probes,
				    const struct tapline_stat_options *options,
				    struct tapline_stat **stat, struct tapline_error **error);

/* Frees a stat. Destroy the session that it was added to first. */
TAPLINE_API void tapline_stat_destroy(struct tapline_stat *stat);

/*
 * Returns warning number @index, or NULL past the last. These are in addition to the warnings of
 * the probes that the stat was created from.
 */
TAPLINE_API const char *tapline_stat_warning(const struct tapline_stat *stat, size_t index);

/*
 * Returns how many bytes of kernel memory the stat would take if it were added to @session. Unless
 * @keys is NULL, it gets the number of rows that each CPU would have room for.
 */
TAPLINE_API uint64_t tapline_stat_memory(const struct tapline_stat *stat,
					 const struct tapline_session *session, uint32_t *keys);

/*
 * Lets results show stacks and other code addresses by name, and not in hex. If the stat keeps any
 * such address, this reads the target's symbols.
 */
TAPLINE_API int tapline_stat_load_symbols(struct tapline_stat *stat, struct tapline_error **error);

/*
 * Adds a stat and its probes to a session, and allocates its tables. A session can have only one
 * stat, and a stat can join only one session.
 */
TAPLINE_API int tapline_session_add_stat(struct tapline_session *session, struct tapline_stat *stat,
					 struct tapline_error **error);

/*
 * Gets all that has been counted since the last read, as a result that the caller must destroy.
 * While the session is armed, this needs the option @intervals. Once the session is disarmed, it
 * also compares the sum of all reads with the kernel's counters, and fails if they differ.
 */
TAPLINE_API int tapline_stat_read(struct tapline_stat *stat, struct tapline_result **result,
				  struct tapline_error **error);

/* Frees a result. */
TAPLINE_API void tapline_result_destroy(struct tapline_result *result);

/*
 * Adds @later, a later result of the same stat, to @total. If it gives -ENOMEM, @total is
 * incomplete and can only be destroyed.
 */
TAPLINE_API int tapline_result_add(struct tapline_result *total,
				   const struct tapline_result *later);

/* The formats in which tapline_result_print() can write a result. */
enum tapline_result_format {
	TAPLINE_RESULT_TEXT,
	TAPLINE_RESULT_JSON,
	TAPLINE_RESULT_OPENMETRICS,
	TAPLINE_RESULT_FOLDED, /* folded stacks, for flame graphs */
};

/*
 * Fails if @format cannot show what the stat keeps. Folded stacks, for example, cannot show a
 * histogram. Call it before arming, so that a long run is not wasted.
 */
TAPLINE_API int tapline_stat_check_format(const struct tapline_stat *stat,
					  enum tapline_result_format format,
					  struct tapline_error **error);

/*
 * Writes a result. In text and JSON, the rows come in the order of the option @sort, and by default
 * the highest counts come first. It does not report a failed write, so check @stream with ferror().
 */
TAPLINE_API int tapline_result_print(const struct tapline_result *result,
				     enum tapline_result_format format, FILE *stream);

#endif
