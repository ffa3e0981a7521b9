// SPDX-License-Identifier: GPL-2.0
#include "run/check.h"

#include "abi/check.h"

int plan_check(const struct tapline_plan *spec, size_t size)
{
	return tapline_plan_check(spec, size, sizeof(struct pt_regs) / sizeof(u64));
}
