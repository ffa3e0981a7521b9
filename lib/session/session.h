/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A session, as stat and the recorder see it. */
#ifndef TAPLINE_SESSION_SESSION_H
#define TAPLINE_SESSION_SESSION_H

#include <signal.h>
#include <tapline/session.h>

#include "session/reader.h"

/* Its index is its plan's id. */
struct session_entry {
	const struct tapline_probe *probe;
	enum tapline_sink sink;
	bool is_trigger;
	int refusal; /* why it was left out, or 0 */
};

struct tapline_session {
	struct engine *engine;
	char *engine_reason; /* why it is not the module, if auto chose */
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

	uint64_t ring_size; /* 0 until the first plan that needs rings */
	bool has_rings_everywhere; /* outside @cpus too */
	struct reader reader;
	struct user_stacks *user_stacks; /* once it has started them */
};

static inline unsigned int session_traced_cpus(const struct tapline_session *session)
{
	unsigned int chosen = session->has_rings_everywhere ? 0 : cpus_count(&session->cpus);

	return chosen ?: session->engine->present_cpus ?: session->engine->cpu_count;
}

/* Makes an error of an operation's failure. @action completes "cannot ...". Returns @code. */
static inline int session_explain(const struct tapline_session *session,
				  struct tapline_error **error, int code, const char *action)
{
	return session->engine->ops->explain(error, code, action);
}

static inline int session_statuses(const struct tapline_session *session, status_fn visit,
				   void *context)
{
	return session->engine->ops->statuses(session->engine, true, visit, context);
}

/* As tapline_session_add(), with any sink. The plan's id is session->entry_count beforehand. */
int session_add(struct tapline_session *session, const struct tapline_probe *probe,
		struct sink_choice choice, struct tapline_error **error);
/* As tapline_session_add(), with more flags of abi/ring.h than the probe's own. */
int session_add_to_rings(struct tapline_session *session, const struct tapline_probe *probe,
			 uint32_t flags, struct tapline_error **error);

#endif
