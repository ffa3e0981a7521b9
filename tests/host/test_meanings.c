// SPDX-License-Identifier: GPL-2.0
/* Names for numbers: what print formats give, what the ABI fixes, and how each sort is written. */
#include <sys/mman.h>

#include "test_types.h"

#include "compile/abi_names.h"
#include "format/names.h"
#include "format/printer.h"
#include "kernel/find/print_format.h"
#include "records.h"
#include "util/text.h"

#define NONE ""
#define ABC "{ 1, \"A\" }, { 2, \"B\" }, { 4, \"C\" }"

static bool find_symbol(void *module, uint64_t address, struct symbol_match *match)
{
	*match = (struct symbol_match){ .name = "poll", .module = module, .offset = address % 256 };
	return address >> 63;
}

static const char *name_of(struct meaning *meaning, bool is_signed, uint8_t size, uint64_t value)
{
	static struct value_name name;
	const struct field field = { .format = is_signed ? FIELD_SIGNED : FIELD_UNSIGNED,
				     .size = size,
				     .meaning = meaning };
	const struct namer namer = { .find = find_symbol };

	return meaning && name_word(&namer, &field, value, &name) ? name.text : NONE;
}

/* Of the field "v", in an event that also has a "w". */
static struct meaning *meaning_in(struct tapline_target *target, const char *declaration,
				  unsigned int size, const char *print)
{
	struct event event = { .system = "demo", .name = "tick", .place.module = "" };
	AUTO_FREE char *format = text_format(
		"name: tick\nID: 1\nformat:\n\tfield:int w;\toffset:4;\tsize:4;\tsigned:1;\n\n"
		"\tfield:%s;\toffset:8;\tsize:%u;\tsigned:%d;\n\nprint fmt: %s\n",
		declaration, size, declaration[0] == 'i', print);
	struct meaning *meaning;

	assert_int_equal(parse_event_format(target, format, &event), 0);
	assert_int_equal(event_field_meaning(target, &event, &event.fields[1], &meaning), 0);
	return meaning;
}

struct print_case {
	const char *print;
	int value;
	const char *name;
};

static void expect_cases(const char *declaration, const struct print_case *cases, size_t count)
{
	TARGET(target, NULL);

	for (const struct print_case *item = cases; item < cases + count; item++) {
		AUTO(meaning_drop)
		struct meaning *meaning = meaning_in(target, declaration, 4, item->print);
		const char *name = name_of(meaning, declaration[0] == 'i', 4, item->value);

		if (strcmp(name, item->name) != 0)
			fail_msg("%s names %d \"%s\"", item->print, item->value, name);
	}
}

static void a_print_format_names_its_field(void **state)
{
#define STATE                                                                                    \
	"\"%s%s\", REC->v & (4 - 1) ? __print_flags(REC->v & (1 | 2), \"|\", " ABC ") : \"R\", " \
	"REC->v & 8 ? \"+\" : \"\""
#define CHAIN "\"%s\", REC->v == 1 ? \"one\" : REC->v == -2 ? \"two\" : \"many\""
	static const struct print_case cases[] = {
		{ "\"%s\", __print_flags(REC->v, \",\", " ABC ")", 5, "A,C" },
		{ "\"%s\", __print_flags(REC->v, \"|\", " ABC ")", 0x31, "A|0x30" },
		{ "\"%s\", __print_flags(REC->v, \"|\", " ABC ")", 0x30, NONE },
		{ "\"%s\", __print_flags(REC->v, \"|\", { 0, \"Z\" }, { 3, \"AB\" }, " ABC ")", 7,
		  "AB|C" },
		{ "\"%s\", __print_symbolic(REC->v, " ABC ")", 3, NONE },
		{ "\"%s\", __print_symbolic(REC->v, { -2, \"a, \" \"b\" })", -2, "a, b" },
		{ "\"%s\", __print_symbolic(REC->v, { 1, \"A\" }, { -1, ((void *)0) })", -1, NONE },
		{ "\"%s\", __print_symbolic((REC->v >> 4) & 3, " ABC ")", 0x6f, "B" },
		{ "\"%s\", __print_symbolic(REC->v, { 6 & (1 | 2), \"two\" })", 2, "two" },
		{ "\"%s\", __print_symbolic(REC->v, { (( gfp_t)(1UL << 3)), \"G\" })", 8, "G" },
		{ "\"%s\", __print_symbolic(REC->v, { 1 << HRTIMER_MODE_REL, \"R\" })", 2, "R" },
		{ "\"%.*s 5%% %s\", 3, ({ f(1, \",\"); }), __print_symbolic(REC->v, " ABC ")", 4,
		  "C" },
		{ STATE, 0, "R" },
		{ STATE, 8, "R+" },
		{ STATE, 7, "A|B" },
		{ CHAIN, 1, "one" },
		{ CHAIN, -2, "two" },
		{ CHAIN, 3, "many" },
	};

	(void)state;
	expect_cases("int v", cases, ARRAY_SIZE(cases));
}

