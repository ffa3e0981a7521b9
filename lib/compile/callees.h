/* SPDX-License-Identifier: LGPL-2.1-or-later */
#ifndef TAPLINE_COMPILE_CALLEES_H
#define TAPLINE_COMPILE_CALLEES_H

#include "compile/probe.h"

/* Whether it runs on the way out of an interrupt, when that is no longer counted as one. */
bool probe_ends_interrupt(const struct tapline_probe *probe);

#endif
