// SPDX-License-Identifier: LGPL-2.1-or-later
#include "format/value.h"

#include "format/compound.h"
#include "format/lines.h"
#include "util/order.h"

static void format_name(struct formatter *out, const char *name)
{
	for (const char *end; out->is_folded && (end = strchr(name, ';')); name = end + 1) {
		write_escaped(&out->writer, quoted_style(out), name, end - name);
		WRITE_LITERAL(&out->writer, "\\x3b");
	}
	format_bare(out, name);
}

static void format_fault(struct formatter *out)
{
	if (out->json)
		WRITE_LITERAL(&out->writer, "null");
	else
		WRITE_LITERAL(&out->writer, "(fault)");
}

static void format_cut(struct formatter *out, bool cut)
{
	if (cut && !out->json)
		WRITE_LITERAL(&out->writer, "...");
}

static struct source_frames shown_frames(const struct formatter *out, uint64_t address,
					 bool may_be_probe)
{
	return out->namer.shows_lines ? frames_of_address(out, address, may_be_probe) :
					(struct source_frames){};
}

static void format_address(struct formatter *out, uint64_t address, struct source_frames frames)
{
	struct symbol_match match;

	quote_if_json(out);
	if (out->namer.find && out->namer.find(out->namer.context, address, &match)) {
		format_name(out, match.name);
		write_char(&out->writer, '+');
		write_hex(&out->writer, match.offset);
		if (match.module) {
			WRITE_LITERAL(&out->writer, " [");
			format_name(out, match.module);
			write_char(&out->writer, ']');
		}
		format_frames(out, frames);
	} else {
		write_hex(&out->writer, address);
	}
	quote_if_json(out);
}

void format_frame(struct formatter *out, uint64_t address, bool is_innermost)
{
	format_address(out, address, shown_frames(out, address, is_innermost));
}

static void format_char(struct formatter *out, char byte)
{
	if (out->json) {
		write_quoted(&out->writer, ESCAPE_JSON, &byte, 1);
		return;
	}
	write_char(&out->writer, '\'');
	if (byte == '\'' || byte == '\\')
		write_char(&out->writer, '\\');
	write_escaped(&out->writer, ESCAPE_PLAIN, &byte, 1);
	write_char(&out->writer, '\'');
}

/* Of several names for one value, the first. */
static const char *enumerator_name(const struct field *field, int64_t value)
{
	size_t at = PARTITION_POINT(i, field->enumerator_count,
				    field->enumerators[i].value < value);

	if (at == field->enumerator_count || field->enumerators[at].value != value)
		return NULL;
	return field->enumerators[at].name;
}

static void format_number(struct formatter *out, const struct field *field, uint64_t value)
{
	if (field_is_signed(field))
		write_signed(&out->writer, (int64_t)value);
	else
		write_unsigned(&out->writer, value);
}

static void format_enum(struct formatter *out, const struct field *field, uint64_t value)
{
	const char *name = enumerator_name(field, (int64_t)value);

	if (name) {
		quote_if_json(out);
		format_name(out, name);
		quote_if_json(out);
	} else {
		format_number(out, field, value);
	}
}

static void format_errno(struct formatter *out, const struct field *field, uint64_t word)
{
	const char *name = name_of_error(field, word);

	if (!name)
		return;
	WRITE_LITERAL(&out->writer, " (");
	write_text(&out->writer, name);
	write_char(&out->writer, ')');
}

static __attribute__((noinline)) void format_any_word(struct formatter *out,
						      const struct field *field, uint64_t word)
{
	uint64_t value = field_narrow(field, word);

	switch (field->format) {
	case FIELD_HEX:
		quote_if_json(out);
		write_hex(&out->writer, value);
		quote_if_json(out);
		break;
	case FIELD_CHAR:
		format_char(out, (char)value);
		break;
	case FIELD_ENUM:
		format_enum(out, field, value);
		break;
	case FIELD_SYMBOL:
		format_address(out, value, shown_frames(out, value, true));
		break;
	case FIELD_IP4:
		format_ip4(out, value);
		break;
	default:
		format_number(out, field, value);
	}
	if (field->is_errno && !out->json)
		format_errno(out, field, word);
}

