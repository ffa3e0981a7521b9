/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session, as the library's other sinks see it. */
#ifndef TAPLINE_SESSION_SESSION_H
#define TAPLINE_SESSION_SESSION_H

#include <signal.h>
#include <tapline/session.h>

#include "engine/module/mapping.h"
#include "session/reader.h"
#include "util/cpus.h"

struct sink_choice {
	enum tapline_sink sink;
	const void *config;
	uint32_t config_size;
};

/* Its index is its plan's id. */
struct session_entry {
	const struct tapline_probe *probe;
	enum tapline_sink sink;
	bool is_trigger;
	int refusal; /* why it was left out, or 0 */
};

struct tapline_session {
	int fd;
	struct tapline_info info;
	struct tapline_session_options options;
	struct cpus cpus; /* empty for all */

	struct session_entry *entries;
	size_t entry_count;
	size_t skipped_count;
	char *warning;
	tapline_progress_fn progress;
	void *progress_context;
	bool was_armed;
	volatile sig_atomic_t is_armed;

	struct mapping mapping; /* made for the first plan with TAPLINE_SINK_RING */
	struct reader reader;

	struct tapline_timing hook_timings[TAPLINE_ROUTE_TRAMPOLINE + 1]; /* once measured */
};

static inline unsigned int session_traced_cpus(const struct tapline_session *session)
{
	return cpus_count(&session->cpus) ?: session->info.present_cpus ?: session->info.cpu_count;
}

/* The module itself, with a session as the context. */
extern const struct reader_source session_source;

/* As tapline_session_add(), with any sink. The plan's id is session->entry_count beforehand. */
int session_add(struct tapline_session *session, const struct tapline_probe *probe,
		struct sink_choice choice, struct tapline_error **error);

#endif