static void a_doubtful_format_gives_no_name(void **state)
{
	static const struct print_case cases[] = {
		{ "\"%s\", __print_symbolic(REC->v, { 1 << NO_SUCH_NAME, \"A\" })", 1, NONE },
		{ "\"%s\", __print_symbolic(REC->v, { 5 - 2 - 1, \"A\" })", 4, NONE },
		{ "\"%s\", __print_symbolic(REC->v, { (~0U >> 1) & 7, \"A\" })", 7, NONE },
		{ "\"%s\", __print_symbolic(REC->v + 1, " ABC ")", 1, NONE },
		{ "\"%s\", __print_symbolic(REC->v & REC->w, " ABC ")", 1, NONE },
		{ "\"%s\", __print_flags(1 << REC->v, \"|\", " ABC ")", 1, NONE },
		{ "\"%s\", REC->w ? __print_symbolic(REC->v, " ABC ") : \"-\"", 1, NONE },
		{ "\"%s\", __print_symbolic(REC->v, " ABC "), REC->w", 1, NONE },
		{ "\"sync=%s\", REC->v & 4 ? \"yes\" : \"no\"", 4, NONE },
		{ "\"%slocked\", REC->v ? \"re\" : \"un\"", 0, NONE },
		{ "\"%s\", REC->v == -1 ? \"none\" : \"some\"", -1, NONE },
		{ "\"%d,%d\", REC->v >> 8, REC->v & 255", 0x701, NONE },
		{ "\"%s\", __print_symbolic(REC->v, { 1, \"A", 1, NONE },
	};

	(void)state;
	expect_cases("unsigned int v", cases, ARRAY_SIZE(cases));
}

static void devices_symbols_and_addresses_are_recognised(void **state)
{
	static const struct {
		const char *declaration;
		unsigned int size;
		const char *print;
		const char *kind;
	} cases[] = {
		{ "u32 v", 4,
		  "\"%d:%d\", ((unsigned int) ((REC->v) >> 20)), "
		  "((unsigned int) ((REC->v) & ((1U << 20) - 1)))",
		  "device" },
		{ "unsigned long v", 8, "\"%pS\", (void *)REC->v", "symbol" },
		{ "void * v", 8, "\"at %ps\", REC->v", "symbol-name" },
		{ "void * v", 8, "\"%pS\", REC->v + 4", NONE },
		{ "__u8 v[4]", 4, "\"%pI4\", REC->v", "ip4" },
		{ "__u8 v[4]", 4, "\"%pI4h\", REC->v", NONE },
		{ "__u8 v[8]", 8, "\"%pI4\", REC->v + 4", NONE },
		{ "void * v", 8, "\"%pI4\", REC->v", NONE },
		{ "__be32 v", 4, "\"%pI4\", &REC->v", "ip4" },
		{ "__u8 v[16]", 16, "\"%pI6c\", REC->v", "ip6" },
		{ "__u8 v[6]", 6, "\"%pM\", REC->v", "mac" },
		{ "__data_loc u8[] v", 4, "\"%pISpc\", __get_sockaddr(v)", "sockaddr" },
	};
	TARGET(target, NULL);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(meaning_drop)
		struct meaning *meaning = meaning_in(target, cases[i].declaration, cases[i].size,
						     cases[i].print);

		assert_string_equal(meaning ? meaning_kind_name(meaning->kind) : NONE,
				    cases[i].kind);
	}
}

