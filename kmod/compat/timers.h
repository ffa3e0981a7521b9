/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAPLINE_COMPAT_TIMERS_H
#define TAPLINE_COMPAT_TIMERS_H

#include <linux/hrtimer.h>

#include "compat/compat.h"

static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					enum hrtimer_mode mode)
{
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

#endif
