// SPDX-License-Identifier: GPL-2.0
#include "made_up_memory.h"

#include <string.h>

/* What an address holds depends on its region. They repeat, in kernel and user memory. */
enum region {
	POINTERS,
	TEXTS,
	UNMAPPED,
	LONG_TEXTS,
	ENDLESS_TEXT,
	UNMAPPED_TOO,
	REGIONS
};

#define REGION_SIZE 0x20000ULL
#define KERNEL_HALF 0xffff800000000000ULL
#define TEXT_ROOM 32
#define LONG_TEXT_PERIOD 3001

const char *const made_up_texts[MADE_UP_TEXTS] = {
	"",
	"tap",
	"tapline",
	"taplines",
	"tap\033\xff\"\n",
	"fifteen-letters",
	"sixteen--letters",
	"a text of more than two words",
};

static uint64_t scramble(uint64_t seed)
{
	seed = (seed + 1) * 0x9e3779b97f4a7c15ULL;
	seed = (seed ^ seed >> 29) * 0xbf58476d1ce4e5b9ULL;
	return seed ^ seed >> 32;
}

static uint64_t region_start(uint64_t bits, enum region region)
{
	return (bits % 4 ? KERNEL_HALF : 0) + (REGIONS + region) * REGION_SIZE;
}

uint64_t made_up_pointers(uint64_t seed)
{
	uint64_t bits = scramble(seed);

	return region_start(bits, POINTERS) + (bits >> 8) % 4096 * sizeof(uint64_t);
}

uint64_t made_up_address(uint64_t seed)
{
	uint64_t bits = scramble(seed), place = bits >> 16;

	switch (bits >> 8 & 15) {
	case 0:
		return place % 2 ? 0 : region_start(bits, UNMAPPED);
	case 1:
		return region_start(bits, UNMAPPED) - 1 - place % (2 * TEXT_ROOM);
	case 2:
		/* Text that goes on into the next page. */
		return region_start(bits, LONG_TEXTS) + 4096 - place % 16;
	case 3:
		return region_start(bits, LONG_TEXTS) + place % LONG_TEXT_PERIOD;
	case 4:
		return region_start(bits, UNMAPPED_TOO) - place % 2 * 4096 - place % 40;
	case 5 ... 9:
		return region_start(bits, TEXTS) + place % 256 * TEXT_ROOM;
	default:
		return made_up_pointers(bits);
	}
}

/* Anything may follow a NUL. The last room of the region ends with one. */
static uint8_t text_byte(uint64_t address)
{
	const char *text = made_up_texts[address / TEXT_ROOM % MADE_UP_TEXTS];
	size_t at = address % TEXT_ROOM;

	if (at <= strlen(text))
		return text[at];
	return at == TEXT_ROOM - 1 ? 0 : scramble(address) % 24;
}

bool made_up_read(void *to, uint64_t address, size_t size)
{
	for (uint8_t *byte = to; size--; byte++, address++) {
		enum region region = address / REGION_SIZE % REGIONS;

		if (region == POINTERS)
			*byte = (address / 8 % 4 ? made_up_address :
						   made_up_pointers)(address / 8) >>
				address % 8 * 8;
		else if (region == TEXTS)
			*byte = text_byte(address);
		else if (region == LONG_TEXTS)
			*byte = address % LONG_TEXT_PERIOD ? 'a' + address % 23 : 0;
		else if (region == ENDLESS_TEXT)
			*byte = 'a' + address % 23;
		else
			return false;
	}
	return true;
}
