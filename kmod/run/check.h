/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TAPLINE_RUN_CHECK_H
#define TAPLINE_RUN_CHECK_H

#include "abi/plan.h"
#include "env.h"

/* Returns 0 if the runner can follow these @size bytes safely, and -EINVAL if not. */
int plan_check(const struct tapline_plan *spec, size_t size);

/* The room that a record needs however short its strings are. */
size_t plan_least_record_size(const struct tapline_plan *spec);

#endif
