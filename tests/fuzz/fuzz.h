/* SPDX-License-Identifier: GPL-2.0 */
/* The fuzzers' targets, which libFuzzer drives and a host test replays. A fault ends in abort(). */
#ifndef TAPLINE_TESTS_FUZZ_H
#define TAPLINE_TESTS_FUZZ_H

#include <assert.h>

#include "abi/ring.h"
#include "session/event.h"

typedef void input_fn(const void *bytes, size_t size, void *context);

struct fuzz_target {
	const char *name;
	/* Returns whether the input was well formed. */
	bool (*run)(const void *bytes, size_t size);
	/* Makes well-formed inputs. They are not files, which would go stale as abi/ changes. */
	void (*seed)(input_fn *take, void *context);
};

extern const struct fuzz_target fuzz_probe, fuzz_plan, fuzz_ring;

/* ---- kernel.c: compiling for the host tests' made-up kernel ---- */

struct tapline_target *fuzz_kernel(void);
/* @line must compile. */
struct tapline_probes *fuzz_compile(const char *line);
/* Output must hold nothing that a terminal acts on. */
void assert_inert(const char *text, size_t size);

/* ---- machine.c: the module's checker, runners and ring writer ---- */

/* False if the checker refuses it. Otherwise compares the runners on it, and hands over each record. */
bool machine_run(const struct tapline_plan *spec, size_t size, input_fn *take, void *context);

/* A ring for machine_write(), in the caller's memory. */
void machine_open_ring(struct tapline_ring_state *state, void *data, size_t size);
/* Opens a packet first if @starts_packet. The record is lost if there is none left. */
void machine_write(const struct tapline_record *record, uint32_t id, bool starts_packet);

#endif
