/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the parts of the filter compiler share. */
#ifndef TAPLINE_COMPILE_FILTER_H
#define TAPLINE_COMPILE_FILTER_H

#include "compile/compiler.h"

/* Where to go next. A value that cannot be read goes to @on_false, negated or not. */
struct branch {
	uint16_t on_true;
	uint16_t on_false;
	bool negate;
};

/* A run of conditions, of which all or any must hold. Negation turns one into the other. */
struct chain {
	struct branch whole;
	bool needs_all;
	bool has_label;
	uint16_t label;
};

/* One comparison, with what the probe reads on its left. */
struct comparand {
	const struct filter *filter;
	enum comparison comparison;
	struct text_span span; /* of the left side */
	const struct fetch *right;
	bool is_function; /* .function */
	struct value value;
	const struct fetch_type *type; /* which the value is yet to be given */
};

/* ---- filter.c ---- */

struct chain chain_start(struct branch whole, bool needs_all);
/* The branch for the chain's next condition, whose tests must come next. */
struct branch chain_next(struct compiler *c, struct chain *chain, bool is_last);
uint16_t label_create(struct compiler *c);
/* The label now stands for the next test. */
void label_bind(struct compiler *c, uint16_t label);
void emit_test(struct compiler *c, struct tapline_test test, const struct value *left,
	       const struct value *right, struct branch branch);
/* Whether the loaded @value is from @low to @high, which its type can hold. */
void emit_range(struct compiler *c, const struct value *value, wide_int low, wide_int high,
		struct branch branch);
/* Whether its bits in @mask are @bits. */
void emit_masked(struct compiler *c, const struct value *value, uint64_t mask, uint64_t bits,
		 struct branch branch);

static inline struct branch branch_negated(struct branch branch, bool negate)
{
	branch.negate ^= negate;
	return branch;
}

/* ---- compare.c ---- */

int lower_comparison(struct compiler *c, const struct filter *filter, struct branch branch);
/* Finishes the left side, which must then be one integer or pointer. */
int comparand_finish_word(struct compiler *c, struct comparand *left);
int refuse_operator(struct compiler *c, const struct comparand *left, const char *what,
		    const char *operators);

/* ---- compare_numbers.c ---- */

int compare_with_number(struct compiler *c, struct comparand *left, wide_int number,
			struct branch branch);
int compare_masked(struct compiler *c, struct comparand *left, wide_int mask, wide_int bits,
		   struct branch branch);
int compare_with_errors(struct compiler *c, struct comparand *left, struct branch branch);
int compare_values(struct compiler *c, struct comparand *left, struct comparand *right,
		   struct branch branch);

/* ---- addresses.c ---- */

bool is_address_comparison(const struct comparand *left);
int compare_addresses(struct compiler *c, struct comparand *left, struct branch branch);

/* ---- compare_cpus.c ---- */

int compare_with_cpus(struct compiler *c, struct comparand *left, struct branch branch);

#endif
