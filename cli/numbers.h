/* SPDX-License-Identifier: GPL-2.0 */
/* The time, and numbers in options. */
#ifndef TAPLINE_CLI_NUMBERS_H
#define TAPLINE_CLI_NUMBERS_H

#include <stdint.h>

#define NS_PER_SECOND ((uint64_t)1000000000)

/* Safe in a signal handler. */
uint64_t monotonic_ns(void);

/* These return an exit status; @option is for the message, such as "-d". */

/* From 1 to @most. */
int parse_count(const char *option, const char *text, uint64_t most, uint64_t *count);
/* Bytes, or a whole number of K, M or G. Never 0. */
int parse_size(const char *option, const char *text, uint64_t *bytes);
/* Such as 10 or 0.5. Never 0. */
int parse_seconds(const char *option, const char *text, uint64_t *ns);

#endif
