/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_UTIL_UNITS_H
#define TAPLINE_UTIL_UNITS_H

#include <stdint.h>

#define NS_PER_SECOND ((uint64_t)1000000000)
#define KIB ((uint64_t)1024)
#define MIB (1024 * KIB)

static inline uint64_t round_up_to(uint64_t size, uint64_t unit)
{
	return (size + unit - 1) / unit * unit;
}

#endif
