// SPDX-License-Identifier: GPL-2.0
#include "run/clock.h"
#include "device/device.h"
#include "sink/ring/rings.h"
#include "sink/stat/stats.h"

/* The oldest notice makes way, since the latest says how things stand. */
static void queue_notice(struct owner *owner, const struct tapline_module_notice *notice)
{
	struct session *session = container_of(owner, struct session, owner);

	spin_lock(&session->notice_lock);
	if (kfifo_is_full(&session->notices)) {
		kfifo_skip(&session->notices);
		session->skipped_notices++;
	}
	kfifo_put(&session->notices, *notice);
	spin_unlock(&session->notice_lock);
}

struct session *session_create(void)
{
	struct session *session = kvzalloc(sizeof(*session), GFP_KERNEL);

	if (!session)
		return NULL;
	mutex_init(&session->lock);
	spin_lock_init(&session->notice_lock);
	INIT_KFIFO(session->notices);
	session->owner.kind = TAPLINE_OWNER_PROCESS;
	session->owner.pid = get_task_pid(current, PIDTYPE_TGID);
	session->owner.notify = queue_notice;
	strscpy(session->owner.name, current->comm, sizeof(current->comm));
	owner_register(&session->owner);
	return session;
}

void session_destroy(struct session *session)
{
	/* No hit writes to the rings after this, and the closed file has no mapping of them. */
	owner_unregister(&session->owner);
	if (session->rings)
		rings_destroy(session->rings);
	if (session->stats)
		stats_destroy(session->stats);
	put_pid(session->owner.pid);
	mutex_destroy(&session->lock);
	kvfree(session);
}

const struct rings *session_rings(const struct session *session)
{
	/* Pairs with the release in session_create_rings(). */
	return smp_load_acquire(&session->rings);
}

int session_info(struct session *session, void *argument)
{
	struct tapline_info *info = argument;

	info->abi = TAPLINE_ABI;
	info->flags = clock_is_counter ? TAPLINE_INFO_COUNTER_CLOCK : 0;
	info->cpu_count = nr_cpu_ids;
	info->present_cpus = num_present_cpus();
	return 0;
}

int session_setup(struct session *session, void *argument)
{
	const struct tapline_setup *setup = argument;
	int error = scope_setup(&session->owner.scope, setup);

	session->owner.is_timed = setup->flags & TAPLINE_SETUP_TIMED;
	session->is_set_up = !error;
	return error;
}

int session_create_rings(struct session *session, void *argument)
{
	struct rings *rings;

	if (session->rings)
		return -EBUSY;
	rings = rings_create(&session->owner.scope, argument);
	if (IS_ERR(rings))
		return PTR_ERR(rings);
	/* Orders their setting up before the pointer. Pairs with session_rings(). */
	smp_store_release(&session->rings, rings);
	return 0;
}

static int add_plan(struct session *session, const struct tapline_add *add, const struct sink *sink,
		    const void *config)
{
	struct plan_request request = {
		.spec = vmemdup_user(u64_to_user_ptr(add->plan), add->plan_size),
		.spec_size = add->plan_size,
		.id = add->id,
		.sink = sink,
		.config = config,
	};

	if (IS_ERR(request.spec))
		return PTR_ERR(request.spec);
	return PTR_ERR_OR_ZERO(plan_create(&session->owner, &request));
}

static int add_to_rings(struct session *session, const struct tapline_add *add)
{
	struct tapline_ring_config config = {};
	const struct sink *sink = &ring_sink;

	if (!session->rings || (add->config_size && add->config_size != sizeof(config)))
		return -EINVAL;
	if (copy_from_user(&config, u64_to_user_ptr(add->config), add->config_size))
		return -EFAULT;
	if (config.flags & TAPLINE_RING_ENTERS)
		sink = &mark_sink;
	else if (config.flags & TAPLINE_RING_TRIGGER)
		sink = &trigger_sink;
	return rings_prepare(session->rings, &config) ?:
							add_plan(session, add, sink,
								 &(struct ring_request){ session->rings, config.flags });
}

static int add_to_span(struct session *session, const struct tapline_add *add)
{
	struct tapline_span_config config;

	if (!session->rings || add->config_size != sizeof(config))
		return -EINVAL;
	if (copy_from_user(&config, u64_to_user_ptr(add->config), sizeof(config)))
		return -EFAULT;
	return rings_prepare_span(session->rings, &config) ?:
							     add_plan(session, add, &span_sink,
								      &(struct span_request){ session->rings, &config });
}

