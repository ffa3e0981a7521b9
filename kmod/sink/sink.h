/* SPDX-License-Identifier: GPL-2.0 */
/* A sink is where a plan's hits go. Each has a folder here, and knows no source. */
#ifndef TAPLINE_SINK_SINK_H
#define TAPLINE_SINK_SINK_H

#include "run/generate.h"

struct sink {
	const char *name;
	/* Process context, no lock held. Checks @config, and sets program->sink_data. */
	int (*open)(struct program *program, const void *config);
	/* Optional. No hit is running any more. */
	void (*close)(struct program *program);
	record_writer *write;
	/* Optional. Without it, the quick path makes a record for write(). */
	sink_generator *generate;
	/* Optional. The program has its tap, which this may wrap. */
	void (*compiled)(struct program *program);
};

/*
 * The config of each is a struct ring_request. A trigger records its hit, then asks for a hold. The
 * last records nothing, but marks the task.
 */
extern const struct sink ring_sink, trigger_sink, mark_sink;
/* Its config is a struct span_request. */
extern const struct sink span_sink;
/* Its config is a struct stat_request. */
extern const struct sink stat_sink;
/* Its config is a struct registry_probe. */
extern const struct sink registry_sink;

#endif
