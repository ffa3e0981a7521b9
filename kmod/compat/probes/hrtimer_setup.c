// SPDX-License-Identifier: GPL-2.0
#include <linux/hrtimer.h>

const int probe = sizeof(&hrtimer_setup);
