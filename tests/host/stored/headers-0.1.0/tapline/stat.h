/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Statistics that the kernel keeps. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_STAT_H
#define TAPLINE_STAT_H

#include <tapline/session.h>

/* What to keep. Create one, add it to a session, arm that, and read results. */
struct tapline_stat;
/* The rows of some stretch of time, merged across CPUs. Its stat must outlive it. */
struct tapline_result;

/*
 * Each list is NULL or ends with NULL. An item is one or more [NAME=]EXPRESSION[:TYPE] with commas
 * between, as for tapline_probes_add_with_fields(), or "stack". In a span, "duration" is the
 * span's; any other is read at the start if it can be, unless it ends with "@start" or "@end".
 */
struct tapline_stat_options {
	size_t size;
	const char *const *by;
	const char *const *sum;
	const char *const *min;
	const char *const *max;
	const char *const *last;
	const char *const *hist;
	const char *until; /* the probe that ends spans */
	const char *const *match; /* EXPRESSION or START=END; without any, spans pair by task */
	uint32_t keys; /* for each CPU */
	uint32_t spans; /* open at once */
	bool intervals; /* allow reads while the session is armed, for twice the memory */
};

/* It compiles the lines of @probes anew, so only their target must outlive it. */
TAPLINE_API int tapline_stat_create(const struct tapline_probes *probes,
				    const struct tapline_stat_options *options,
				    struct tapline_stat **stat, struct tapline_error **error);
/* After the session that it was added to. */
TAPLINE_API void tapline_stat_destroy(struct tapline_stat *stat);

/* What its user should be told beyond the warnings of those probes. NULL past the last. */
TAPLINE_API const char *tapline_stat_warning(const struct tapline_stat *stat, size_t index);

/* What adding it to @session would take: bytes of kernel memory, and keys for each CPU. */
TAPLINE_API uint64_t tapline_stat_memory(const struct tapline_stat *stat,
					 const struct tapline_session *session, uint32_t *keys);
/* Reads the target's symbols if there are addresses to name, which are otherwise shown in hex. */
TAPLINE_API int tapline_stat_load_symbols(struct tapline_stat *stat, struct tapline_error **error);

/* A session takes one stat, and a stat joins one session. */
TAPLINE_API int tapline_session_add_stat(struct tapline_session *session, struct tapline_stat *stat,
					 struct tapline_error **error);
/*
 * Takes all that has been counted since the last read. Once the session is disarmed, it also fails
 * unless the reads together account for every hit.
 */
TAPLINE_API int tapline_stat_read(struct tapline_stat *stat, struct tapline_result **result,
				  struct tapline_error **error);

TAPLINE_API void tapline_result_destroy(struct tapline_result *result);
/* Adds a later result of the same stat. After -ENOMEM, @total is fit only to be destroyed. */
TAPLINE_API int tapline_result_add(struct tapline_result *total,
				   const struct tapline_result *later);

enum tapline_result_format {
	TAPLINE_RESULT_TEXT,
	TAPLINE_RESULT_JSON,
	TAPLINE_RESULT_OPENMETRICS,
	TAPLINE_RESULT_FOLDED,
};

/* Fails if the format has no place for what the stat keeps. */
TAPLINE_API int tapline_stat_check_format(const struct tapline_stat *stat,
					  enum tapline_result_format format,
					  struct tapline_error **error);
/* Rows come by falling count. The caller checks the stream for errors. */
TAPLINE_API int tapline_result_print(const struct tapline_result *result,
				     enum tapline_result_format format, FILE *stream);

#endif
