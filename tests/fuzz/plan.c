// SPDX-License-Identifier: GPL-2.0
/* The module's checker and its two runners. An input is a plan, as the ioctl takes it. */
#include "fuzz.h"
#include "session/packet.h"
#include "util/cleanup.h"

/* Whatever the runner writes, the reader must accept. */
static void decode_record(const void *record, size_t size, void *layout)
{
	static uint64_t packet[TAPLINE_PACKET_SIZE / sizeof(uint64_t)];
	const struct tapline_record *decoded;
	struct packet_cursor cursor;
	int result;

	packet_open(&cursor, packet);
	cursor.has_task = true;
	memcpy((char *)packet + cursor.at, record, size);
	result = packet_set_end(&cursor, cursor.at + size);
	if (!result)
		result = packet_next(&cursor, &(struct record_layouts){ layout, 1 }, &decoded);
	assert(result == 1 && cursor.at == cursor.end);
}

static bool run_spec(const struct tapline_plan *spec, size_t size)
{
	static struct field fields[TAPLINE_MAX_FIELDS];
	struct tapline_probe probe = { .fields = fields };
	struct record_layout layout;

	if (size >= sizeof(*spec) && size == tapline_plan_size(spec) &&
	    spec->field_count <= TAPLINE_MAX_FIELDS)
		probe.field_count = spec->field_count;
	for (size_t i = 0; i < probe.field_count; i++) {
		unsigned int kind = tapline_plan_fields(spec)[i].kind;

		fields[i].is_array = kind == TAPLINE_VALUE_BYTES || kind == TAPLINE_VALUE_STRINGS;
		fields[i].format = kind == TAPLINE_VALUE_WORD || kind == TAPLINE_VALUE_BYTES ?
					   FIELD_UNSIGNED :
					   FIELD_STRING;
	}
	layout = record_layout_of(&probe);
	return machine_run(spec, size, decode_record, &layout);
}

static bool run_plan(const void *bytes, size_t size)
{
	struct tapline_plan *spec = memcpy(malloc(size), bytes, size);
	bool is_accepted = run_spec(spec, size);

	if (!is_accepted && size >= sizeof(*spec)) {
		/* Few mutations keep the sizes in step, so let the data take up the difference. */
		spec->data_size += size - tapline_plan_size(spec);
		is_accepted = run_spec(spec, size);
	}
	free(spec);
	return is_accepted;
}

struct taker {
	input_fn *take;
	void *context;
};

static void compile_seed(const void *bytes, size_t size, void *context)
{
	char *line = strndup(bytes, size);
	struct tapline_probes *probes = fuzz_compile(line);
	const struct tapline_plan *spec = tapline_probes_get(probes, 0)->plan;
	const struct taker *taker = context;

	taker->take(spec, tapline_plan_size(spec), taker->context);
	tapline_probes_destroy(probes);
	free(line);
}

static void seed_plans(input_fn *take, void *context)
{
	fuzz_probe.seed(compile_seed, &(struct taker){ take, context });
}

const struct fuzz_target fuzz_plan = { "plan", run_plan, seed_plans };
