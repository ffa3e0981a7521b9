/* SPDX-License-Identifier: GPL-2.0 */
#ifndef WIDGET_H
#define WIDGET_H

#include <linux/types.h>

enum widget_route {
	WIDGET_DIRECT,
	WIDGET_AFTER_RESET,
};

struct widget_job {
	u32 id;
	enum widget_route route;
	char label[32];
};

int widget_reset(struct widget_job *job);
int widget_run(struct widget_job *job);

#endif
