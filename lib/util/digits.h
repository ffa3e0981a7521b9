/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * Numbers to text, eight digits at a time in the bytes of one word. Each put_ function returns the
 * end of its text, but may scribble on any of the NUMBER_ROOM bytes at @out.
 */
#ifndef TAPLINE_UTIL_DIGITS_H
#define TAPLINE_UTIL_DIGITS_H

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define NUMBER_ROOM 24
#define EIGHT_DIGITS 100000000
#define EACH_BYTE(value) (0x0101010101010101U * (value))

/* Stores the digits that follow the first @skip; the first digit is in the lowest byte. */
static inline char *put_characters(char *out, uint64_t characters, unsigned int skip)
{
	characters = htole64(characters >> 8 * skip);
	memcpy(out, &characters, sizeof(characters));
	return out + sizeof(characters) - skip;
}

/* The last digit counts even if it is a zero. */
static inline unsigned int leading_zeros(uint64_t digits)
{
	return (unsigned int)__builtin_ctzll(digits | 1ULL << 56) / 8;
}

/* Splits @value, below EIGHT_DIGITS, in halves three times; each product divides every part. */
static inline uint64_t decimal_digits(uint32_t value)
{
	uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
	uint64_t hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
	uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
	uint64_t tens = twos * 103 >> 10 & 0x000f000f000f000f;

	return tens | (twos - 10 * tens) << 8;
}

static inline char *put_eight_digits(char *out, uint32_t value)
{
	return put_characters(out, decimal_digits(value) + EACH_BYTE('0'), 0);
}

/* @value is below EIGHT_DIGITS. */
static inline char *put_small(char *out, uint32_t value)
{
	uint64_t digits = decimal_digits(value);

	return put_characters(out, digits + EACH_BYTE('0'), leading_zeros(digits));
}

static inline char *put_unsigned(char *out, uint64_t value)
{
	uint64_t high = value / EIGHT_DIGITS;

	if (value < EIGHT_DIGITS)
		return put_small(out, value);
	if (high < EIGHT_DIGITS)
		out = put_small(out, high);
	else
		out = put_eight_digits(put_small(out, high / EIGHT_DIGITS), high % EIGHT_DIGITS);
	return put_eight_digits(out, value % EIGHT_DIGITS);
}

static inline uint64_t hex_digits(uint32_t value)
{
	uint64_t spread = value;

	spread = (spread | spread << 16) & 0x0000ffff0000ffff;
	spread = (spread | spread << 8) & 0x00ff00ff00ff00ff;
	return __builtin_bswap64((spread | spread << 4) & EACH_BYTE(0xf));
}

static inline uint64_t hex_characters(uint64_t digits)
{
	uint64_t is_letter = (digits + EACH_BYTE(6)) >> 4 & EACH_BYTE(1);

	return digits + EACH_BYTE('0') + is_letter * ('a' - '0' - 10);
}

static inline char *put_hex(char *out, uint64_t value)
{
	uint32_t high = value >> 32;
	uint64_t first = hex_digits(high ? high : value);

	out = put_characters(mempcpy(out, "0x", 2), hex_characters(first), leading_zeros(first));
	return high ? put_characters(out, hex_characters(hex_digits(value)), 0) : out;
}

#endif
