/* SPDX-License-Identifier: GPL-2.0 */
/* Counters in words and in JSON. */
#ifndef TAPLINE_CLI_SUMMARY_H
#define TAPLINE_CLI_SUMMARY_H

#include "cli.h"

/* Members of an object, without its braces. For one probe they start with its event and text. */
void counters_print_json(const struct tapline_tally *tally, size_t index, struct json *json);

void summary_print_json(const struct tapline_tally *tally, FILE *stream);
/* @ring_size is for the advice on losses. */
void summary_print_text(const struct tapline_tally *tally, uint64_t ring_size, FILE *stream);

#endif
