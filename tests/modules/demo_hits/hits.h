/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DEMO_HITS_H
#define DEMO_HITS_H

#include "../demo.h"

enum demo_context {
	DEMO_TASK,
	DEMO_SOFTIRQ,
	DEMO_IRQ,
	DEMO_NMI,
	DEMO_CONTEXTS
};

void demo_fire(enum demo_context context, long count);

int demo_contexts_create(void);
void demo_contexts_destroy(void);
int demo_run_task(const struct demo_argument *argument);
int demo_run_softirq(const struct demo_argument *argument);
int demo_run_irq(const struct demo_argument *argument);
int demo_run_nmi(const struct demo_argument *argument);
int demo_run_nested(const struct demo_argument *argument);

int demo_run_park(const struct demo_argument *argument);
int demo_run_wake(const struct demo_argument *argument);

#endif
