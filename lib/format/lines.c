// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/lines.h"

struct source_frames frames_of_address(const struct formatter *out, uint64_t address,
				       bool may_be_probe)
{
	if (!out->namer.locate)
		return (struct source_frames){};
	return out->namer.locate(out->namer.context, address, may_be_probe);
}

static void write_position(struct formatter *out, const struct source_frame *frame)
{
	if (!frame->file[0])
		return;
	WRITE_LITERAL(&out->writer, " at ");
	format_bare(out, frame->file);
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
			format_bare(out, frames.items[i].function);
		}
		write_position(out, &frames.items[i]);
	}
}

struct source_frames format_inlined_frames(struct formatter *out, struct source_frames frames)
{
	for (; frames.count > 1; frames.count--) {
		format_bare(out, frames.items[frames.count - 1].function);
		WRITE_LITERAL(&out->writer, " (inlined)");
		write_position(out, &frames.items[frames.count - 1]);
		WRITE_LITERAL(&out->writer, "\n    ");
	}
	return frames;
}
