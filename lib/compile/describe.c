// SPDX-License-Identifier: LGPL-2.1-or-later
/* A plan in words, for "tapline check". */
#include "compile/probe.h"

#include <tapline/text.h>

#include "kernel/types/abi.h"
#include "util/cleanup.h"
#include "util/text.h"

static const char *plan_string(const struct tapline_probe *probe, uint64_t offset)
{
	return tapline_plan_data(probe->plan) + offset;
}

static void print_place(const struct tapline_probe *probe, unsigned int index, FILE *stream)
{
	const struct tapline_place *place = &tapline_plan_places(probe->plan)[index];

	if (place->module)
		fprintf(stream, "%s:", plan_string(probe, place->module));
	if (place->symbol)
		tapline_print_text(plan_string(probe, place->symbol), stream);
	else if (!place->module)
		fprintf(stream, "0x%llx", place->offset);
	if (place->symbol && !index && probe->site.user)
		fprintf(stream, "@0x%llx", place->offset);
	if (place->module && place->offset)
		fprintf(stream, "+0x%llx", place->offset);
}

static void print_start(const struct tapline_probe *probe, const struct tapline_op *op,
			FILE *stream)
{
	static const char *const names[TAPLINE_OP_FIRST_STEP] = {
		[TAPLINE_OP_STACK] = "$stack",	     [TAPLINE_OP_CALLER] = "$caller",
		[TAPLINE_OP_DURATION] = "$duration", [TAPLINE_OP_EVENT] = "record",
		[TAPLINE_OP_CURRENT] = "$current",   [TAPLINE_OP_COMM] = "$comm",
		[TAPLINE_OP_PID] = "$pid",	     [TAPLINE_OP_TID] = "$tid",
		[TAPLINE_OP_CPU] = "$cpu",	     [TAPLINE_OP_TIME] = "$time",
	};
	static const char *const task_names[] = {
		[TAPLINE_TASK_UID] = "$uid",	     [TAPLINE_TASK_GID] = "$gid",
		[TAPLINE_TASK_PPID] = "$ppid",	     [TAPLINE_TASK_CGROUP] = "$cgroup",
		[TAPLINE_TASK_CONTEXT] = "$context",
	};
	char buffer[ABI_WORD_NAME_MAX];

	switch ((enum tapline_opcode)op->code) {
	case TAPLINE_OP_ARG:
		fputs(abi_argument_word_name(probe->arch, op->index, buffer), stream);
		break;
	case TAPLINE_OP_RETVAL:
		fputs(abi_result_word_name(probe->arch, op->index), stream);
		break;
	case TAPLINE_OP_REGISTER:
		fprintf(stream, "%%%s", abi_register_name(probe->arch, op->index));
		break;
	case TAPLINE_OP_CONSTANT:
		fprintf(stream, "0x%llx", op->operand);
		break;
	case TAPLINE_OP_PLACE:
		putc('&', stream);
		print_place(probe, op->index, stream);
		break;
	case TAPLINE_OP_DATA:
		tapline_print_json(plan_string(probe, op->operand), stream);
		break;
	case TAPLINE_OP_TASK:
		fputs(task_names[op->index], stream);
		break;
	case TAPLINE_OP_STACK:
	case TAPLINE_OP_CALLER:
	case TAPLINE_OP_DURATION:
	case TAPLINE_OP_EVENT:
	case TAPLINE_OP_CURRENT:
	case TAPLINE_OP_COMM:
	case TAPLINE_OP_PID:
	case TAPLINE_OP_TID:
	case TAPLINE_OP_CPU:
	case TAPLINE_OP_TIME:
		fputs(names[op->code], stream);
		break;
	case TAPLINE_OPS_WITH_ONE_OPERAND:
	case TAPLINE_OPS_WITH_TWO_OPERANDS:
		break;
	}
}

static void print_offset(int64_t offset, bool is_user, FILE *stream)
{
	fprintf(stream, "%c%s%llu", offset < 0 ? '-' : '+', is_user ? "u" : "",
		offset < 0 ? -(unsigned long long)offset : (unsigned long long)offset);
}

static void print_opening(const struct tapline_op *op, FILE *stream)
{
	if (op->code == TAPLINE_OP_LOAD || op->code == TAPLINE_OP_LOAD_USER) {
		print_offset((int64_t)op->operand, op->code == TAPLINE_OP_LOAD_USER, stream);
		putc('(', stream);
	} else if (op->code == TAPLINE_OP_THIS_CPU) {
		fputs("this_cpu_ptr(", stream);
	} else if (op->code == TAPLINE_OP_SWAP_BYTES) {
		fprintf(stream, "be%u(", 8 * op->size);
	} else if (op->code == TAPLINE_OP_DYNAMIC) {
		fputs(op->index ? "__rel_loc(" : "__data_loc(", stream);
	}
}