/* The common kinds take a short way. */
void format_word(struct formatter *out, const struct field *field, uint64_t word)
{
	if (field->format == FIELD_UNSIGNED && !field->is_errno)
		write_unsigned(&out->writer, extend_bits(word, 8U * field->size, false));
	else if (field->format == FIELD_SIGNED && !field->is_errno)
		write_signed(&out->writer, (int64_t)extend_bits(word, 8U * field->size, true));
	else if (field->format == FIELD_HEX && !field->is_errno && !out->json)
		write_hex(&out->writer, extend_bits(word, 8U * field->size, false));
	else
		format_any_word(out, field, word);
}

void format_string(struct formatter *out, struct blob text)
{
	if (text.fault) {
		format_fault(out);
		return;
	}
	write_quoted(&out->writer, quoted_style(out), text.bytes, text.size);
	format_cut(out, text.cut);
}

static uint64_t load_element(const char *bytes, size_t size)
{
	union {
		uint8_t u8;
		uint16_t u16;
		uint32_t u32;
		uint64_t u64;
	} element = { .u64 = 0 };

	memcpy(&element, bytes, size);
	if (size <= 2)
		return size == 1 ? element.u8 : element.u16;
	return size == 4 ? element.u32 : element.u64;
}

/* Returns whether the element was cut short. */
static bool format_element(struct formatter *out, const struct field *field,
			   const struct tapline_record *record, const char *bytes)
{
	uint64_t word;

	if (field->format == FIELD_STRING) {
		struct blob text = record_follow(record, ref_at(bytes));

		format_string(out, text);
		return text.cut;
	}
	word = load_element(bytes, field->size);
	if (field->bit_count)
		word = extend_bits(word >> field->bit_offset, field->bit_count,
				   field_is_signed(field));
	format_word(out, field, word);
	return false;
}

static bool format_array(struct formatter *out, const struct field *field,
			 const struct tapline_record *record, struct blob array)
{
	size_t step = field->format == FIELD_STRING ? sizeof(struct tapline_ref) : field->size;
	bool cut = array.cut;

	write_char(&out->writer, out->json ? '[' : '{');
	/* A dynamic array's length need not be a whole number of elements. */
	for (size_t at = 0; at + step <= array.size; at += step) {
		if (at)
			write_char(&out->writer, ',');
		cut |= format_element(out, field, record, array.bytes + at);
	}
	write_char(&out->writer, out->json ? ']' : '}');
	format_cut(out, array.cut);
	return cut;
}

static void start_frame(struct formatter *out, bool is_first)
{
	if (!out->json)
		WRITE_LITERAL(&out->writer, "\n    ");
	else if (!is_first)
		write_char(&out->writer, ',');
}

void format_stack(struct formatter *out, struct blob frames)
{
	if (frames.fault) {
		start_frame(out, true);
		format_fault(out);
		return;
	}
	if (out->json)
		write_char(&out->writer, '[');
	for (size_t at = 0; at + sizeof(uint64_t) <= frames.size; at += sizeof(uint64_t)) {
		uint64_t address = load_element(frames.bytes + at, sizeof(uint64_t));
		struct source_frames source = shown_frames(out, address, !at);

		start_frame(out, !at);
		format_address(out, address,
			       out->json ? source : format_inlined_frames(out, source));
	}
	if (out->json)
		write_char(&out->writer, ']');
	else if (frames.cut)
		WRITE_LITERAL(&out->writer, "\n    ...");
}

bool format_any_field(struct formatter *out, const struct field *field,
		      const struct tapline_record *record, size_t index)
{
	struct blob blob;

	if (!field_is_ref(field) && !tapline_record_has_fault(record, index)) {
		format_word(out, field, record->field[index]);
		return false;
	}
	blob = record_blob(record, index);
	if (field->format == FIELD_STACK)
		format_stack(out, blob);
	else if (blob.fault)
		format_fault(out);
	else if (field_is_compound(field))
		format_compound(out, field, blob, false);
	else if (field->is_array)
		return format_array(out, field, record, blob);
	else
		format_string(out, blob);
	return blob.cut;
}
