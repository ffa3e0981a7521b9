// SPDX-License-Identifier: GPL-2.0
/* 2,000 functions to attach many probes to: yard_crowd_1000() to yard_crowd_2999(). */
#include <linux/kernel.h>

#include "yardstick.h"

/* clang-format off */
#define TIMES_10(m, n) \
	m(n##0) m(n##1) m(n##2) m(n##3) m(n##4) m(n##5) m(n##6) m(n##7) m(n##8) m(n##9)
#define TIMES_100(m, n) \
	TIMES_10(m, n##0) TIMES_10(m, n##1) TIMES_10(m, n##2) TIMES_10(m, n##3) TIMES_10(m, n##4) \
	TIMES_10(m, n##5) TIMES_10(m, n##6) TIMES_10(m, n##7) TIMES_10(m, n##8) TIMES_10(m, n##9)
#define TIMES_1000(m, n) \
	TIMES_100(m, n##0) TIMES_100(m, n##1) TIMES_100(m, n##2) TIMES_100(m, n##3) \
	TIMES_100(m, n##4) TIMES_100(m, n##5) TIMES_100(m, n##6) TIMES_100(m, n##7) \
	TIMES_100(m, n##8) TIMES_100(m, n##9)
#define EACH_MEMBER(m) TIMES_1000(m, 1) TIMES_1000(m, 2)

#define DEFINE_MEMBER(n) static __traceable void yard_crowd_##n(unsigned int index) { }
#define LIST_MEMBER(n) yard_crowd_##n,

EACH_MEMBER(DEFINE_MEMBER)

static void (*const members[])(unsigned int) = { EACH_MEMBER(LIST_MEMBER) };
/* clang-format on */

void crowd_call(unsigned int index)
{
	members[index % ARRAY_SIZE(members)](index);
}
