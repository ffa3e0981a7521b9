// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/builder.h"

#include "util/cleanup.h"

#define PUSH(builder, array, count, element)                                            \
	do {                                                                            \
		__typeof__(element) *slot = APPEND((builder)->array, (builder)->count); \
		if (slot)                                                               \
			memcpy((void *)slot, &(element), sizeof(element));              \
		else                                                                    \
			(builder)->failed = true;                                       \
	} while (0)

void builder_release(struct builder *builder)
{
	free(builder->places);
	free(builder->ops);
	free(builder->tests);
	free(builder->fields);
	free(builder->data);
}

static void add_byte(struct builder *builder, char byte)
{
	PUSH(builder, data, data_size, byte);
}

uint32_t builder_add_string(struct builder *builder, const char *text, size_t length)
{
	uint32_t offset;

	if (!builder->data_size)
		add_byte(builder, '\0');
	if (!length)
		return 0;
	offset = builder->data_size;
	for (size_t i = 0; i < length; i++)
		add_byte(builder, text[i]);
	add_byte(builder, '\0');
	return offset;
}

static bool string_is(const struct builder *builder, uint32_t offset, const char *text)
{
	return !builder->failed && !strcmp(builder->data + offset, text);
}

uint16_t builder_add_place(struct builder *builder, const struct place *place)
{
	struct tapline_place packed = { .offset = place->offset,
					.ordinal = place->ordinal,
					.build_id_size = place->build_id_size };

	for (size_t i = 1; i < builder->place_count; i++) {
		const struct tapline_place *known = &builder->places[i];

		if (known->offset == place->offset && known->ordinal == place->ordinal &&
		    string_is(builder, known->module, place->module) &&
		    string_is(builder, known->symbol, place->symbol))
			return i;
	}
	packed.module = builder_add_string(builder, place->module, strlen(place->module));
	packed.symbol = builder_add_string(builder, place->symbol, strlen(place->symbol));
	memcpy(packed.build_id, place->build_id, place->build_id_size);
	PUSH(builder, places, place_count, packed);
	return builder->place_count - 1;
}

void builder_require_module(struct builder *builder, const struct place *place)
{
	struct place module = *place;

	if (!place->module[0])
		return;
	for (size_t i = 0; i < builder->place_count; i++)
		if (string_is(builder, builder->places[i].module, place->module) &&
		    builder->places[i].build_id_size == place->build_id_size)
			return;
	module.symbol = "";
	module.offset = 0;
	module.ordinal = 0;
	builder_add_place(builder, &module);
}

void builder_add_ops(struct builder *builder, const struct tapline_op *ops, size_t count,
		     struct tapline_value *value)
{
	value->first_op = builder->op_count;
	value->op_count = count;
	for (size_t i = 0; i < count; i++)
		PUSH(builder, ops, op_count, ops[i]);
}

void builder_add_test(struct builder *builder, const struct tapline_test *test)
{
	PUSH(builder, tests, test_count, *test);
}

void builder_add_field(struct builder *builder, const struct tapline_value *field)
{
	PUSH(builder, fields, field_count, *field);
}

const char *builder_excess(const struct builder *builder, int *limit)
{
	const struct {
		size_t count;
		int limit;
		const char *name;
	} parts[] = {
		{ builder->place_count, TAPLINE_MAX_PLACES, "symbols and modules" },
		{ builder->op_count, TAPLINE_MAX_OPS, "steps" },
		{ builder->test_count, TAPLINE_MAX_TESTS, "tests" },
		{ builder->field_count, TAPLINE_MAX_FIELDS, "fields" },
		{ builder->data_size, TAPLINE_MAX_DATA, "bytes of text" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (parts[i].count > (size_t)parts[i].limit) {
			*limit = parts[i].limit;
			return parts[i].name;
		}
	}
	return NULL;
}

static char *put(char *at, const void *part, size_t size)
{
	return size ? mempcpy(at, part, size) : at;
}

struct tapline_plan *builder_pack(const struct builder *builder)
{
	struct tapline_plan header = builder->header, *plan;
	char *at;

	header.place_count = builder->place_count;
	header.op_count = builder->op_count;
	header.test_count = builder->test_count;
	header.field_count = builder->field_count;
	header.data_size = builder->data_size;
	plan = builder->failed ? NULL : malloc(tapline_plan_size(&header));
	if (!plan)
		return NULL;
	at = put((char *)plan, &header, sizeof(header));
	at = put(at, builder->places, builder->place_count * sizeof(*builder->places));
	at = put(at, builder->ops, builder->op_count * sizeof(*builder->ops));
	at = put(at, builder->tests, builder->test_count * sizeof(*builder->tests));
	at = put(at, builder->fields, builder->field_count * sizeof(*builder->fields));
	put(at, builder->data, builder->data_size);
	return plan;
}
