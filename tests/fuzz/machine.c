// SPDX-License-Identifier: GPL-2.0
#include "fuzz.h"
#include "sink/ring/ring.h"
#include "twins.h"

#define HITS_FOR_EACH_SINK 4

static struct ring ring;

bool machine_run(const struct tapline_plan *spec, size_t size, input_fn *take, void *context)
{
	struct twins_run run = { size, HITS_FOR_EACH_SINK, take, context, { 0 } };

	return twins_compare(spec, size, &run);
}

void machine_open_ring(struct tapline_ring_state *state, void *data, size_t size)
{
	ring_init(&ring, state, data, size, 0, 0);
}

void machine_write(const struct tapline_record *record, uint32_t id, bool starts_packet)
{
	struct tapline_record *room;

	ring_mark_busy(&ring);
	if (starts_packet && !ring_turn_packet(&ring, 0))
		return;
	room = ring_reserve(&ring, record->header.size, starts_packet, 0);
	if (!room)
		return;
	memcpy(room, record, record->header.size);
	room->header.id = id;
	room->time = ring.state->head;
	ring_publish(&ring, (unsigned long)room + record->header.size);
}
