// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <string.h>

#include "cli.h"

#define RING_SIZE_MAX ((uint64_t)1 << 30)
/* With more probes than this, text lists only those that lost something. */
#define LISTED_PROBES_MAX 20

static const struct {
	const char *cause;
	const char *advice;
} advice[] = {
	{ "nesting", "hits came inside too many others; probe fewer low-level functions at once" },
	{ "table_full", "there were too many keys; raise --keys" },
	{ "spans_full", "too many spans were open at once; raise --spans" },
	{ "sink", "the other tracer would not take them; enlarge its buffer" },
};

void counters_print_json(const struct tapline_tally *tally, size_t index, struct json *json)
{
	uint64_t surplus = tapline_tally_number(tally, index, TAPLINE_TALLY_SURPLUS);
	const char *cause;

	if (index != TAPLINE_TALLY_ALL) {
		json_string(json, "event", tapline_tally_text(tally, index, TAPLINE_TALLY_EVENT));
		json_string(json, "probe", tapline_tally_text(tally, index, TAPLINE_TALLY_PROBE));
	}
	json_unsigned(json, "hits", tapline_tally_number(tally, index, TAPLINE_TALLY_HITS));
	json_unsigned(json, "filtered", tapline_tally_number(tally, index, TAPLINE_TALLY_FILTERED));
	json_unsigned(json, "recorded", tapline_tally_number(tally, index, TAPLINE_TALLY_RECORDED));
	json_unsigned(json, "lost", tapline_tally_number(tally, index, TAPLINE_TALLY_LOST));
	json_unsigned(json, "faults", tapline_tally_number(tally, index, TAPLINE_TALLY_FAULTS));
	if (surplus)
		json_unsigned(json, "surplus", surplus);
	if (index == TAPLINE_TALLY_ALL)
		return;
	json_begin_object(json, "losses");
	for (unsigned int i = 0; (cause = tapline_loss_name(i)); i++)
		json_unsigned(json, cause, tapline_tally_lost(tally, index, i));
	json_end_object(json);
}

void summary_print_json(const struct tapline_tally *tally, FILE *stream)
{
	const char *engine = tapline_tally_text(tally, TAPLINE_TALLY_ALL, TAPLINE_TALLY_ENGINE);
	struct json json = { .stream = stream };

	json_begin_object(&json, NULL);
	json_begin_object(&json, "summary");
	counters_print_json(tally, TAPLINE_TALLY_ALL, &json);
	if (engine)
		json_string(&json, "engine", engine);
	json_begin_array(&json, "probes");
	for (size_t i = 0; i < tapline_tally_count(tally); i++) {
		json_begin_object(&json, NULL);
		counters_print_json(tally, i, &json);
		json_end_object(&json);
	}
	json_end_array(&json);
	json_end_object(&json);
	json_end_object(&json);
	json_end_line(&json);
}

static void print_counters(const struct tapline_tally *tally, size_t index, FILE *stream)
{
	uint64_t hits = tapline_tally_number(tally, index, TAPLINE_TALLY_HITS);
	uint64_t faults = tapline_tally_number(tally, index, TAPLINE_TALLY_FAULTS);

	fprintf(stream,
		"%" PRIu64 " hits: %" PRIu64 " recorded, %" PRIu64 " filtered, %" PRIu64 " lost",
		hits, tapline_tally_number(tally, index, TAPLINE_TALLY_RECORDED),
		tapline_tally_number(tally, index, TAPLINE_TALLY_FILTERED),
		tapline_tally_number(tally, index, TAPLINE_TALLY_LOST));
	if (faults)
		fprintf(stream, "; %" PRIu64 " value%s could not be read", faults,
			faults == 1 ? "" : "s");
}

