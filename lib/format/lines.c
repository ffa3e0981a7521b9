// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/lines.h"

struct source_frames frames_of_address(const struct formatter *out, uint64_t address,
				       bool may_be_probe)
{
	if (!out->namer.locate)
		return (struct source_frames){};
	return out->namer.locate(out->namer.context, address, may_be_probe);
}

static void write_name(struct formatter *out, const char *name)
{
	write_escaped(&out->writer, out->json ? ESCAPE_JSON : ESCAPE_QUOTED, name, strlen(name));
}

static void write_position(struct formatter *out, const struct source_frame *frame)
{
	if (!frame->file[0])
		return;
	WRITE_LITERAL(&out->writer, " at ");
	write_name(out, frame->file);
	if (!frame->line)
		return;
	write_char(&out->writer, ':');
	write_unsigned(&out->writer, frame->line);
}

void format_frames(struct formatter *out, struct source_frames frames)
{
	for (size_t i = 0; i < frames.count; i++) {
		if (i) {
			WRITE_LITERAL(&out->writer, " > ");
			write_name(out, frames.items[i].function);
		}
		write_position(out, &frames.items[i]);
	}
}

struct source_frames format_inlined_frames(struct formatter *out, struct source_frames frames)
{
	for (; frames.count > 1; frames.count--) {
		write_name(out, frames.items[frames.count - 1].function);
		WRITE_LITERAL(&out->writer, " (inlined)");
		write_position(out, &frames.items[frames.count - 1]);
		WRITE_LITERAL(&out->writer, "\n    ");
	}
	return frames;
}
