/* SPDX-License-Identifier: GPL-2.0 */
/* Process context, while the program is detached. With no need for a gate, these do nothing. */
#ifndef TAPLINE_SINK_RING_GATE_H
#define TAPLINE_SINK_RING_GATE_H

#include "run/program.h"

struct rings;

/* Before the program is compiled, since it may change its scope. The rings have the marks it needs. */
int gate_create(struct program *program, struct rings *rings, u32 flags);
/* After it is compiled. */
void gate_install(struct program *program);
void gate_destroy(struct program *program);

#endif