static int add_to_stats(struct session *session, const struct tapline_add *add)
{
	struct tapline_stat_config config;

	if (add->config_size != sizeof(config))
		return -EINVAL;
	if (copy_from_user(&config, u64_to_user_ptr(add->config), sizeof(config)))
		return -EFAULT;
	if (!session->stats) {
		struct stats *stats = stats_create(&session->owner.scope, &config.spec);

		if (IS_ERR(stats))
			return PTR_ERR(stats);
		session->stats = stats;
	}
	return add_plan(session, add, &stat_sink,
			&(struct stat_request){ session->stats, &config });
}

static int (*const adders[TAPLINE_SINK_COUNT])(struct session *, const struct tapline_add *) = {
	[TAPLINE_SINK_RING] = add_to_rings,
	[TAPLINE_SINK_STAT] = add_to_stats,
	[TAPLINE_SINK_SPAN] = add_to_span,
};

int session_add(struct session *session, void *argument)
{
	const struct tapline_add *add = argument;

	if (add->plan_size > PLAN_SIZE_MAX || add->sink >= TAPLINE_SINK_COUNT || !adders[add->sink])
		return -EINVAL;
	return adders[add->sink](session, add);
}

int session_arm(struct session *session, void *argument)
{
	struct tapline_arm *arm = argument;
	u64 now = ktime_get_ns();
	struct arming arming = { .pause_time = arm->pause_ms ?
						       now + (u64)arm->pause_ms * NSEC_PER_MSEC :
						       0 };
	int error;

	if (!session->is_half_armed)
		session->arming_start = now;
	if (session->was_disarmed && session->rings)
		rings_forget_starts(session->rings);
	if (session->was_disarmed && session->stats)
		spans_forget(&session->stats->spans);
	session->was_disarmed = false;
	error = owner_arm_some(&session->owner, &arming);
	session->is_half_armed = error == -EINPROGRESS;
	if (!error && session->stats)
		stats_begin(session->stats, session->arming_start);
	if (!error && session->rings)
		WRITE_ONCE(session->rings->is_armed, true);
	arm->failed_id = arming.culprit ? arming.culprit->program.header.id : TAPLINE_NO_PLAN;
	return session->is_half_armed ? arming.left : error;
}

int session_try(struct session *session, void *argument)
{
	struct tapline_arm *arm = argument;
	struct plan *culprit;
	int error = owner_try(&session->owner, &culprit);

	arm->failed_id = culprit ? culprit->program.header.id : TAPLINE_NO_PLAN;
	return error;
}

int session_disarm(struct session *session, void *argument)
{
	if (session->stats)
		stats_end(session->stats);
	if (session->rings)
		WRITE_ONCE(session->rings->is_armed, false);
	owner_disarm(&session->owner, NULL);
	session->is_half_armed = false;
	session->was_disarmed = true;
	return 0;
}

int session_clock(struct session *session, void *argument)
{
	struct tapline_clock *clock = argument;

	clock_sample(clock);
	clock->notices = kfifo_len(&session->notices);
	return 0;
}

int session_release(struct session *session, void *argument)
{
	const struct rings *rings = session_rings(session);

	return rings ? rings_release(rings, argument) : -EINVAL;
}

int session_hold(struct session *session, void *argument)
{
	return session->rings ? rings_hold(session->rings, *(const u32 *)argument) : -EINVAL;
}

/* The tables of a half-armed session are in use, and do not know it. */
static bool may_read_stats(const struct session *session)
{
	return session->stats && !session->is_half_armed;
}

int session_turn_stats(struct session *session, void *argument)
{
	return may_read_stats(session) ? stats_turn(session->stats, argument) : -EINVAL;
}

int session_take_rows(struct session *session, void *argument)
{
	return may_read_stats(session) ? stats_take_rows(session->stats, argument) : -EINVAL;
}

int session_notice(struct session *session, void *argument)
{
	struct tapline_module_notice *notice = argument;
	bool found;

	spin_lock(&session->notice_lock);
	found = kfifo_get(&session->notices, notice);
	notice->skipped = session->skipped_notices;
	session->skipped_notices = 0;
	spin_unlock(&session->notice_lock);
	return found ? 0 : -EAGAIN;
}
