// SPDX-License-Identifier: GPL-2.0
/* Addresses, text, bytes, lists and structs: from a probe, through the module's runner, to output. */
#include <arpa/inet.h>
#include <sys/mman.h>
#include <sys/un.h>

#include "compile/layout.h"
#include "format/compound.h"
#include "lang_kernel.h"
#include "lang_runner.h"
#include "util/cleanup.h"

#define ADDRESS(pointer) ((uintptr_t)(pointer))
/* The arguments of vfs_read. */
#define READ(buf, count) (&(struct scene){ .args = { 0, ADDRESS(buf), count } })

static struct formatter out;

static const char *written(void)
{
	write_char(&out.writer, '\0');
	return out.writer.bytes;
}

static const char *show(void **state, const struct scene *scene, const char *line, bool json)
{
	const struct tapline_probe *probe = compile_one(state, line);

	runner_load(probe);
	assert_true(runner_fire(scene));
	out.json = json;
	writer_init(&out.writer, -1);
	for (size_t i = 0; i < probe->field_count; i++) {
		if (i)
			write_char(&out.writer, ' ');
		format_field(&out, &probe->fields[i], runner_raw_record(), i);
	}
	return written();
}

#define assert_text(scene, line, text) assert_string_equal(show(state, scene, line, false), text)
#define assert_json(scene, line, text) assert_string_equal(show(state, scene, line, true), text)

static void assert_filter(void **state, const struct scene *scene, const char *filter,
			  bool expected)
{
	char line[256];

	snprintf(line, sizeof(line), "f vfs_read if %s", filter);
	runner_load(compile_one(state, line));
	if (runner_fire(scene) != expected)
		fail_msg("%s should be %s", filter, expected ? "true" : "false");
}

static const uint8_t octets[] = { 0x20, 1, 0xd, 0xb8, [15] = 7 };

static void test_addresses_come_from_integers_memory_and_pointers(void **state)
{
	const struct scene *scene = READ(octets, 0xdeadbeef00000000 | htonl(0xc0000207));

	assert_text(scene, "f vfs_read a=count:ip4 b=buf:ip4 +12(buf):ip4 c=buf:ip6 d=buf:mac",
		    "192.0.2.7 32.1.13.184 0.0.0.7 2001:db8::7 20:01:0d:b8:00:00");
	assert_json(scene, "f vfs_read count:ip4 buf:ip6 file:mac",
		    "\"192.0.2.7\" \"2001:db8::7\" null");
}

static void test_a_prefix_counts_just_its_bits(void **state)
{
	const struct scene *scene = READ(octets, htonl(0xc0000207));

	assert_filter(state, scene, "count:ip4 == 192.0.2.7 && 192.0.2.8 != count:ip4", true);
	assert_filter(state, scene, "count:ip4 == \"192.0.2.7\" && +0(buf) == 32.1.13.184", true);
	assert_filter(state, scene, "count:ip4 == 192.0.2.0/29", true);
	assert_filter(state, scene, "count:ip4 == 192.0.2.0/30", false);
	assert_filter(state, scene, "count:ip4 == 0.0.0.0/0 && count:ip4 != buf:ip4", true);
	assert_filter(state, scene, "(buf:ip6 == 2001:db8::7) && buf:ip6 == 2001:db8::/125", true);
	assert_filter(state, scene, "buf:ip6 == 2001:db8::/126 || buf:ip6 != 2001:db8::/32", false);
	assert_filter(state, scene, "buf:ip6 != 2001:db8::8 && buf:ip6 != fe80::/10", true);
	assert_filter(state, scene, "buf:mac == 20:01:0d:b8:00:00", true);
	assert_filter(state, scene, "buf:mac == 20:01:0d:b8:00:01", false);
	assert_filter(state, READ(NULL, 0), "buf:ip6 == ::/0 || buf:ip6 != ::1", false);
}

static void test_a_socket_address_needs_only_its_own_bytes(void **state)
{
	size_t page = sysconf(_SC_PAGESIZE);
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			   0);
	struct sockaddr_in inet = { AF_INET, htons(8080), { htonl(INADDR_LOOPBACK) }, { 0 } };
	char *end = pages + page;

	assert_int_equal(mprotect(end, page, PROT_NONE), 0);
	assert_text(READ(memcpy(end - 8, &inet, 8), 0), "f vfs_read buf:sockaddr",
		    "127.0.0.1:8080");
	assert_text(READ(memcpy(end - 6, &inet, 6), 0), "f vfs_read buf:sockaddr", "(fault)");
	assert_text(READ(memcpy(end - 6, "\1\0/a\n", 6), 0), "f vfs_read buf:sockaddr",
		    "\"/a\\n\"");
	assert_text(READ(memcpy(end - 2, "\20", 2), 0), "f vfs_read buf:sockaddr", "family:16");
	assert_int_equal(munmap(pages, 2 * page), 0);
}

