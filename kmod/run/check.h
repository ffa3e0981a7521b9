/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAPLINE_RUN_CHECK_H
#define TAPLINE_RUN_CHECK_H

#include "abi/plan.h"
#include "env.h"

/* Returns 0 if the runner can follow these @size bytes safely, and -EINVAL if not. */
int plan_check(const struct tapline_plan *spec, size_t size);

#endif
