/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/tapline. Each open file is a session, which owns plans and rings. */
#ifndef TAPLINE_DEVICE_DEVICE_H
#define TAPLINE_DEVICE_DEVICE_H

#include <linux/kfifo.h>

#include "control/control.h"

#define SESSION_NOTICES 1024

struct session {
	struct owner owner;

	/* Held over the ioctls that change the session. Taken before the control lock. */
	struct mutex lock;
	bool is_set_up;
	bool is_half_armed; /* TAPLINE_IOC_ARM has paused */
	bool was_disarmed; /* and has not been armed since */
	u64 arming_start;
	struct rings *rings; /* set once, and read without the lock through session_rings() */
	struct stats *stats; /* made for its first plan with TAPLINE_SINK_STAT */

	spinlock_t notice_lock;
	DECLARE_KFIFO(notices, struct tapline_module_notice, SESSION_NOTICES);
	u32 skipped_notices;
};

struct session *session_create(void);
void session_destroy(struct session *session);
/* NULL before TAPLINE_IOC_RINGS. */
const struct rings *session_rings(const struct session *session);

/* The ioctls. Each gets a copy of its argument, which goes back to the caller if it is an output. */
int session_info(struct session *session, void *argument);
int session_setup(struct session *session, void *argument);
int session_create_rings(struct session *session, void *argument);
int session_add(struct session *session, void *argument);
int session_arm(struct session *session, void *argument);
int session_try(struct session *session, void *argument);
int session_disarm(struct session *session, void *argument);
int session_clock(struct session *session, void *argument);
int session_release(struct session *session, void *argument);
int session_hold(struct session *session, void *argument);
int session_notice(struct session *session, void *argument);
int session_turn_stats(struct session *session, void *argument);
int session_take_rows(struct session *session, void *argument);
int vacancies_fetch(struct session *session, void *argument);
int status_list(struct session *session, void *argument);
int status_fetch_plan(struct session *session, void *argument);

int vacancies_init(void);
void vacancies_exit(void);
int device_init(void);
void device_exit(void);

#endif
