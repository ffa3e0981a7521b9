/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The lines of a manifest that give a field's meaning. */
#ifndef TAPLINE_RECORDING_MEANING_LINES_H
#define TAPLINE_RECORDING_MEANING_LINES_H

#include "compile/probe.h"
#include "recording/table.h"

/* Writes nothing for NULL. */
void meaning_write_lines(struct table_writer *table, const struct meaning *meaning);

/* For the last field of @probe, which may be NULL. It passes over lines of any other kind. */
int meaning_read_line(struct tapline_probe *probe, const struct table_line *line);

#endif