static void print_closing(const struct tapline_op *op, FILE *stream)
{
	if (op->code == TAPLINE_OP_ADD || op->code == TAPLINE_OP_DYNAMIC)
		print_offset((int64_t)op->operand, false, stream);
	if (op->code == TAPLINE_OP_BITS || op->code == TAPLINE_OP_SIGNED_BITS)
		fprintf(stream, " bits %u-%u", op->index, op->index + op->size - 1);
	else if (op->code != TAPLINE_OP_ADD)
		putc(')', stream);
}

static const char *const operators[TAPLINE_OP_COUNT] = {
	[TAPLINE_OP_PLUS] = "+",
	[TAPLINE_OP_MINUS] = "-",
	[TAPLINE_OP_MULTIPLY] = "*",
	[TAPLINE_OP_DIVIDE] = "/",
	[TAPLINE_OP_SIGNED_DIVIDE] = "/",
	[TAPLINE_OP_REMAINDER] = "%",
	[TAPLINE_OP_SIGNED_REMAINDER] = "%",
	[TAPLINE_OP_SHIFT_LEFT] = "<<",
	[TAPLINE_OP_SHIFT_RIGHT] = ">>",
	[TAPLINE_OP_SIGNED_SHIFT_RIGHT] = ">>",
	[TAPLINE_OP_AND] = "&",
	[TAPLINE_OP_OR] = "|",
	[TAPLINE_OP_XOR] = "^",
};

/* The first op of the operand that ends with @last. */
static const struct tapline_op *operand_start(const struct tapline_op *last)
{
	for (int missing = 1;; last--) {
		missing += tapline_op_has_two_operands(last->code);
		missing -= last->code < TAPLINE_OP_FIRST_STEP;
		if (!missing)
			return last;
	}
}

/* A bound changes no value, so a location leaves it out. */
static const struct tapline_op *skip_bounds(const struct tapline_op *last)
{
	while (last->code == TAPLINE_OP_BOUND)
		last = operand_start(last - 1) - 1;
	return last;
}

static bool is_suffix(const struct tapline_op *op)
{
	return op->code == TAPLINE_OP_ADD || op->code == TAPLINE_OP_BITS ||
	       op->code == TAPLINE_OP_SIGNED_BITS;
}

static bool is_zero(const struct tapline_op *op)
{
	return op->code == TAPLINE_OP_CONSTANT && !op->operand;
}

static void print_ops(const struct tapline_probe *probe, const struct tapline_op *last,
		      FILE *stream);

static void print_operand(const struct tapline_probe *probe, const struct tapline_op *last,
			  FILE *stream)
{
	const struct tapline_op *op = skip_bounds(last);
	bool is_compound = is_suffix(op) || operators[op->code];

	if (op->code == TAPLINE_OP_CONSTANT && (int64_t)op->operand == (int32_t)op->operand) {
		fprintf(stream, "%d", (int32_t)op->operand);
		return;
	}
	fputs(is_compound ? "(" : "", stream);
	print_ops(probe, op, stream);
	fputs(is_compound ? ")" : "", stream);
}

/* Prints the operand that ends with @last. */
static void print_ops(const struct tapline_probe *probe, const struct tapline_op *last,
		      FILE *stream)
{
	const struct tapline_op *op = skip_bounds(last);

	if (op->code < TAPLINE_OP_FIRST_STEP) {
		print_start(probe, op, stream);
	} else if (op->code == TAPLINE_OP_DIVIDE && is_zero(op - 1) && is_zero(op - 2)) {
		fputs("unreadable", stream);
	} else if (operators[op->code]) {
		print_operand(probe, operand_start(op - 1) - 1, stream);
		fprintf(stream, " %s ", operators[op->code]);
		print_operand(probe, op - 1, stream);
	} else {
		print_opening(op, stream);
		if (is_suffix(op) &&
		    (operators[skip_bounds(op - 1)->code] || op[-1].code == TAPLINE_OP_ADD))
			print_operand(probe, op - 1, stream);
		else
			print_ops(probe, op - 1, stream);
		print_closing(op, stream);
	}
}

/* Text and arrays are shown as the place that they are read from, as a probe would write it. */
static void print_location(const struct tapline_probe *probe, const struct tapline_value *value,
			   FILE *stream)
{
	const struct tapline_op *ops = tapline_plan_ops(probe->plan) + value->first_op;
	unsigned int count = value->op_count;
	bool is_read = value->kind != TAPLINE_VALUE_WORD && value->kind != TAPLINE_VALUE_SYMBOL;
	uint8_t last;

	if (!count) {
		fprintf(stream, "up to %u frames", value->length);
		return;
	}
	last = ops[count - 1].code;
	is_read &= last != TAPLINE_OP_COMM && last != TAPLINE_OP_DATA && last != TAPLINE_OP_DYNAMIC;
	if (is_read) {
		print_offset(last == TAPLINE_OP_ADD ? (int64_t)ops[--count].operand : 0,
			     value->flags & TAPLINE_VALUE_USER, stream);
		putc('(', stream);
	}
	print_ops(probe, &ops[count - 1], stream);
	if (is_read)
		putc(')', stream);
}

