// SPDX-License-Identifier: LGPL-2.1-or-later
/* Reading a session: joins its reader to the module, and checks the books at the end. */
#include <inttypes.h>

#include "engine/module/device.h"
#include "session/session.h"
#include "session/tally.h"
#include "util/cleanup.h"

struct own_tally {
	const struct tapline_session *session;
	struct tapline_tally *tally;
};

struct audit {
	const struct record_layouts *layouts;
	const struct record_layout *wrong;
	uint64_t recorded;
};

static int fd_of(const void *session)
{
	return ((const struct tapline_session *)session)->fd;
}

static int fetch_clock(void *session, struct tapline_clock *clock)
{
	return device_call(fd_of(session), TAPLINE_IOC_CLOCK, clock);
}

static int fetch_notice(void *session, struct tapline_module_notice *notice)
{
	return device_call(fd_of(session), TAPLINE_IOC_NOTICE, notice);
}

static int add_losses(void *sums, const struct tapline_plan_status *status)
{
	for (size_t cause = 0; cause < TAPLINE_LOSS_COUNT; cause++)
		((uint64_t *)sums)[cause] += status->counters.lost[cause];
	return 0;
}

static int fetch_losses(void *session, bool wait, uint64_t lost[TAPLINE_LOSS_COUNT])
{
	return statuses_visit(fd_of(session),
			      TAPLINE_STATUS_OWN | (wait ? 0 : TAPLINE_STATUS_NOWAIT), add_losses,
			      lost);
}

static int release_packets(void *session, const struct ring_reader *ring)
{
	struct tapline_release release = { ring->cpu, ring->level, ring->sequence };

	return device_call(fd_of(session), TAPLINE_IOC_RELEASE, &release);
}

static int hold_rings(void *session, enum tapline_hold_step step)
{
	return device_call(fd_of(session), TAPLINE_IOC_HOLD, &(uint32_t){ step });
}

const struct reader_source session_source = {
	.clock = fetch_clock,
	.notice = fetch_notice,
	.losses = fetch_losses,
	.release = release_packets,
	.hold = hold_rings,
};

static int prepare_to_read(const struct tapline_session *session, struct tapline_handlers *ours,
			   const struct tapline_handlers *theirs, struct tapline_error **error)
{
	int result = copy_options(ours, sizeof(*ours), theirs);

	if (session->options.overwrite && !session->reader.store)
		return error_usage(error, -EINVAL, "a session that overwrites needs a recorder");
	return result ?
		       error_usage(error, result, "this libtapline is too old for these handlers") :
		       0;
}

int tapline_session_read(struct tapline_session *session, const struct tapline_handlers *handlers,
			 struct tapline_error **error)
{
	struct tapline_handlers ours;
	int result = prepare_to_read(session, &ours, handlers, error);

	return result ? result : reader_read(&session->reader, &ours, error);
}

uint64_t tapline_session_pause(const struct tapline_session *session)
{
	return session->reader.pause;
}

static int audit_plan(void *context, const struct tapline_plan_status *status)
{
	struct audit *audit = context;
	const struct record_layout *layout;

	if (status->id >= audit->layouts->count)
		return -EBADMSG;
	layout = &audit->layouts->by_id[status->id];
	if (layout->probe && layout->seen != status->counters.recorded) {
		audit->wrong = layout;
		audit->recorded = status->counters.recorded;
	}
	return 0;
}

static int audit_session(const struct tapline_session *session, struct tapline_error **error)
{
	struct audit audit = { .layouts = &session->reader.layouts };
	int result = statuses_visit(session->fd, TAPLINE_STATUS_OWN, audit_plan, &audit);

	if (result)
		return device_explain(error, result, "read the counters");
	if (!audit.wrong)
		return 0;
	error_system(error, -EPROTO,
		     "%s: the module recorded %" PRIu64 " events, but %" PRIu64 " were read",
		     audit.wrong->probe->name, audit.recorded, audit.wrong->seen);
	error_add_line(error, "This is a fault in tapline: please report it.");
	return -EPROTO;
}

int tapline_session_drain(struct tapline_session *session, const struct tapline_handlers *handlers,
			  struct tapline_error **error)
{
	struct tapline_handlers ours;
	int result = prepare_to_read(session, &ours, handlers, error);

	if (!result)
		result = tapline_session_disarm(session, error);
	if (!result)
		result = reader_drain(&session->reader, &ours, error);
	return result || session->options.overwrite ? result : audit_session(session, error);
}

static int tally_plan(void *context, const struct tapline_plan_status *status)
{
	const struct own_tally *own = context;
	const struct tapline_probe *probe;

	if (status->id >= own->session->entry_count)
		return -EBADMSG;
	if (own->session->entries[status->id].refusal)
		return 0;
	probe = own->session->entries[status->id].probe;
	return tally_add(own->tally, status, probe->name, probe->origin.text);
}

int tapline_session_tally(struct tapline_session *session, struct tapline_tally **tally,
			  struct tapline_error **error)
{
	struct own_tally own = { session, tally_create() };
	int result;

	*tally = own.tally;
	if (!own.tally)
		return error_no_memory(error);
	result = statuses_visit(session->fd, TAPLINE_STATUS_OWN, tally_plan, &own);
	if (!result)
		return 0;
	tapline_tally_destroy(TAKE(*tally));
	return device_explain(error, result, "read the counters");
}
