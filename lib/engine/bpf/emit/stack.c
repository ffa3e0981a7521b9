// SPDX-License-Identifier: LGPL-2.1-or-later
/* Stack traces and callers, without the frames that only tracing has put there. */
#include "engine/bpf/source/source.h"
#include "util/order.h"

/* No more frames than this lie between a tracepoint and the helper that traces the stack. */
#define TRACING_FRAMES 8

_Static_assert(TAPLINE_MAX_FRAMES + TRACING_FRAMES + 2 <= LANE_FRAMES, "one may be put in front");

/* The starts and ends of functions, in rising order once they are sorted. */
struct boundaries {
	uint64_t *items;
	size_t count;
};

void emit_frames(struct emitter *e, unsigned int most, unsigned int fault)
{
	struct assembler *as = &e->as;

	/* One more than is wanted shows that it is cut. The first word is left for a source to use. */
	ins_move(as, R1, CONTEXT);
	ins_sum(as, R2, LANE, IN_LANE(frames) + WORD);
	ins_set(as, R3, (uint64_t)(most + 1 + TRACING_FRAMES) * WORD);
	ins_set(as, R4, 0);
	ins_call(as, BPF_FUNC_get_stack);
	ins_jump_if_k(as, BPF_JSLE, R0, 0, fault);
	ins_op_k(as, BPF_ADD, R0, WORD);
	ins_store(as, LANE, IN_LANE(end), R0);
	ins_store_k(as, LANE, IN_LANE(start), WORD);
}

