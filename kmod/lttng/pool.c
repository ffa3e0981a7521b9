// SPDX-License-Identifier: GPL-2.0
/* LTTng learns a module's tracepoints once, as it loads, so their number is fixed. */
#include <linux/bitmap.h>
#include <linux/tracepoint.h>

#include "lttng/bridge.h"

/* The kernel calls these with its tracepoint lock held, and does not say for which tracepoint. */
static int first_user_comes(void)
{
	bridge_settle_later();
	return 0;
}

static void last_user_goes(void)
{
	bridge_settle_later();
}

#ifdef HAVE_TRACEPOINT_EXT
static struct tracepoint_ext callbacks = { .regfunc = first_user_comes,
					   .unregfunc = last_user_goes };
#define CALLBACKS .ext = &callbacks
#else
#define CALLBACKS .regfunc = first_user_comes, .unregfunc = last_user_goes
#endif

/* clang-format off */
#define ONE(digits)								\
	static struct tracepoint __tracepoint_tapline_lttng_##digits __used = {	\
		.name = "tapline_lttng_" #digits, CALLBACKS			\
	};									\
	__TRACEPOINT_ENTRY(tapline_lttng_##digits);
#define TIMES_4(n)	ONE(n##0) ONE(n##1) ONE(n##2) ONE(n##3)
#define TIMES_16(n)	TIMES_4(n##0) TIMES_4(n##1) TIMES_4(n##2) TIMES_4(n##3)
#define TIMES_64(n)	TIMES_16(n##0) TIMES_16(n##1) TIMES_16(n##2) TIMES_16(n##3)
#define TIMES_256(n)	TIMES_64(n##0) TIMES_64(n##1) TIMES_64(n##2) TIMES_64(n##3)

TIMES_256(0) TIMES_256(1) TIMES_256(2) TIMES_256(3)
static_assert(POOL_SIZE == 4 * 256);
/* clang-format on */

static DECLARE_BITMAP(taken, POOL_SIZE);

static struct tracepoint *pool_tracepoint(unsigned int index)
{
	return tracepoint_ptr_deref(&THIS_MODULE->tracepoints_ptrs[index]);
}

struct tracepoint *pool_take(void)
{
	unsigned int index = find_first_zero_bit(taken, POOL_SIZE);

	if (index == POOL_SIZE)
		return NULL;
	__set_bit(index, taken);
	return pool_tracepoint(index);
}

void pool_return(struct tracepoint *tracepoint)
{
	unsigned int index = 0;

	while (pool_tracepoint(index) != tracepoint)
		index++;
	__clear_bit(index, taken);
}
