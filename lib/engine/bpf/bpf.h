/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The engine that translates plans to eBPF, and so needs no module. */
#ifndef TAPLINE_ENGINE_BPF_BPF_H
#define TAPLINE_ENGINE_BPF_BPF_H

#include "engine/engine.h"

extern const struct engine_ops bpf_engine;

#endif