static void test_a_length_bounds_a_socket_address(void **state)
{
	static const char line[] = "f vfs_read bytes(buf,count):sockaddr";
	const struct sockaddr_in6 inet6 = { AF_INET6, htons(443), 99, IN6ADDR_LOOPBACK_INIT, 0 };
	const struct sockaddr_un abstract = { AF_UNIX, "\0na\0me and more" };
	const struct sockaddr_un named = { AF_UNIX, "/run/socket" };

	assert_text(READ(&inet6, 24), line, "[::1]:443");
	assert_text(READ(&inet6, 23), line, "(fault)");
	assert_text(READ(&abstract, 8), line, "\"@na@me\"");
	assert_text(READ(&abstract, 8), "f vfs_read buf:sockaddr", "\"@\"...");
	assert_text(READ(&named, 6), line, "\"/run\"");
	assert_text(READ(&named, 2), line, "\"\"");
	assert_text(READ(&named, 0), "f vfs_read bytes(buf,7):sockaddr", "\"/run/\"");
	assert_filter(state, READ(&inet6, 24), "bytes(buf,count):sockaddr == [::1]:443", true);
	assert_filter(state, READ(&inet6, 23), "bytes(buf,count):sockaddr == ::1", false);
	assert_filter(state, READ(&inet6, 23), "bytes(buf,count):sockaddr != ::2", false);
	assert_filter(state, READ(&inet6, 0),
		      "buf:sockaddr != [::1]:80 && buf:sockaddr != 0.0.0.0/0", true);
	assert_filter(state, READ(&named, 0), "buf:sockaddr ~ \"/run/*\"", true);
}

static void test_text_and_bytes_have_a_length(void **state)
{
	assert_text(READ("ab\0d\xff", 5),
		    "f vfs_read text(buf,count) bytes(buf,count) text(buf, 1)",
		    "\"ab\" 61620064ff \"a\"");
	assert_json(READ("abcd", 3),
		    "f vfs_read text(buf,count) bytes(buf,2) bytes(+1(buf),count-1)",
		    "\"abc\" \"6162\" \"6263\"");
	assert_json(READ("abcd", 0), "f vfs_read text(buf,count) bytes(buf,count)", "\"\" \"\"");
	assert_json(READ("abcd", -1), "f vfs_read text(buf,count) bytes(file,4)", "null null");
	assert_filter(state, READ("GET /", 3), "text(buf,count) == \"GET\"", true);
}

static void test_a_list_marks_what_it_cannot_read(void **state)
{
	const char *names[] = { "ls", "", "a \"b\"", NULL };
	const struct scene scene = { .args = { [3] = ADDRESS(names) } };

	assert_json(&scene, "f find_item strings(names)", "[\"ls\",\"\",\"a \\\"b\\\"\"]");
	assert_text(&scene, "f find_item a=strings(names):string if a ~ \"ls  a*\"",
		    "\"ls  a \\\"b\\\"\"");
	names[1] = (const char *)8;
	names[2] = NULL;
	assert_json(&scene, "f find_item strings(names) strings($arg1:u64)", "[\"ls\",null] null");
}

static void test_a_struct_has_its_members_names(void **state)
{
	const struct item item = { .id = -7,
				   .version = 4,
				   .delta = -2,
				   .wide = 99,
				   .name = { 'n', 'o', '-', 'n', 'u', 'l', 'l', 's' },
				   .cookie = 0x10002,
				   .scores = { 1, -2, 3 },
				   .colour = BLUE,
				   .count = { -9 } };
	const struct scene scene = { .args = { ADDRESS(&item) } };

	assert_json(&scene, "f find_item *item",
		    "{\"id\":-7,\"version\":4,\"delta\":-2,\"wide\":99,\"name\":\"no-nulls\","
		    "\"label\":\"0x0\",\"tag\":2,\"cookie\":65538,"
		    "\"node\":{\"next\":\"0x0\",\"prev\":\"0x0\"},\"scores\":[1,-2,3],"
		    "\"colour\":\"BLUE\",\"count\":{\"value\":-9},\"parent\":\"0x0\"}");
	assert_text(&scene, "f find_item *item->count *(pair)(item) (*item).id *item->parent",
		    "{value=-9} {first=-7,second=-1} -7 (fault)");
	assert_text(READ("a", 0), "f vfs_read *buf *buf*2", "97 194");
}

static void test_what_is_not_shown_is_no_part_of_a_key(void **state)
{
	const struct field *field = compile_one(state, "f find_item *item")->fields;
	char dirty[sizeof(struct item)], clean[sizeof(dirty)] = { 0 };

	memset(dirty, 0xff, sizeof(dirty));
	dirty[offsetof(struct item, name) + 1] = '\0';
	layout_copy_shown(field, dirty, clean);
	assert_memory_equal(clean, "\xff\xff\xff\xff\xff\xff\xff\x07\xff\0\0\0\0\0\0\0\xff", 17);
	assert_int_equal(clean[offsetof(struct item, scores) + sizeof(short[3])], 0);
}

