// SPDX-License-Identifier: GPL-2.0
/* What is read from the kernel's text files: symbols and events' formats. And near names. */
#include <inttypes.h>

#include "test_types.h"

#include "kernel/symbols/symbols.h"
#include "kernel/find/events.h"
#include "util/suggest.h"

#define KERNEL_SYMBOLS                         \
	"0000000000000000 A fixed_percpu\n"    \
	"0000000000001000 A other_percpu\n"    \
	"ffffffff81000000 T _stext\n"          \
	"ffffffff81000000 T _text\n"           \
	"ffffffff81000100 T vfs_read\n"        \
	"ffffffff81000130 t __pfx_vfs_write\n" \
	"ffffffff81000140 T vfs_write\n"       \
	"ffffffff81000200 B _end\n"

static void write_symbols(const char *text)
{
	AUTO_FCLOSE FILE *file = fopen("kallsyms", "w");

	fputs(text, file);
}

static struct symbols *open_symbols(const char *text)
{
	struct symbols *symbols;

	write_symbols(text);
	assert_int_equal(symbols_create("kallsyms", &symbols), 0);
	return symbols;
}

static void reload(struct symbols *symbols, const char *text)
{
	write_symbols(text);
	assert_int_equal(symbols_reload(symbols, NULL), 0);
}

static void assert_named(struct symbols *symbols, uint64_t address, const char *expected)
{
	struct symbol_match match;
	char text[128];

	if (!symbols_find(symbols, address, &match))
		snprintf(text, sizeof(text), "0x%" PRIx64, address);
	else if (match.module)
		snprintf(text, sizeof(text), "%s+0x%" PRIx64 " [%s]", match.name, match.offset,
			 match.module);
	else
		snprintf(text, sizeof(text), "%s+0x%" PRIx64, match.name, match.offset);
	assert_string_equal(text, expected);
}

static void addresses_are_named_only_within_symbols(void **state)
{
	struct symbols *symbols = open_symbols(KERNEL_SYMBOLS "ffffffffc0000040 t second\t[demo]\n"
							      "ffffffffc0000000 t first\t[demo]\n"
							      "ffffffffc0900000 d data\t[demo]");
	struct symbol_match match;

	(void)state;
	assert_named(symbols, 0xffffffff81000104, "vfs_read+0x4");
	assert_named(symbols, 0xffffffff81000000, "_stext+0x0");
	assert_named(symbols, 0xffffffffc000003f, "first+0x3f [demo]");
	assert_named(symbols, 0xffffffffc0900001, "data+0x1 [demo]");
	assert_named(symbols, 0, "0x0");
	assert_named(symbols, 0xffff888000000000, "0xffff888000000000");
	assert_named(symbols, 0xffffffff82000000, "0xffffffff82000000");
	assert_named(symbols, 0xffffffffc0100000, "0xffffffffc0100000");
	assert_true(symbols_find(symbols, 0xffffffff81000100, &match));
	assert_int_equal(match.size, 0x30);
	symbols_destroy(symbols);
}

static void a_module_keeps_its_names_until_its_addresses_are_taken(void **state)
{
	struct symbols *symbols = open_symbols(KERNEL_SYMBOLS "ffffffffc0000000 t old\t[gone]\n"
							      "ffffffffc0000080 t older\t[gone]\n");

	(void)state;
	assert_int_equal(symbols_load(symbols, NULL), 0);
	reload(symbols, KERNEL_SYMBOLS "ffffffffc0010000 t young\t[come]\n");
	assert_named(symbols, 0xffffffffc0000084, "older+0x4 [gone]");
	assert_named(symbols, 0xffffffffc0010004, "young+0x4 [come]");
	reload(symbols, KERNEL_SYMBOLS "ffffffffc0000000 t heir\t[next]\n");
	assert_named(symbols, 0xffffffffc0000084, "heir+0x84 [next]");
	assert_named(symbols, 0xffffffff81000104, "vfs_read+0x4");
	symbols_destroy(symbols);
}

static void hidden_addresses_are_an_error(void **state)
{
	struct symbols *symbols = open_symbols("0000000000000000 T vfs_read\n");
	struct tapline_error *error = NULL;

	(void)state;
	assert_refusal(symbols_load(symbols, &error), -EPERM, &error, "hides its addresses");
	symbols_destroy(symbols);
}

