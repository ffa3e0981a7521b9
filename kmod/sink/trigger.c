// SPDX-License-Identifier: GPL-2.0
/* Records a hit like any other, then stops the rings from overwriting what led up to it. */
#include "plan/hit.h"
#include "ring/rings.h"

static int trigger_open(struct plan *plan, const void *config, size_t size)
{
	plan->rings_to_hold = (struct rings *)config;
	return ring_sink.open(plan, config, size);
}

/* Context: see tap_handler. */
static void trigger_write(const struct hit *hit, struct tapline_record *record)
{
	ring_sink.write(hit, record);
	rings_ask_for_hold(hit->plan->rings_to_hold);
}

const struct sink trigger_sink = {
	.name = "trigger",
	.open = trigger_open,
	.write = trigger_write,
};
