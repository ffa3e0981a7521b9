/* SPDX-License-Identifier: LGPL-2.1-or-later */
/*
 * An expression on its way to becoming ops: what it is, where it lies, and the ops that lead there.
 * Reading is put off for as long as possible, so that offsets fold into the load that ends them.
 */
#ifndef TAPLINE_COMPILE_DATUM_H
#define TAPLINE_COMPILE_DATUM_H

#include "compile/probe.h"
#include "kernel/find/events.h"
#include "lang/syntax.h"

/* Operators are refused past this many ops. */
#define DATUM_MAX_ARITHMETIC_OPS 256
/* Any other level of an expression takes at most three, and a filter can build on a field's. */
#define DATUM_MAX_OPS (DATUM_MAX_ARITHMETIC_OPS + 2 * 3 * LIMIT_DEPTH + 16)

enum shape_kind {
	SHAPE_WORD, /* 64 bits of no known type */
	SHAPE_INTEGER,
	SHAPE_POINTER,
	SHAPE_TEXT, /* an array of char */
	SHAPE_ARRAY,
	SHAPE_STRUCT, /* and anything else that is wider than a word */
};

/* A type, whether it came from BTF, an event's format or the language itself. */
struct datum_shape {
	enum shape_kind kind;
	uint64_t size; /* 0 for an array of unknown length */
	/* These three are about the value, or about each element of an array. */
	enum field_format format;
	uint8_t unit; /* in bytes; 0 for elements that are not integers */
	bool is_signed;
	bool is_string; /* a pointer that is recorded as its text, unless a :TYPE says otherwise */
	struct type type; /* void unless it is a C type */
	struct type inner; /* what it points to or is an array of; void if unknown */
	const char *name; /* if it has no C type */
	/* If the value is all of an argument, a member or an event's field. They decide its names. */
	const char *declared_in; /* the function, the struct or the event */
	const char *declared_as;
	const struct event_field *event_field;
};

enum storage {
	STORAGE_ACCUMULATOR,
	STORAGE_WORDS, /* @offset bytes past the start of the word that its one op names */
	STORAGE_MEMORY, /* at the accumulator plus @offset */
};

struct placement;

struct datum {
	struct datum_shape shape;
	enum storage storage;
	uint64_t offset;
	const struct placement *placement; /* of STORAGE_WORDS: these pieces, in place of its op */
	bool allows_gaps; /* a part that no piece has is unreadable, and not refused */
	/* Of a bitfield that has not been loaded; the offset is below 8. */
	uint8_t bit_offset;
	uint8_t bit_count;
	/* In the accumulator: how many bits are the value's, and what is known of the others. */
	uint8_t width;
	bool is_zero_extended;
	bool is_sign_extended;
	bool is_user;
	bool is_raw; /* a :TYPE says what is in this memory, rather than converting the value */
	bool is_dynamic; /* its length varies, as after TAPLINE_OP_DYNAMIC or TAPLINE_OP_BOUND */
	bool is_only_text; /* $comm or an immediate string */
	bool is_by_value; /* all of an argument or a result, even if it is passed in memory */
	bool may_be_row; /* an element of an array that may have more dimensions in C than in BTF */
	bool is_result; /* all of $retval */
	size_t op_count;
	struct tapline_op ops[DATUM_MAX_OPS];
};

struct datum_shape shape_word(void);
struct datum_shape shape_integer(enum field_format format, uint8_t size);
struct datum_shape shape_pointer(struct type inner);
/* An array of @size chars that has no C type. */
struct datum_shape shape_text(uint64_t size, const char *name);
struct datum_shape shape_of_type(struct type type);
struct datum_shape shape_of_event_field(const struct event_field *field);
struct datum_shape shape_of_element(const struct datum_shape *array);
/* Member @index of a struct or union; false past the last, and for any other shape. */
bool shape_member(const struct datum_shape *shape, size_t index, struct member *member);
/* Whether it fits the accumulator. */
bool shape_is_scalar(const struct datum_shape *shape);
/* In C, as far as it has a C type. The caller frees it; NULL for lack of memory. */
char *shape_format(const struct datum_shape *shape);

/* Starts it afresh, as all 64 bits of the accumulator after this op. */
void datum_start(struct datum *datum, struct tapline_op op, struct datum_shape shape);
void datum_step(struct datum *datum, struct tapline_op op);
/* The accumulator holds an address; from now on, it is the @shape at @offset from there. */
void datum_point(struct datum *datum, uint64_t offset, struct datum_shape shape);
/* Narrows a struct that is not in the accumulator to one of its members. */
void datum_select(struct datum *datum, const struct member *member);
/* Brings a scalar into the accumulator. False if it straddles two words, or lacks a piece. */
bool datum_load(struct datum *datum);
/* Makes all 64 bits of a loaded value mean what its own bits do. */
void datum_extend(struct datum *datum);
/* Makes a loaded value an integer of another shape, as a cast in C does. */
void datum_convert(struct datum *datum, struct datum_shape shape);
/* Keeps only these bits of a loaded value. */
void datum_take_bits(struct datum *datum, unsigned int offset, unsigned int count, bool is_signed);
/* Reverses the bytes of a loaded unsigned value. */
void datum_swap_bytes(struct datum *datum);
/* Leaves the address of what is in memory in the accumulator. */
void datum_take_address(struct datum *datum);

/* ---- pieces.c ---- */

void datum_start_unreadable(struct datum *datum, struct datum_shape shape);
/* @placement must outlive it. */
void datum_start_in_pieces(struct datum *datum, const struct placement *placement,
			   struct datum_shape shape);
/* For datum_load(): leaves @width bits at the bottom of the accumulator, with garbage above. */
bool datum_load_pieces(struct datum *datum, unsigned int width);

#endif
