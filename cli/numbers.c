// SPDX-License-Identifier: GPL-2.0
#include "numbers.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "cli.h"

#define SECONDS_MAX INT32_MAX

/* Unlike strtoull(), it takes no sign, space or prefix. Returns the rest, or NULL on overflow. */
static const char *take_digits(const char *text, uint64_t *value)
{
	for (*value = 0; isdigit((unsigned char)*text); text++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text - '0', value))
			return NULL;
	return text;
}

int parse_count(const char *option, const char *text, uint64_t most, uint64_t *count)
{
	const char *rest = take_digits(text, count);

	if (!rest || *rest || !*count || *count > most)
		return fail_usage("%s needs a whole number from 1 to %" PRIu64 ", not \"%s\"",
				  option, most, text);
	return STATUS_OK;
}

int parse_size(const char *option, const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	const char *rest = take_digits(text, bytes);
	const char *unit = rest && *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;

	if (unit && !__builtin_mul_overflow(*bytes, 1ULL << 10 * (unit - units + 1), bytes))
		rest++;
	if (!rest || *rest || !*bytes)
		return fail_usage("%s needs a size such as 64K or 8M, not \"%s\"", option, text);
	return STATUS_OK;
}

int parse_seconds(const char *option, const char *text, uint64_t *ns)
{
	uint64_t seconds, weight = NS_PER_SECOND;
	const char *rest = take_digits(text, &seconds);

	if (!rest || seconds > SECONDS_MAX)
		return fail_usage("%s takes at most %d seconds", option, SECONDS_MAX);
	*ns = seconds * NS_PER_SECOND;
	if (*rest == '.')
		for (rest++; isdigit((unsigned char)*rest); rest++) {
			weight /= 10;
			*ns += weight * (*rest - '0');
		}
	if (*rest || !*ns)
		return fail_usage(
			"%s needs a number of seconds above 0, such as 10 or 0.5, not \"%s\"",
			option, text);
	return STATUS_OK;
}

uint64_t monotonic_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}
