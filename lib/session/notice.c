// SPDX-License-Identifier: LGPL-2.1-or-later
/* Puts a module's coming or going, or a suspend, into words. */
#include "session/notice.h"

#include "engine/module/device.h"
#include "util/cleanup.h"
#include "util/units.h"

const char *plan_state_name(uint32_t state)
{
	static const char *const names[] = {
		[TAPLINE_STATE_IDLE] = "idle",	 [TAPLINE_STATE_PENDING] = "pending",
		[TAPLINE_STATE_ARMED] = "armed", [TAPLINE_STATE_GONE] = "gone",
		[TAPLINE_STATE_STALE] = "stale", [TAPLINE_STATE_FAILED] = "failed",
	};

	return state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

static const char *what_happened(const struct tapline_module_notice *module)
{
	if (module->state == TAPLINE_STATE_GONE)
		return module->init_only ? "freed its init code" : "was unloaded";
	return module->state == TAPLINE_STATE_STALE ? "was loaded, but is another build" :
						      "was loaded";
}

static const char *consequence(const struct tapline_module_notice *module)
{
	switch (module->state) {
	case TAPLINE_STATE_ARMED:
		return "armed";
	case TAPLINE_STATE_GONE:
		return "waiting for it to be loaded again";
	case TAPLINE_STATE_STALE:
		return "stale and not armed; restart tapline to trace this build";
	default:
		return "not armed: ";
	}
}

struct tapline_notice notice_describe(const struct tapline_module_notice *module, uint64_t time,
				      char text[NOTICE_TEXT_MAX])
{
	char skipped[48] = "";

	if (module->skipped)
		snprintf(skipped, sizeof(skipped), " (%u earlier notices were dropped)",
			 module->skipped);
	snprintf(text, NOTICE_TEXT_MAX, "module %s %s: %u probe%s %s%s%s", module->module,
		 what_happened(module), module->count, module->count == 1 ? " is" : "s are",
		 consequence(module),
		 module->state == TAPLINE_STATE_FAILED ? refusal_reason(module->error) : "",
		 skipped);
	return (struct tapline_notice){
		.time = time,
		.message = text,
		.module = module->module,
		.state = plan_state_name(module->state),
		.probe_count = module->count,
	};
}

const char *notice_describe_suspend(const struct clock_suspend *suspend, char text[NOTICE_TEXT_MAX])
{
	snprintf(text, NOTICE_TEXT_MAX,
		 "the machine was suspended for %.1f s: times leave that out, as CLOCK_MONOTONIC "
		 "does, but a duration across it includes it%s",
		 (double)suspend->ns / NS_PER_SECOND,
		 suspend->is_blurred ?
			 "; tapline was not reading then, so nearby times may be off" :
			 "");
	return text;
}
