/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The stored form of a recording, as docs/reference/recording-format.md gives it. */
#ifndef TAPLINE_RECORDING_FORMAT_H
#define TAPLINE_RECORDING_FORMAT_H

#include "session/event.h"
#include "util/units.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are stored as they are held");

#define FORMAT_NAME "tapline-recording"
#define FORMAT_VERSION 3
#define FORMAT_VERSION_WITHOUT_PROGRAMS 2

/* CTF readers take every other file in the directory for a stream, but skip directories. */
#define METADATA_FILE "metadata"
#define OWN_DIRECTORY "tapline"
#define MANIFEST_FILE OWN_DIRECTORY "/manifest"
#define SYMBOLS_FILE OWN_DIRECTORY "/symbols"
#define COUNTERS_FILE OWN_DIRECTORY "/counters"
#define SCRATCH_FILE OWN_DIRECTORY "/scratch"

#define CTF_MAGIC 0xc1fc1fc1

/*
 * If the recorder is killed during a write, the file ends at a page boundary. Packets therefore do
 * not cross these blocks, unless one event needs more than a block.
 */
#define BLOCK_BYTES ((size_t)4096)
#define STORED_PACKET_MAX (3 * BLOCK_BYTES)

#define STREAMS_PER_CPU 4

enum stream_class {
	CLASS_RING,
	CLASS_ASIDE
};

/* Then the events, zeros up to a multiple of 8 bytes, a struct checksum, and padding. */
struct stored_packet {
	uint32_t magic;
	uint32_t stream_class;
	uint32_t instance;
	int32_t cpu; /* NO_CPU in CLASS_ASIDE */
	uint32_t content_bits;
	uint32_t packet_bits;
	uint64_t begin;
	uint64_t end;
	uint64_t discarded; /* by this stream, in all; a packet that raises it has no events */
	uint64_t sequence;
};

struct checksum {
	uint64_t sum;
	uint64_t sum_of_sums;
};

#define STORED_PACKET_MIN (sizeof(struct stored_packet) + sizeof(struct checksum))
#define STORED_EVENT_MAX (STORED_PACKET_MAX - STORED_PACKET_MIN)

/* An event starts with a word that has its class below the low bits of its time. */
#define CLASS_BITS 24
#define TIME_BITS 40
#define TIME_RANGE ((uint64_t)1 << TIME_BITS)

/*
 * Probe N has the event classes 2N and 2N + 1. An event takes the second if any of its values is cut
 * or unreadable, and each value then has one of these before it.
 */
enum mark {
	MARK_WHOLE,
	MARK_CUT,
	MARK_UNREADABLE
};

static inline uint64_t event_word(uint32_t event_class, uint64_t time)
{
	return time << CLASS_BITS | event_class;
}

/* @size is a multiple of 8. The seed is the manifest's, so another recording's packets fail. */
static inline struct checksum checksum_of(const void *bytes, size_t size, uint32_t seed)
{
	struct checksum result = { seed, 0 };

#pragma GCC unroll 16
	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)bytes + at, sizeof(word));
		result.sum += word;
		result.sum_of_sums += result.sum;
	}
	return result;
}

#endif
