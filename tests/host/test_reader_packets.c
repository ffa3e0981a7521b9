// SPDX-License-Identifier: GPL-2.0
/* A damaged packet is an error, and whatever passes can be printed without a wild read. */
#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>
#include <tapline/printer.h>

#include "abi/ring.h"
#include "records.h"
#include "session/packet.h"

#define FIRST_RECORD (sizeof(struct tapline_packet) + sizeof(struct tapline_task_record))

static struct field fields[] = {
	{ .label = "n", .format = FIELD_SIGNED, .size = 4 },
	{ .label = "text", .format = FIELD_STRING },
	{ .label = "texts", .format = FIELD_STRING, .is_array = true, .count = 2 },
	{ .label = "array", .format = FIELD_HEX, .size = 4, .is_array = true },
	{ .label = "stack", .format = FIELD_STACK },
};
static struct tapline_probe probe = { "test/all", "all", .fields = fields, .field_count = 5 };

struct packet {
	uint64_t words[TAPLINE_PACKET_SIZE / 8];
	uint32_t used;
};

static void put(struct packet *packet, const void *bytes, size_t size)
{
	memcpy((char *)packet->words + packet->used, bytes, size);
	packet->used += size;
}

static void fill(struct packet *packet, int count)
{
	struct tapline_task_record task = { { TAPLINE_RECORD_TASK, sizeof(task), 0 }, 1, 2, "sh" };
	static struct draft_record draft;

	*packet = (struct packet){ .used = sizeof(struct tapline_packet) };
	put(packet, &task, sizeof(task));
	for (int i = 0; i < count; i++) {
		uint64_t refs[2];

		draft_start(&draft, 0, 5);
		draft_set(&draft, 1, draft_append(&draft, "hello", 5, 0));
		refs[0] = draft_append(&draft, "one", 3, TAPLINE_REF_CUT);
		refs[1] = draft_append(&draft, "", 0, TAPLINE_REF_FAULT);
		draft_set(&draft, 2, draft_append(&draft, refs, sizeof(refs), 0));
		draft_set(&draft, 3, draft_append(&draft, "12345678", 8, 0));
		draft_set(&draft, 4, draft_append(&draft, refs, sizeof(refs), 0));
		if (i % 2)
			draft_fault(&draft, i % 5);
		draft_finish(&draft);
		put(packet, &draft, draft.record.header.size);
	}
}

/* Returns how many records it printed, or an error. Each is copied, so that ASan guards its ends. */
static int decode(const struct packet *packet)
{
	struct record_layout by_id[] = { record_layout_of(&probe), { 0 } };
	const struct record_layouts layouts = { by_id, 2 };
	int null = open("/dev/null", O_WRONLY), count = 0, result;
	void *bytes = memcpy(malloc(packet->used), packet->words, packet->used);
	const struct tapline_record *record;
	struct tapline_printer *printer;
	struct packet_cursor cursor;

	assert_int_equal(tapline_printer_create(null, NULL, &printer), 0);
	packet_open(&cursor, bytes);
	assert_int_equal(packet_set_end(&cursor, packet->used), 0);
	for (; (result = packet_next(&cursor, &layouts, &record)) > 0; count++) {
		void *copy = memcpy(malloc(record->header.size), record, record->header.size);
		struct tapline_event event = { .task = &cursor.task,
					       .probe = &probe,
					       .record = copy };

		assert_int_equal(tapline_printer_event(printer, &event), 0);
		free(copy);
	}
	tapline_printer_destroy(printer);
	free(bytes);
	close(null);
	return result ? result : count;
}

static void each_kind_of_damage_is_refused(void **state)
{
	enum {
		FIELDS = FIRST_RECORD + 16,
		DATA = FIELDS + 5 * 8
	};
	static const struct {
		size_t at;
		uint16_t value;
	} damages[] = {
		{ sizeof(struct tapline_packet), 0 }, /* no task record first */
		{ sizeof(struct tapline_packet) + 4, 0 }, /* a task record of no size */
		{ FIRST_RECORD, 1 }, /* the id of a plan with another sink */
		{ FIRST_RECORD, 2 }, /* an unknown id */
		{ FIRST_RECORD + 4, 0 },
		{ FIRST_RECORD + 4, 48 }, /* too small for its fields */
		{ FIRST_RECORD + 4, 60 },
		{ FIRST_RECORD + 4, 8000 },
		{ FIRST_RECORD + 6, 2 }, /* an unknown flag */
		{ FIELDS + 8, 8 }, /* a ref into the header */
		{ FIELDS + 8, 57 },
		{ FIELDS + 8, 0xfff8 },
		{ FIELDS + 8 + 2, 0xffff },
		{ FIELDS + 8 + 4, 8 }, /* an unknown flag of a ref */
		{ FIELDS + 16 + 2, 12 }, /* one and a half refs */
		{ DATA + 24 + 2, 4000 }, /* a long string within the array */
	};
	static struct packet packet;

	(void)state;
	fill(&packet, 4);
	assert_int_equal(decode(&packet), 4);
	for (size_t i = 0; i < sizeof(damages) / sizeof(damages[0]); i++) {
		fill(&packet, 4);
		memcpy((char *)packet.words + damages[i].at, &damages[i].value, 2);
		if (decode(&packet) != -EBADMSG)
			fail_msg("damage %zu passed", i);
	}
}

static void random_damage_never_causes_a_wild_read(void **state)
{
	static struct packet sound, packet;
	uint64_t random = 1;
	int refused = 0;

	(void)state;
	fill(&sound, 3);
	for (int round = 0; round < 6000; round++) {
		packet = sound;
		for (int n = 1 + round % 4; n; n--)
			((uint8_t *)packet.words)[next_random(&random) % packet.used] ^=
				round % 3 ? 1ULL << next_random(&random) % 8 : next_random(&random);
		if (round % 16 == 0)
			packet.used -= 8 * (next_random(&random) % 20);
		refused += decode(&packet) < 0;
	}
	assert_in_range(refused, 1000, 5000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_kind_of_damage_is_refused),
		cmocka_unit_test(random_damage_never_causes_a_wild_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
