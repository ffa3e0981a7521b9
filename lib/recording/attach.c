// SPDX-License-Identifier: LGPL-2.1-or-later
/* Joins a recorder to a session. */
#include "recording/recorder.h"
#include "session/session.h"
#include "util/cleanup.h"

int tapline_session_add_trigger(struct tapline_session *session, const struct tapline_probe *probe,
				struct tapline_error **error)
{
	static const struct tapline_ring_config config = { TAPLINE_RING_TRIGGER };
	int result;

	if (!session->options.overwrite)
		return error_usage(error, -EINVAL, "a trigger needs a session that overwrites");
	result = session_add(session, probe,
			     (struct sink_choice){ TAPLINE_SINK_RING, &config, sizeof(config) },
			     error);
	if (!result)
		session->entries[session->entry_count - 1].is_trigger = true;
	return result;
}

static int list_probes(struct manifest *manifest, const struct tapline_session *session)
{
	for (size_t id = 0; id < session->entry_count; id++) {
		struct listed_probe *listed = APPEND(manifest->probes, manifest->probe_count);

		if (!listed)
			return -ENOMEM;
		*listed = (struct listed_probe){ session->entries[id].probe,
						 session->entries[id].is_trigger, NO_FIELD,
						 NO_FIELD };
	}
	manifest->ring_size = tapline_session_ring_size(session);
	return 0;
}

static bool needs_symbols(const struct manifest *manifest)
{
	for (size_t id = 0; id < manifest->probe_count; id++)
		if (probe_has_addresses(manifest->probes[id].probe))
			return true;
	return false;
}

/* Addresses are worth recording without their names too. */
static int load_symbols(struct tapline_recorder *recorder, struct tapline_target *target)
{
	struct symbol_log *log = &recorder->transcoder.symbols;
	struct tapline_error *error = NULL;

	if (!needs_symbols(&recorder->manifest) ||
	    !live_namer_init(&log->live, target_symbols(target), &log->namer, &error))
		return 0;
	recorder->warning = strdup(tapline_error_message(error));
	tapline_error_destroy(error);
	return recorder->warning ? 0 : -ENOMEM;
}

int tapline_recorder_create(struct tapline_session *session, struct tapline_target *target,
			    const char *path, const struct tapline_recorder_options *options,
			    struct tapline_recorder **recorder, struct tapline_error **error)
{
	struct tapline_recorder *self;
	int result;

	*recorder = NULL;
	if (session->was_armed || session->reader.store)
		return error_usage(error, -EBUSY,
				   "a session takes one recorder, before it is armed");
	self = recorder_create(&session->reader);
	if (!self)
		return error_no_memory(error);
	self->session = session;
	self->overwrites = session->options.overwrite;
	if (copy_options(&self->options, sizeof(self->options), options))
		result = error_usage(error, -E2BIG, "this libtapline is too old for these options");
	else if (list_probes(&self->manifest, session) || load_symbols(self, target))
		result = error_no_memory(error);
	else
		result = recorder_start(self, path, error);
	if (result)
		tapline_recorder_destroy(self);
	else
		*recorder = self;
	return result;
}

int tapline_recorder_finish(struct tapline_recorder *recorder, struct tapline_error **error)
{
	struct tapline_tally *tally;
	int result = tapline_session_tally(recorder->session, &tally, error);

	if (!result)
		result = recorder_finish(recorder, tally, error);
	tapline_tally_destroy(tally);
	return result;
}
