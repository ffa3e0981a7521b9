// SPDX-License-Identifier: LGPL-2.1-or-later
/* CPUS{...} against a CPU's number or a cpumask. */
#include "compile/filter.h"
#include "util/cleanup.h"
#include "util/cpus.h"

struct cpu_set {
	struct cpus cpus;
	unsigned int end; /* one past the highest */
	unsigned int count;
};

static void measure(struct cpu_set *set, unsigned int limit)
{
	set->end = set->count = 0;
	for (unsigned int cpu = 0; cpu < limit; cpu++) {
		if (cpus_has(&set->cpus, cpu)) {
			set->end = cpu + 1;
			set->count++;
		}
	}
}

/* A list that is open at the top, as 2-N is, ends with this machine's last CPU. */
static unsigned int possible_cpus(void)
{
	long count = sysconf(_SC_NPROCESSORS_CONF);

	return count < 1 || count >= CPUS_MAX ? CPUS_MAX : count;
}

static int compare_number(struct compiler *c, struct comparand *left, struct cpu_set *set,
			  struct branch branch)
{
	const struct datum *datum = &left->value.datum;
	struct chain chain = chain_start(branch, false);
	int err;

	/* As in the kernel, one CPU never equals several. */
	if (left->comparison != COMPARE_OVERLAP && set->count > 1) {
		err = comparand_finish_word(c, left);
		if (err)
			return err;
		emit_masked(c, &left->value, 0, 0,
			    branch_negated(branch, left->comparison == COMPARE_EQUAL));
		return compiler_warn(c, "one CPU never equals %.*s; \"&\" asks if it is among them",
				     TEXT(c, left->right->span));
	}
	if (left->comparison != COMPARE_OVERLAP)
		return compare_with_number(c, left, set->end - 1, branch);

	err = comparand_finish_word(c, left);
	if (err)
		return err;
	if (datum->width < 16)
		measure(set, 1U << (datum->width - datum->shape.is_signed));
	if (!set->count)
		emit_masked(c, &left->value, 0, 0, branch_negated(branch, true));
	for (unsigned int first = 0, end; first < set->end; first = end + 1) {
		while (!cpus_has(&set->cpus, first))
			first++;
		for (end = first; end < set->end && cpus_has(&set->cpus, end);)
			end++;
		emit_range(c, &left->value, first, end - 1, chain_next(c, &chain, end == set->end));
	}
	return 0;
}

static bool is_cpumask(const struct datum_shape *shape)
{
	if (shape->kind == SHAPE_POINTER)
		return !strcmp(type_name(shape->inner), "cpumask");
	if (shape->kind == SHAPE_STRUCT)
		return !strcmp(type_name(shape->type), "cpumask");
	return shape->kind == SHAPE_ARRAY && shape->name && strstr(shape->name, "cpumask");
}

static uint64_t word_of(const struct cpu_set *set, unsigned int index)
{
	uint64_t word = 0;

	for (unsigned int bit = 0; bit < 64; bit++)
		word |= (uint64_t)cpus_has(&set->cpus, 64 * index + bit) << bit;
	return word;
}

/* A mask is only as long as the machine needs, and means nothing past its last CPU. */
static int compare_mask(struct compiler *c, struct comparand *left, struct cpu_set *set,
			struct branch branch)
{
	bool is_overlap = left->comparison == COMPARE_OVERLAP;
	unsigned int cpus = possible_cpus();
	struct datum *datum = &left->value.datum;
	struct chain chain;
	int err = 0;

	if (set->end > cpus && set->end < CPUS_MAX) {
		if (target_is_live(c->target))
			return FAIL(c, NO_SUCH_CPU, left->right->span, cpus - 1);
		cpus = set->end;
	}
	if (datum->shape.kind == SHAPE_POINTER) {
		err = load_scalar(c, left->span, datum);
		datum_point(datum, 0, shape_word());
	}
	datum->shape = shape_word();
	chain = chain_start(branch_negated(branch, left->comparison == COMPARE_UNEQUAL),
			    !is_overlap);
	for (unsigned int first = 0; !err && first < cpus; first += 64) {
		uint64_t valid = cpus - first >= 64 ? UINT64_MAX : (1ULL << (cpus - first)) - 1;
		uint64_t bits = word_of(set, first / 64) & valid;
		struct branch next = chain_next(c, &chain, first + 64 >= cpus);
		struct value word = { .datum = *datum };

		word.datum.offset += first / 8;
		err = value_finish(c, NULL, left->span, &word);
		if (!err)
			emit_masked(c, &word, is_overlap ? bits : valid, is_overlap ? 0 : bits,
				    branch_negated(next, is_overlap));
	}
	return err;
}

int compare_with_cpus(struct compiler *c, struct comparand *left, struct branch branch)
{
	struct text_span list = left->right->expr->name;
	struct cpu_set set = { 0 };

	if (left->comparison != COMPARE_EQUAL && left->comparison != COMPARE_UNEQUAL &&
	    left->comparison != COMPARE_OVERLAP)
		return refuse_operator(c, left, "a list of CPUs", "== != and &");
	/* The parser has checked the list. */
	cpus_parse(&set.cpus, compiler_text(c) + list.start, list.length, CPUS_MAX - 1);
	measure(&set, CPUS_MAX);
	if (left->type->kind == FETCH_NATURAL && is_cpumask(&left->value.datum.shape))
		return compare_mask(c, left, &set, branch);
	return compare_number(c, left, &set, branch);
}