char *describe_location(const struct tapline_probe *probe, const struct tapline_value *value)
{
	struct text text;

	if (text_open(&text))
		print_location(probe, value, text.stream);
	return text_close(&text);
}

static void print_op(const struct tapline_op *op, FILE *stream)
{
	enum {
		INDEX = 1,
		SIZE = 2,
		OFFSET = 4,
		BITS = 8
	};
	static const struct {
		const char *name;
		int parts;
	} forms[TAPLINE_OP_COUNT] = {
		[TAPLINE_OP_ARG] = { "arg", INDEX },
		[TAPLINE_OP_RETVAL] = { "retval", INDEX },
		[TAPLINE_OP_REGISTER] = { "register", INDEX },
		[TAPLINE_OP_STACK] = { "stack", 0 },
		[TAPLINE_OP_CALLER] = { "caller", 0 },
		[TAPLINE_OP_DURATION] = { "duration", 0 },
		[TAPLINE_OP_EVENT] = { "event", 0 },
		[TAPLINE_OP_CONSTANT] = { "constant", BITS },
		[TAPLINE_OP_PLACE] = { "place", INDEX },
		[TAPLINE_OP_DATA] = { "data", 0 },
		[TAPLINE_OP_CURRENT] = { "current", 0 },
		[TAPLINE_OP_COMM] = { "comm", 0 },
		[TAPLINE_OP_PID] = { "pid", 0 },
		[TAPLINE_OP_TID] = { "tid", 0 },
		[TAPLINE_OP_TASK] = { "task", INDEX },
		[TAPLINE_OP_CPU] = { "cpu", 0 },
		[TAPLINE_OP_TIME] = { "time", 0 },
		[TAPLINE_OP_ADD] = { "add", OFFSET },
		[TAPLINE_OP_LOAD] = { "load", SIZE | OFFSET },
		[TAPLINE_OP_LOAD_USER] = { "load_user", SIZE | OFFSET },
		[TAPLINE_OP_BITS] = { "bits", SIZE | INDEX },
		[TAPLINE_OP_SIGNED_BITS] = { "signed_bits", SIZE | INDEX },
		[TAPLINE_OP_SWAP_BYTES] = { "swap_bytes", SIZE },
		[TAPLINE_OP_THIS_CPU] = { "this_cpu", 0 },
		[TAPLINE_OP_DYNAMIC] = { "dynamic", INDEX | OFFSET },
		[TAPLINE_OP_PLUS] = { "plus", 0 },
		[TAPLINE_OP_MINUS] = { "minus", 0 },
		[TAPLINE_OP_MULTIPLY] = { "multiply", 0 },
		[TAPLINE_OP_DIVIDE] = { "divide", 0 },
		[TAPLINE_OP_SIGNED_DIVIDE] = { "signed_divide", 0 },
		[TAPLINE_OP_REMAINDER] = { "remainder", 0 },
		[TAPLINE_OP_SIGNED_REMAINDER] = { "signed_remainder", 0 },
		[TAPLINE_OP_SHIFT_LEFT] = { "shift_left", 0 },
		[TAPLINE_OP_SHIFT_RIGHT] = { "shift_right", 0 },
		[TAPLINE_OP_SIGNED_SHIFT_RIGHT] = { "signed_shift_right", 0 },
		[TAPLINE_OP_AND] = { "and", 0 },
		[TAPLINE_OP_OR] = { "or", 0 },
		[TAPLINE_OP_XOR] = { "xor", 0 },
		[TAPLINE_OP_BOUND] = { "bound", 0 },
	};
	int parts = forms[op->code].parts;

	fputs(forms[op->code].name, stream);
	if (parts & SIZE)
		fprintf(stream, " %u", op->size);
	if (parts & INDEX)
		fprintf(stream, parts & SIZE ? " from %u" : " %u", op->index);
	if (parts & OFFSET)
		fprintf(stream, " %+lld", (long long)op->operand);
	if (parts & BITS)
		fprintf(stream, " 0x%llx", op->operand);
}

