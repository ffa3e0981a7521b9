/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_SESSION_NOTICE_H
#define TAPLINE_SESSION_NOTICE_H

#include "session/clock.h"
#include "session/event.h"

#define NOTICE_TEXT_MAX 384

const char *plan_state_name(uint32_t state);
/* The result points into @module and @text. */
struct tapline_notice notice_describe(const struct tapline_module_notice *module, uint64_t time,
				      char text[NOTICE_TEXT_MAX]);
/* Returns @text. */
const char *notice_describe_suspend(const struct clock_suspend *suspend,
				    char text[NOTICE_TEXT_MAX]);

#endif