static void each_sort_of_number_has_its_form(void **state)
{
	static const struct {
		enum meaning_kind kind;
		uint8_t size;
		uint64_t value;
		const char *name;
	} cases[] = {
		{ MEANING_DEVICE, 4, 7340033, "7,1" },
		{ MEANING_MODE, 2, 0100644, "S_IFREG|0644" },
		{ MEANING_MODE, 2, 04755, "04755" },
		{ MEANING_MODE, 2, 0170000, NONE },
		{ MEANING_ERROR, 4, 0xfffffffe, "ENOENT" },
		{ MEANING_ERROR, 4, 2, NONE },
		{ MEANING_BIG_ENDIAN, 2, 0xaaaa901f, "8080" },
		{ MEANING_DURATION, 8, 999, "999ns" },
		{ MEANING_DURATION, 8, 1255, "1.26us" },
		{ MEANING_DURATION, 8, 999500, "1.00ms" },
		{ MEANING_DURATION, 8, 207318987, "207ms" },
		{ MEANING_DURATION, 8, UINT64_MAX, "18446744074s" },
		{ MEANING_SYMBOL, 8, -256ULL, "poll+0x0" },
		{ MEANING_SYMBOL_NAME, 8, -1ULL, "poll" },
		{ MEANING_FUNCTION, 8, -256ULL, "poll" },
		{ MEANING_FUNCTION, 8, -255ULL, "poll+0x1" },
		{ MEANING_FUNCTION, 8, 0, NONE },
		{ MEANING_IP4, 4, 0x070200c0, "192.0.2.7" },
		{ MEANING_IP6, 8, 1, NONE },
		{ MEANING_MAC, 8, 0x0f00000054e2, "e2:54:00:00:00:0f" },
		{ MEANING_SOCKADDR, 8, 0x070200c0901f0002, "192.0.2.7:8080" },
		{ MEANING_SOCKADDR, 8, 0x070200c0901f000a, NONE },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(name_of(&(struct meaning){ .kind = cases[i].kind }, false,
					    cases[i].size, cases[i].value),
				    cases[i].name);
}

static void open_flags_are_those_of_the_traced_architecture(void **state)
{
	AUTO(meaning_drop) struct meaning *x86 = NULL, *arm = NULL;

	(void)state;
	assert_int_equal(abi_names_create(ARCH_X86_64, NAMES_OPEN_FLAGS, &x86), 0);
	assert_int_equal(abi_names_create(ARCH_ARM64, NAMES_OPEN_FLAGS, &arm), 0);
	assert_string_equal(name_of(x86, true, 4, 0), "O_RDONLY");
	assert_string_equal(name_of(x86, true, 4, 020200002), "O_RDWR|O_TMPFILE");
	assert_string_equal(name_of(x86, true, 4, 040001), "O_WRONLY|O_DIRECT");
	assert_string_equal(name_of(arm, true, 4, 040001), "O_WRONLY|O_DIRECTORY");
	assert_string_equal(name_of(arm, true, 4, 040), "O_RDONLY|0x20");
}

/* The second line for each address could come from the cache of names. */
static void a_name_in_a_module_is_looked_up_for_each_event(void **state)
{
	struct field field = { "v", .format = FIELD_HEX, .size = 8,
			       .meaning = &(struct meaning){ .kind = MEANING_FUNCTION } };
	struct tapline_probe probe = { "a/b", "b", .fields = &field, .field_count = 1 };
	static struct draft_record draft;
	struct tapline_event event = { 1, 0, &(struct task){ 0 }, &probe, &draft.record, 0 };
	AUTO_CLOSE int fd = memfd_create("output", 0);
	struct tapline_printer *printer;
	char *modules[] = { "old", "new" }, text[256] = "";

	(void)state;
	assert_int_equal(tapline_printer_create(fd, NULL, &printer), 0);
	draft_start(&draft, 0, 1);
	draft_set(&draft, 0, -256ULL);
	draft_finish(&draft);
	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		printer_formatter(printer)->namer = (struct namer){ find_symbol, modules[i] };
		assert_int_equal(tapline_printer_event(printer, &event), 0);
	}
	assert_int_equal(tapline_printer_flush(printer), 0);
	tapline_printer_destroy(printer);
	assert_true(pread(fd, text, sizeof(text) - 1, 0) > 0);
	assert_non_null(strstr(text, " v=0xffffffffffffff00 (poll [old])\n"));
	assert_non_null(strstr(text, " v=0xffffffffffffff00 (poll [new])\n"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_print_format_names_its_field),
		cmocka_unit_test(a_doubtful_format_gives_no_name),
		cmocka_unit_test(devices_symbols_and_addresses_are_recognised),
		cmocka_unit_test(each_sort_of_number_has_its_form),
		cmocka_unit_test(open_flags_are_those_of_the_traced_architecture),
		cmocka_unit_test(a_name_in_a_module_is_looked_up_for_each_event),
	};

	return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