static bool is_tracing_function(const char *name)
{
	static const char *const prefixes[] = { "bpf_trace_run", "__bpf_trace_", "__traceiter_",
						"perf_trace_" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (name[0] == prefixes[i][0] && after_prefix(name, prefixes[i]))
			return true;
	return false;
}

/* A module's symbols have no sizes, and are in no order. */
static uint64_t end_of(const struct symbol_table *table, const struct symbol *symbol)
{
	uint64_t end = UINT64_MAX;

	if (symbol->size)
		return symbol->address + symbol->size;
	for (size_t i = 0; i < table->count; i++)
		if (table->items[i].address > symbol->address && table->items[i].address < end)
			end = table->items[i].address;
	return end;
}

static int add_boundary(struct boundaries *boundaries, uint64_t address)
{
	uint64_t *slot = APPEND(boundaries->items, boundaries->count);

	if (slot)
		*slot = address;
	return slot ? 0 : -ENOMEM;
}

static int add_functions(struct boundaries *boundaries, const struct symbol_table *table)
{
	int result = table ? 0 : -EADDRNOTAVAIL;
	uint64_t last = 0;

	for (size_t i = 0; !result && i < table->count; i++) {
		const struct symbol *symbol = &table->items[i];

		/* A second name for the same code would undo the first. */
		if (!symbol->is_code || symbol->address == last ||
		    !is_tracing_function(symbol->name))
			continue;
		last = symbol->address;
		result = add_boundary(boundaries, last) ?:
				 add_boundary(boundaries, end_of(table, symbol));
	}
	return result ?: boundaries->count ? 0 : -EADDRNOTAVAIL;
}

/* At least one more than there are functions' ends, and a power of two. */
static int find_boundaries(const struct emitter *e, struct boundaries *boundaries)
{
	const char *module = e->plan->probe->module;
	int result = add_functions(boundaries, features_symbols(e->features, ""));

	if (!result && module)
		result = add_functions(boundaries, features_symbols(e->features, module));
	while (!result && (boundaries->count & (boundaries->count - 1) ||
			   boundaries->items[boundaries->count - 1] != UINT64_MAX))
		result = add_boundary(boundaries, UINT64_MAX);
	if (!result)
		qsort(boundaries->items, boundaries->count, WORD, compare_u64);
	return result;
}

/*
 * Leaves 1 in R2 if an odd number of the boundaries at R9 lie at or below R0. The search has no
 * branch, since the verifier would follow it to each of its ends.
 */
static void emit_search(struct assembler *as, size_t count)
{
	ins_set(as, R2, 0);
	for (size_t step = count / 2; step; step /= 2) {
		ins_sum(as, R3, R9, (int64_t)(step - 1) * WORD);
		ins_op(as, BPF_ADD, R3, R2);
		ins_load(as, R3, R3, 0);
		ins_op(as, BPF_SUB, R3, R0);
		ins_op_k(as, BPF_SUB, R3, 1);
		ins_op_k(as, BPF_RSH, R3, 63);
		ins_op_k(as, BPF_MUL, R3, step * WORD);
		ins_op(as, BPF_ADD, R2, R3);
	}
	ins_bits(as, R2, __builtin_ctz(WORD), 1, false);
}

void emit_first_frame(struct emitter *e, unsigned int fault)
{
	struct assembler *as = &e->as;

	ins_load(as, R1, LANE, IN_LANE(start));
	ins_load(as, R2, LANE, IN_LANE(end));
	ins_jump_if(as, BPF_JGE, R1, R2, fault);
	ins_op_k(as, BPF_AND, R1, (uint64_t)(LANE_FRAMES - 1) * WORD);
	ins_op(as, BPF_ADD, R1, LANE);
	ins_load(as, R0, R1, IN_LANE(frames));
}

/* The traced code follows the last of the kernel's. Only an event's stack may begin with it. */
void emit_skip_tracing_frames(struct emitter *e, unsigned int fault)
{
	struct boundaries boundaries = { 0 };
	struct assembler *as = &e->as;
	int result = as->error ?: find_boundaries(e, &boundaries);
	unsigned int next = ins_label(as), done = ins_label(as);
	struct loop loop;

	if (result)
		ins_fail(as, result);
	ins_constant(as, R9, boundaries.items, boundaries.count * WORD);
	ins_store_k(as, LANE, IN_LANE(step), e->hook->kind == HOOK_EVENT);
	loop = emit_loop(e, SLOT_LOOP);
	emit_first_frame(e, fault);
	emit_search(as, boundaries.count);
	ins_load(as, R1, LANE, IN_LANE(step));
	ins_store(as, LANE, IN_LANE(step), R2);
	ins_jump_if_k(as, BPF_JNE, R2, 0, next);
	ins_jump_if_k(as, BPF_JNE, R1, 0, done);
	ins_bind(as, next);
	ins_load(as, R1, LANE, IN_LANE(start));
	ins_op_k(as, BPF_ADD, R1, WORD);
	ins_store(as, LANE, IN_LANE(start), R1);
	emit_repeat(e, loop, TRACING_FRAMES + 1);
	ins_jump(as, fault);
	ins_bind(as, done);
	free(boundaries.items);
}

void emit_check_caller(struct emitter *e, unsigned int fault)
{
	static const char *const stand_ins[] = { "return_to_handler", "arch_rethook_trampoline",
						 "__kretprobe_trampoline", "kretprobe_trampoline" };

	/* On arm64, the top of a return address may be its signature. */
	if (e->features->arch == ARCH_ARM64)
		ins_op_k(&e->as, BPF_OR, R0, ~0ULL << ARM64_ADDRESS_BITS);
	for (size_t i = 0; i < ARRAY_SIZE(stand_ins); i++) {
		uint64_t address = features_address(e->features, stand_ins[i]);

		if (address)
			ins_jump_if_k(&e->as, BPF_JEQ, R0, address, fault);
	}
}

static void emit_no_frames(struct emitter *e)
{
	ins_store_k(&e->as, LANE, IN_LANE(flags), 0);
	ins_store_k(&e->as, LANE, IN_LANE(length), 0);
}

void emit_keep_frames(struct emitter *e, unsigned int most, unsigned int empty, unsigned int fault)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	ins_load(as, R1, LANE, IN_LANE(room));
	ins_op_k(as, BPF_AND, R1, -WORD);
	ins_set(as, R2, (uint64_t)most * WORD);
	emit_least(e, R1, R2);
	ins_store(as, LANE, IN_LANE(room), R1);
	ins_load(as, R0, LANE, IN_LANE(end));
	ins_load(as, R1, LANE, IN_LANE(start));
	ins_jump_if(as, BPF_JLE, R0, R1, fault);
	emit_copy_from_lane(e, IN_LANE(frames), fault);
	ins_bind(as, done);
	ins_begin_rare(as, empty);
	emit_no_frames(e);
	ins_jump(as, done);
	ins_end_rare(as);
}

void emit_stack(struct emitter *e, unsigned int most, unsigned int fault)
{
	const struct ebpf_source *source = e->plan->source;
	unsigned int empty = ins_label(&e->as);

	if (!source->unwind) {
		emit_no_frames(e);
		return;
	}
	if (source->skip_stack)
		source->skip_stack(e, empty);
	source->unwind(e, most, fault);
	ins_store_k(&e->as, LANE, IN_LANE(flags), 0);
	emit_keep_frames(e, most, empty, fault);
}