static const char *show_bytes(enum field_format format, const char *bytes, size_t size)
{
	AUTO_FREE char *exact = memcpy(malloc(size), bytes, size);

	out.json = false;
	writer_init(&out.writer, -1);
	format_compound(&out, &(struct field){ .format = format, .extent = 8 },
			(struct blob){ .bytes = exact, .size = size }, false);
	return written();
}

static void test_bytes_that_are_no_such_value_are_unreadable(void **state)
{
	(void)state;
	assert_string_equal(show_bytes(FIELD_IP6, "abc", 3), "(fault)");
	assert_string_equal(show_bytes(FIELD_STRUCT, "abc", 3), "(fault)");
	assert_string_equal(show_bytes(FIELD_SOCKADDR, "\2\0c", 3), "(fault)");
	assert_string_equal(show_bytes(FIELD_LIST, "\7x\0\1ab", 6), "{(fault),\"ab\"...}");
	assert_string_equal(show_bytes(FIELD_LIST, "\1", 1), "{\"\"...}");
}

static void test_misfits_are_refused_at_their_cause(void **state)
{
	/* clang-format off */
	static const struct {
		const char *line;
		const char *carets;
		enum diagnostic diagnostic;
	} refusals[] = {
		{ "f find_item item->tag:ip4",
		  "            ^^^^^^^^^", DIAG_NOT_A_NET_ADDRESS },
		{ "f find_item item->name:ip6",
		  "            ^^^^^^^^^^", DIAG_NOT_A_NET_ADDRESS },
		{ "f vfs_read +0(buf):ip4[2]",
		  "                   ^^^", DIAG_BAD_ARRAY_TYPE },
		{ "f vfs_read if count:ip4 == 1.2.3.256",
		  "                           ^^^^^^^^^", DIAG_BAD_NET_ADDRESS },
		{ "f vfs_read if count:ip4 == 1.2.3.0/33",
		  "                           ^^^^^^^^^^", DIAG_BAD_NET_ADDRESS },
		{ "f vfs_read if count:ip4 == ::1",
		  "                           ^^^", DIAG_OTHER_ADDRESS_TYPE },
		{ "f vfs_read if count:ip4 == 1.2.3.4:80",
		  "                           ^^^^^^^^^^", DIAG_OTHER_ADDRESS_TYPE },
		{ "f vfs_read if count:ip4 < 1.2.3.4",
		  "                        ^", DIAG_BAD_OPERATOR },
		{ "f vfs_read if count:ip4 == 5",
		  "                           ^", DIAG_NEEDS_ADDRESS_LITERAL },
		{ "f vfs_read if buf == 1.2.3.4",
		  "              ^^^", DIAG_NEEDS_ADDRESS_TYPE },
		{ "f vfs_read buf:path",
		  "           ^^^", DIAG_HAS_NO_PATH },
		{ "f vfs_read text(buf)",
		  "                   |", DIAG_EXPECTED_LENGTH },
		{ "f vfs_read text(buf,-1)",
		  "                    ^^", DIAG_NEGATIVE_LENGTH },
		{ "f vfs_read text(buf,pos)",
		  "                    ^^^", DIAG_POINTER_NOT_A_COUNT },
		{ "f find_item bytes(item->id,4)",
		  "                  ^^^^^^^^", DIAG_NOT_AN_ADDRESS },
		{ "f vfs_read strings(buf)",
		  "                   ^^^", DIAG_NOT_A_LIST },
		{ "f kfree *object",
		  "         ^^^^^^", DIAG_NOTHING_POINTED_TO },
	};
	/* clang-format on */

	for (size_t i = 0; i < ARRAY_SIZE(refusals); i++) {
		struct tapline_error *error = NULL;
		struct tapline_probes *probes;

		assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
		if (!tapline_probes_add(probes, refusals[i].line, &error))
			fail_msg("%s was accepted", refusals[i].line);
		assert_string_equal(diagnostic_name(probes->diagnostic),
				    diagnostic_name(refusals[i].diagnostic));
		assert_carets(refusals[i].line, error, refusals[i].carets);
		tapline_error_destroy(error);
		tapline_probes_destroy(probes);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_addresses_come_from_integers_memory_and_pointers),
		cmocka_unit_test(test_a_prefix_counts_just_its_bits),
		cmocka_unit_test(test_a_socket_address_needs_only_its_own_bytes),
		cmocka_unit_test(test_a_length_bounds_a_socket_address),
		cmocka_unit_test(test_text_and_bytes_have_a_length),
		cmocka_unit_test(test_a_list_marks_what_it_cannot_read),
		cmocka_unit_test(test_a_struct_has_its_members_names),
		cmocka_unit_test(test_what_is_not_shown_is_no_part_of_a_key),
		cmocka_unit_test(test_bytes_that_are_no_such_value_are_unreadable),
		cmocka_unit_test(test_misfits_are_refused_at_their_cause),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