static void print_value(const struct tapline_probe *probe, const struct tapline_value *value,
			FILE *stream)
{
	static const char *const kinds[TAPLINE_VALUE_KIND_COUNT] = {
		[TAPLINE_VALUE_WORD] = "word",	   [TAPLINE_VALUE_STRING] = "string",
		[TAPLINE_VALUE_BYTES] = "bytes",   [TAPLINE_VALUE_STRINGS] = "strings",
		[TAPLINE_VALUE_SYMBOL] = "symbol", [TAPLINE_VALUE_STACK] = "frames",
	};
	const struct tapline_op *ops = tapline_plan_ops(probe->plan) + value->first_op;

	putc('[', stream);
	for (unsigned int i = 0; i < value->op_count; i++) {
		print_op(&ops[i], stream);
		if (ops[i].code == TAPLINE_OP_DATA) {
			putc(' ', stream);
			tapline_print_json(plan_string(probe, ops[i].operand), stream);
		}
		fputs(", ", stream);
	}
	fprintf(stream, "%s%s%s", value->flags & TAPLINE_VALUE_SIGNED ? "signed " : "",
		value->flags & TAPLINE_VALUE_USER ? "user " : "", kinds[value->kind]);
	if (value->flags & TAPLINE_VALUE_WALKS)
		fputs(value->flags & TAPLINE_VALUE_PATH	  ? " of a path" :
		      value->flags & TAPLINE_VALUE_DENTRY ? " of a dentry" :
		      value->flags & TAPLINE_VALUE_LIST	  ? " of a list" :
							    " of a socket address",
		      stream);
	if (value->length)
		fprintf(stream, " %u", value->length);
	putc(']', stream);
}

static void print_jump(const char *word, unsigned int to, FILE *stream)
{
	if (to == TAPLINE_ACCEPT || to == TAPLINE_REJECT)
		fprintf(stream, " %s %s", word, to == TAPLINE_ACCEPT ? "accept" : "reject");
	else
		fprintf(stream, " %s test %u", word, to);
}

static void print_test(const struct tapline_probe *probe, const struct tapline_test *test,
		       FILE *stream)
{
	static const char *const kinds[TAPLINE_TEST_KIND_COUNT] = {
		[TAPLINE_TEST_RANGE] = "range",	    [TAPLINE_TEST_EQUAL] = "equal",
		[TAPLINE_TEST_BELOW] = "below",	    [TAPLINE_TEST_LESS] = "less",
		[TAPLINE_TEST_OVERLAP] = "overlap", [TAPLINE_TEST_TEXT] = "text",
		[TAPLINE_TEST_GLOB] = "glob",
	};

	print_value(probe, &test->left, stream);
	fprintf(stream, " %s%s ", test->negate ? "not " : "", kinds[test->kind]);
	if (test->kind == TAPLINE_TEST_RANGE)
		fprintf(stream, "low 0x%llx mask 0x%llx span 0x%llx", test->low, test->mask,
			test->span);
	else if (test->kind == TAPLINE_TEST_TEXT || test->kind == TAPLINE_TEST_GLOB)
		tapline_print_json(plan_string(probe, test->low), stream);
	else
		print_value(probe, &test->right, stream);
	print_jump("then", test->on_true, stream);
	print_jump("else", test->on_false, stream);
}

static void print_header(const struct tapline_probe *probe, FILE *stream)
{
	static const char *const flags[] = { "wait", "scheduler", "registers", "prototype" };
	const struct tapline_plan *plan = probe->plan;

	fprintf(stream, "source %s, %u argument words", tapline_probe_source(probe),
		plan->arg_words);
	for (size_t bit = 0; bit < ARRAY_SIZE(flags); bit++)
		if (plan->flags & 1U << bit)
			fprintf(stream, ", %s", flags[bit]);
	if (probe->wants_kretprobe)
		fputs(", kretprobe", stream);
	if (plan->max_active)
		fprintf(stream, ", max active %u", plan->max_active);
	putc('\n', stream);
}

void tapline_probe_print_plan(const struct tapline_probe *probe, FILE *stream)
{
	const struct tapline_plan *plan = probe->plan;

	print_header(probe, stream);
	for (unsigned int i = 0; i < plan->place_count; i++) {
		const struct tapline_place *place = &tapline_plan_places(plan)[i];

		fprintf(stream, "place %u: ", i);
		print_place(probe, i, stream);
		for (unsigned int byte = 0; byte < place->build_id_size; byte++)
			fprintf(stream, "%s%02x", byte ? "" : ", build ", place->build_id[byte]);
		putc('\n', stream);
	}
	for (unsigned int i = 0; i < plan->test_count; i++) {
		fprintf(stream, "test %u: ", i);
		print_test(probe, &tapline_plan_tests(plan)[i], stream);
		putc('\n', stream);
	}
	for (unsigned int i = 0; i < plan->field_count; i++) {
		fprintf(stream, "field %u: ", i);
		print_value(probe, &tapline_plan_fields(plan)[i], stream);
		putc('\n', stream);
	}
}
