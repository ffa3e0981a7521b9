/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DEMO_EXITS_H
#define DEMO_EXITS_H

#include "../demo.h"

int demo_run_claim(const struct demo_argument *argument);
int demo_run_patch(const struct demo_argument *argument);
int demo_run_release(const struct demo_argument *argument);
int demo_run_rivals(const struct demo_argument *argument);

#endif