static const struct {
	const char *declaration;
	unsigned int size;
	bool is_signed;
	enum event_field_kind kind;
	unsigned int element_size;
	bool is_text;
} fields[] = {
	{ "pid_t pid", 4, true, EVENT_FIELD_SCALAR, 4, false },
	{ "char comm[16]", 16, false, EVENT_FIELD_ARRAY, 1, true },
	{ "char name[TASK_COMM_LEN]", 16, false, EVENT_FIELD_ARRAY, 1, true },
	{ "unsigned char mac[6]", 6, false, EVENT_FIELD_ARRAY, 1, false },
	{ "__u8 address[sizeof(struct sockaddr_in6)]", 28, false, EVENT_FIELD_ARRAY, 1, false },
	{ "s16 fixed[3]", 6, true, EVENT_FIELD_ARRAY, 2, false },
	{ "unsigned long args[6]", 48, false, EVENT_FIELD_ARRAY, 8, false },
	{ "__data_loc char[] path", 4, false, EVENT_FIELD_DATA_LOC, 1, true },
	{ "__data_loc __be32[] words", 4, false, EVENT_FIELD_DATA_LOC, 4, false },
	{ "__data_loc unsigned long[] mask", 4, false, EVENT_FIELD_DATA_LOC, 8, false },
	{ "__data_loc cpumask_t cpus", 4, false, EVENT_FIELD_DATA_LOC, 8, false },
	{ "__rel_loc char[] relative", 4, false, EVENT_FIELD_REL_LOC, 1, true },
	{ "uuid_t id", 16, false, EVENT_FIELD_ARRAY, 1, false },
	{ "enum skb_drop_reason reason", 4, false, EVENT_FIELD_SCALAR, 4, false },
	{ "const struct page * page", 8, false, EVENT_FIELD_SCALAR, 8, false },
};

static void event_fields_have_their_true_elements(void **state)
{
	struct event event = { .system = "demo", .name = "tick", .place.module = "" };
	const struct event_field *field;
	AUTO_FREE char *format = NULL;
	TARGET(target, NULL);
	size_t size;
	FILE *out = open_memstream(&format, &size);

	(void)state;
	fputs("name: tick\nID: 77\nformat:\n"
	      "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fprintf(out, "\tfield:%s;\toffset:%zu;\tsize:%u;\tsigned:%d;\n",
			fields[i].declaration, 8 + 64 * i, fields[i].size, fields[i].is_signed);
	fputs("\nprint fmt: \"%s\", ({ nothing that parses\n", out);
	fclose(out);

	assert_int_equal(parse_event_format(target, format, &event), 0);
	assert_int_equal(event.id, 77);
	assert_int_equal(event.field_count, 1 + ARRAY_SIZE(fields));
	assert_true(event.fields[0].is_common);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		field = &event.fields[i + 1];
		assert_int_equal(field->offset, 8 + 64 * i);
		assert_int_equal(field->kind, fields[i].kind);
		assert_int_equal(field->element_size, fields[i].element_size);
		assert_int_equal(field->is_signed, fields[i].is_signed);
		assert_int_equal(field->is_text, fields[i].is_text);
	}
	assert_true(field->is_pointer);
	assert_string_equal(type_name(target_event_field_type(target, &event, field)), "page");
	assert_string_equal(type_name(field[-1].type), "skb_drop_reason");
}

static void a_system_calls_arguments_have_their_declared_types(void **state)
{
	struct event event = { .system = "syscalls", .name = "sys_enter_x", .place.module = "" };
	TARGET(target, NULL);

	(void)state;
	assert_int_equal(
		parse_event_format(target,
				   "name: sys_enter_x\nID: 1\nformat:\n"
				   "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
				   "\tfield:int dfd;\toffset:16;\tsize:8;\tsigned:0;\n"
				   "\tfield:umode_t mode;\toffset:24;\tsize:8;\tsigned:0;\n"
				   "\tfield:loff_t at;\toffset:32;\tsize:8;\tsigned:0;\n"
				   "\nprint fmt: \"\"\n",
				   &event),
		0);
	assert_true(event.fields[1].is_signed && event.fields[1].size == 4);
	assert_true(!event.fields[2].is_signed && event.fields[2].size == 2);
	assert_true(event.fields[3].is_signed && event.fields[3].size == 8);
}

static const char *nearest(struct suggestion *near, const char *typed)
{
	static const char *const names[] = { "pos", "count", "counts", "SKB_DROP", "a" };

	suggest_init(near, typed);
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		suggest_offer(near, names[i]);
	return suggest_best(near);
}

static void only_near_names_are_suggested(void **state)
{
	struct suggestion near;

	(void)state;
	assert_string_equal(nearest(&near, "cuont"), "count");
	assert_string_equal(suggest_phrase(&near), "; did you mean \"count\"?");
	assert_string_equal(nearest(&near, "skb_drop"), "SKB_DROP");
	assert_null(nearest(&near, "buf"));
	assert_null(nearest(&near, "b"));
	assert_null(nearest(&near, ""));
	assert_string_equal(suggest_phrase(&near), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_named_only_within_symbols),
		cmocka_unit_test(a_module_keeps_its_names_until_its_addresses_are_taken),
		cmocka_unit_test(hidden_addresses_are_an_error),
		cmocka_unit_test(event_fields_have_their_true_elements),
		cmocka_unit_test(a_system_calls_arguments_have_their_declared_types),
		cmocka_unit_test(only_near_names_are_suggested),
	};

	return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