static void print_probe(const struct tapline_tally *tally, size_t index, FILE *stream)
{
	const char *cause;

	fputs("  ", stream);
	tapline_print_text(tapline_tally_text(tally, index, TAPLINE_TALLY_EVENT), stream);
	fputs(": ", stream);
	print_counters(tally, index, stream);
	for (unsigned int i = 0; (cause = tapline_loss_name(i)); i++)
		if (tapline_tally_lost(tally, index, i))
			fprintf(stream, " (%s %" PRIu64 ")", cause,
				tapline_tally_lost(tally, index, i));
	putc('\n', stream);
}

static void print_ring_advice(uint64_t ring_size, FILE *stream)
{
	uint64_t kib = (ring_size * 4 < RING_SIZE_MAX ? ring_size * 4 : RING_SIZE_MAX) / 1024;

	fputs("events came faster than they were read; narrow the filter", stream);
	if (ring_size < RING_SIZE_MAX)
		fprintf(stream, ", or try -b %" PRIu64 "%c", kib < 1024 ? kib : kib / 1024,
			kib < 1024 ? 'K' : 'M');
}

static void print_advice(const char *cause, uint64_t count, uint64_t ring_size, FILE *stream)
{
	fprintf(stream, "  %" PRIu64 " lost (%s): ", count, cause);
	if (!strcmp(cause, "ring_full"))
		print_ring_advice(ring_size, stream);
	for (size_t i = 0; i < ARRAY_SIZE(advice); i++)
		if (!strcmp(cause, advice[i].cause))
			fputs(advice[i].advice, stream);
	putc('\n', stream);
}

/*
 * Adds up the missed hits of all probes that have this @reason. Returns 0 if a probe before @first
 * is among them, since the sum has then been printed already.
 */
static uint64_t missed_for(const struct tapline_tally *tally, size_t first, unsigned int cause,
			   const char *reason)
{
	uint64_t missed = 0;

	for (size_t i = 0; i < tapline_tally_count(tally); i++) {
		if (!strcmp(reason, tapline_tally_text(tally, i, TAPLINE_TALLY_MISSED_REASON)))
			missed += tapline_tally_lost(tally, i, cause);
		if (missed && i < first)
			return 0;
	}
	return missed;
}

/* Each route misses hits in its own way, so each has a line. */
static void print_missed_advice(const struct tapline_tally *tally, unsigned int cause, FILE *stream)
{
	for (size_t i = 0; i < tapline_tally_count(tally); i++) {
		const char *reason = tapline_tally_text(tally, i, TAPLINE_TALLY_MISSED_REASON);
		uint64_t missed = tapline_tally_lost(tally, i, cause) ?
					  missed_for(tally, i, cause, reason) :
					  0;

		if (missed)
			fprintf(stream, "  %" PRIu64 " lost (missed): %s\n", missed, reason);
	}
}

void summary_print_text(const struct tapline_tally *tally, uint64_t ring_size, FILE *stream)
{
	uint64_t surplus = tapline_tally_number(tally, TAPLINE_TALLY_ALL, TAPLINE_TALLY_SURPLUS);
	size_t count = tapline_tally_count(tally);
	const char *cause;

	print_counters(tally, TAPLINE_TALLY_ALL, stream);
	putc('\n', stream);
	for (size_t i = 0; count > 1 && i < count; i++)
		if (count <= LISTED_PROBES_MAX ||
		    tapline_tally_number(tally, i, TAPLINE_TALLY_LOST))
			print_probe(tally, i, stream);
	if (surplus)
		fprintf(stream,
			"  %" PRIu64
			" of the filtered hits came after the last event that -n allowed\n",
			surplus);
	for (unsigned int i = 0; (cause = tapline_loss_name(i)); i++)
		if (!strcmp(cause, "missed"))
			print_missed_advice(tally, i, stream);
		else if (tapline_tally_lost(tally, TAPLINE_TALLY_ALL, i))
			print_advice(cause, tapline_tally_lost(tally, TAPLINE_TALLY_ALL, i),
				     ring_size, stream);
}
