/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that is a function of the address, so that whatever a plan reads can be read again. */
#ifndef TAPLINE_TESTS_MADE_UP_MEMORY_H
#define TAPLINE_TESTS_MADE_UP_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* An address in kernel or user memory. Most can be read, and many are just before one that cannot. */
uint64_t made_up_address(uint64_t seed);
/* An address of more addresses that can be read, but for a few. */
uint64_t made_up_pointers(uint64_t seed);
/* False if a byte is not mapped. */
bool made_up_read(void *to, uint64_t address, size_t size);

/* Among the texts there. */
extern const char *const made_up_texts[];
#define MADE_UP_TEXTS 8

#endif
