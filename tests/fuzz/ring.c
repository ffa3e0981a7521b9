// SPDX-License-Identifier: GPL-2.0
/* The ring's decoder, and the printing of whatever it accepts. */
#include <sys/mman.h>
#include <tapline/printer.h>

#include "fuzz.h"
#include "compile/probes.h"
#include "session/ring.h"
#include "util/cleanup.h"

#define PACKETS 4
#define RING_SIZE ((size_t)PACKETS * TAPLINE_PACKET_SIZE)
#define LOOKS 2

/* Only the start of each packet, so that mutations land where they matter. The rest is zero. */
struct input {
	struct {
		uint64_t head;
		uint64_t lost;
	} looks[LOOKS];
	char packets[PACKETS][512];
};

/* A record's id is its place here. */
static const char *const lines[] = {
	"f integers%return a d g $retval $caller c=b:char",
	"f find_item colour item->scores item->name +0(node):b3@1/16[2]",
	"f find_item $comm +0(names):string[2]",
};

static struct tapline_probes *probes[ARRAY_SIZE(lines)];
static struct record_layout by_id[ARRAY_SIZE(lines)];
static const struct record_layouts layouts = { by_id, ARRAY_SIZE(lines) };
static struct tapline_printer *printers[2];
static int output;

static void set_up(void)
{
	if (probes[0])
		return;
	for (size_t id = 0; id < ARRAY_SIZE(lines); id++) {
		const struct tapline_probe_options options = { sizeof(options), .stack = !id };

		if (tapline_probes_create(fuzz_kernel(), &options, &probes[id]) ||
		    tapline_probes_add(probes[id], lines[id], NULL))
			abort();
		by_id[id] = record_layout_of(tapline_probes_get(probes[id], 0));
	}
	output = memfd_create("output", 0);
	for (size_t json = 0; json < ARRAY_SIZE(printers); json++) {
		const struct tapline_printer_options options = { sizeof(options), .json = json };

		if (tapline_printer_create(output, &options, &printers[json]))
			abort();
	}
}

/* From a copy, so that the sanitizer sees a read that strays into the next record. */
static void print_record(const struct ring_reader *ring)
{
	const struct tapline_record *record = ring->item.record;
	AUTO_FREE struct tapline_record *copy = malloc(record->header.size);
	const struct tapline_event event = { .time = ring->item.time,
					     .task = &ring->packet.task,
					     .probe = by_id[record->header.id].probe,
					     .record = copy };

	memcpy(copy, record, record->header.size);
	for (size_t i = 0; i < ARRAY_SIZE(printers); i++)
		if (tapline_printer_event(printers[i], &event))
			abort();
}

static void check_output(void)
{
	AUTO_FREE char *text = NULL;
	off_t size;

	for (size_t i = 0; i < ARRAY_SIZE(printers); i++)
		if (tapline_printer_flush(printers[i]))
			abort();
	size = lseek(output, 0, SEEK_CUR);
	text = malloc(size + 1);
	if (pread(output, text, size, 0) != size || lseek(output, 0, SEEK_SET))
		abort();
	assert_inert(text, size);
}

static bool run_ring(const void *bytes, size_t size)
{
	AUTO_FREE char *data = calloc(1, RING_SIZE);
	struct tapline_ring_state state = { 0 };
	struct ring_reader ring = { .state = &state, .data = data, .size = RING_SIZE };
	struct input input = { 0 };
	size_t records = 0;
	int result = 0;

	set_up();
	memcpy(&input, bytes, size < sizeof(input) ? size : sizeof(input));
	for (size_t i = 0; i < PACKETS; i++)
		memcpy(data + i * TAPLINE_PACKET_SIZE, input.packets[i], sizeof(input.packets[i]));
	for (size_t look = 0; !result && look < LOOKS; look++) {
		state.head = input.looks[look].head;
		state.lost = input.looks[look].lost;
		result = ring_look(&ring, 0);
		while (!result && !(result = ring_advance(&ring, &layouts)) && ring.has_item) {
			if (ring.item.record)
				print_record(&ring);
			records += ring.item.record != NULL;
		}
		ring.released = ring.sequence;
	}
	assert(!result || result == -EBADMSG);
	check_output();
	return !result && records;
}

struct writing {
	struct input input;
	struct tapline_ring_state state;
	uint32_t id;
	unsigned int count;
};

/* One record to a packet, so that they fit the input, and the last are lost. */
static void write_record(const void *record, size_t size, void *context)
{
	struct writing *writing = context;

	if (size + sizeof(struct tapline_packet) + sizeof(struct tapline_task_record) >
	    sizeof(writing->input.packets[0]))
		return;
	machine_write(record, writing->id, true);
	writing->input.looks[writing->count > 0].head = writing->state.head;
	writing->input.looks[writing->count > 0].lost = writing->state.lost;
	writing->count++;
}

static void seed_rings(input_fn *take, void *context)
{
	set_up();
	for (uint32_t id = 0; id < ARRAY_SIZE(lines); id++) {
		const struct tapline_plan *spec = by_id[id].probe->plan;
		AUTO_FREE char *data = calloc(1, RING_SIZE);
		struct writing writing = { .id = id };

		machine_open_ring(&writing.state, data, RING_SIZE);
		for (int round = 0; round < 2; round++)
			machine_run(spec, tapline_plan_size(spec), write_record, &writing);
		for (size_t i = 0; i < PACKETS; i++)
			memcpy(writing.input.packets[i], data + i * TAPLINE_PACKET_SIZE,
			       sizeof(writing.input.packets[i]));
		take(&writing.input, sizeof(writing.input), context);
	}
}

const struct fuzz_target fuzz_ring = { "ring", run_ring, seed_rings };
