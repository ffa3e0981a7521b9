/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Describes the streams to other programs, in CTF 1.8. tapline itself reads the manifest. */
#ifndef TAPLINE_RECORDING_METADATA_H
#define TAPLINE_RECORDING_METADATA_H

#include "recording/manifest.h"
#include "recording/symbol_log.h"

/* It may be written again, once the log has more symbols. */
int metadata_write(const struct manifest *manifest, const struct symbol_log *log,
		   const struct directory *directory, struct tapline_error **error);
/*
 * For a recording that has no hash of the file: -EBADMSG unless it is text that starts and ends as
 * tapline's does. It gives another negative errno if it cannot be read.
 */
int metadata_check(const struct directory *directory);

#endif
