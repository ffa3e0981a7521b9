// SPDX-License-Identifier: GPL-2.0
/* What compat decides without a kernel: which lines a dialect takes, its log and its README. */
#include <sys/mman.h>
#include <tapline/compat.h>

#include "tools/dynevents/error_log.h"
#include "tools/dynevents/validate.h"
#include "lang_kernel.h"
#include "util/cleanup.h"

#define MUTATIONS 4000

/* A ^ in the line stands before the column that is blamed. */
struct verdict {
	const char *dialect;
	const char *line;
	int code;
};

static const struct verdict verdicts[] = {
	{ "6.12", "f vfs_read count file->f_path.dentry->d_name.name:string", 0 },
	{ "6.12", "f vfs_read $$args", 0 },
	{ "6.12", "f8 vfs_read%return $retval", 0 },
	{ "7.3", "f^8 vfs_read%return $retval", -EINVAL },
	{ "6.12", "t not_loaded_yet $arg1", 0 },
	{ "6.12", "t not_loaded_yet ^name", -ENOENT },
	{ "6.12", "t item^:done", -EINVAL },
	{ "6.12", "f ^vfs_raed", -EINVAL },
	{ "6.12", "p ^vfs_raed", -ENOENT },
	{ "6.12", "f vfs_read ^cuont", -ENOENT },
	{ "6.12", "f vfs_read file->^f_mod", -ENOENT },
	{ "6.12", "f vfs_read count ^if count > 1", -ENOENT },
	{ "6.12", "f vfs_read ^$pid", -EINVAL },
	{ "7.3", "f vfs_read file:^path", -EINVAL },
	{ "7.3", "f vfs_read +0(buf):^ip4", -EINVAL },
	{ "7.3", "f vfs_read buf:^sockaddr", -EINVAL },
	{ "7.3", "f vfs_read ^text(buf,count)", -ENOENT },
	{ "7.3", "f vfs_read ^strings(buf)", -ENOENT },
	{ "7.3", "f vfs_read ^*file", -EINVAL },
	{ "6.12", "f vfs_read ^buf[0]", -ENOENT },
	{ "7.3", "f vfs_read ^count+1", -ENOENT },
	{ "7.3", "f vfs_read ^count*2", -ENOENT },
	{ "7.3", "f vfs_read count^-1", -EINVAL },
	{ "7.3", "f vfs_read ^-count", -EINVAL },
	{ "7.3", "f vfs_read ^~count", -EINVAL },
	{ "7.3", "f vfs_read ^&file->f_mode", -EINVAL },
	{ "7.3", "f vfs_read ^2*count", -EINVAL },
	{ "7.3", "f vfs_read (count)^", -EINVAL },
	{ "7.3", "f vfs_read +0(buf^+1)", -EINVAL },
	{ "7.3", "f vfs_read count:^be16", -EINVAL },
	{ "7.3", "f vfs_read ^$uid", -EINVAL },
	{ "6.12", "f vfs_read $arg* ^$arg*", -EINVAL },
	{ "6.12", "f vfs_read ^file:string", -EINVAL },
	{ "6.12", "f vfs_read +0(buf):u8[^65]", -EINVAL },
	{ "6.12", "f vfs_read ^(file)buf->f_mode", -EINVAL },
	{ "7.3", "f vfs_read (file)buf->f_mode", 0 },
	{ "6.12", "f vfs_read +0(+0(+0(+0(+0(+0(+0(+0(+0(@0)))))))))", 0 },
	{ "7.3", "f vfs_read +0(+0(+0(+0(+0(+0(+0(+0(^+0(@0)))))))))", -E2BIG },
};

static void remove_caret(const char *marked, char *line)
{
	for (; *marked; marked++)
		if (*marked != '^')
			*line++ = *marked;
	*line = '\0';
}

/* Whatever the line, it either makes probes or gets an error that the log can show. */
static int validate(void **state, const char *dialect, const char *line, size_t *column)
{
	struct tapline_error *error = NULL;
	struct tapline_probes *probes;
	size_t length;
	int code;

	assert_int_equal(tapline_probes_create(*state, NULL, &probes), 0);
	code = validate_line(dialect_find(dialect), line, probes, &error);
	if (!code != !error || !code != !!tapline_probes_count(probes))
		fail_msg("%s: %d, with %zu probes", line, code, tapline_probes_count(probes));
	if (code && (!tapline_error_span(error, column, &length) || *column > strlen(line)))
		fail_msg("%s: no column for %s", line, tapline_error_message(error));
	tapline_error_destroy(error);
	tapline_probes_destroy(probes);
	return code;
}

static void test_each_dialect_has_its_errno_and_column(void **state)
{
	for (size_t i = 0; i < ARRAY_SIZE(verdicts); i++) {
		const struct verdict *verdict = &verdicts[i];
		size_t column = 0;
		char line[128];
		int code;

		remove_caret(verdict->line, line);
		code = validate(state, verdict->dialect, line, &column);
		if (code != verdict->code || (code && verdict->line[column] != '^'))
			fail_msg("%s: %d at column %zu", verdict->line, code, column);
	}
}

/* It keeps what the caller of validate_line() promises: the kind, and single spaces between words. */
static void mutate(char *line, unsigned int *seed)
{
	static const char characters[] = "$@%\\\"+-()[]:=.,>*/u019a_";
	size_t length = strlen(line), at = 1 + rand_r(seed) % length;

	if (rand_r(seed) % 2)
		memmove(line + at + 1, line + at, length - at + 1);
	else if (line[at] == ' ' || !line[at])
		return;
	line[at] = characters[rand_r(seed) % (sizeof(characters) - 1)];
	if (rand_r(seed) % 8 == 0 && memchr(line, ' ', at))
		line[at + 1] = '\0';
}

static void test_a_mangled_line_is_taken_or_refused_at_a_column(void **state)
{
	unsigned int seed = 1, taken = 0;

	for (int i = 0; i < MUTATIONS; i++) {
		size_t column;
		char line[128];

		remove_caret(verdicts[i % ARRAY_SIZE(verdicts)].line, line);
		for (int round = rand_r(&seed) % 3; round >= 0; round--)
			mutate(line, &seed);
		taken += !validate(state, tapline_compat_dialect(rand_r(&seed) % 2), line, &column);
	}
	assert_in_range(taken, 1, MUTATIONS / 2);
}

#define ENTRY(n) "[" #n "] trace_kprobe: error: No\n  Command: p x " #n "\n               ^\n"

static void test_each_of_the_kernels_errors_is_logged_once(void **state)
{
	AUTO_CLOSE int file = memfd_create("error_log", 0);
	struct error_log log = { .handle = file };
	AUTO_FREE char *entry = NULL;

	dprintf(file, ENTRY(1) ENTRY(2));
	error_log_update(&log);
	assert_int_equal(error_log_intercept(&log, &entry), -1);
	dprintf(file, ENTRY(3) ENTRY(4) "[5] cut short\n");
	assert_int_equal(error_log_intercept(&log, &entry), strlen("p x "));
	assert_string_equal(entry, ENTRY(4));
	assert_int_equal(log.count, 3);
	assert_string_equal(log.entries[2], ENTRY(3));
	assert_int_equal(error_log_clear(&log), 0);
	error_log_update(&log);
	assert_int_equal(log.count, 0);
	error_log_release(&log);
}

static char *readme_of(const char *dialect, const char *kernels)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	dialect_write_readme(dialect_find(dialect), kernels, stream);
	fclose(stream);
	return text;
}

static void test_the_readme_has_only_the_dialects_grammar(void **state)
{
	AUTO_FREE char *newer = readme_of(
		"7.3",
		"first\n\t           e[:...]\n\t fetcharg: old <type>\\[<array-size>\\]\nlast\n");
	AUTO_FREE char *older = readme_of("6.12", newer);
	AUTO_FREE char *again = readme_of("7.3", older);

	assert_non_null(strstr(newer, "<tracepoint> [<args>]\n\t           e[:...]\n"));
	assert_non_null(strstr(newer, "this_cpu_read("));
	assert_null(strstr(newer, " old "));
	assert_null(strstr(older, "this_cpu_read("));
	assert_non_null(strstr(older, "\\]\nlast\n"));
	assert_string_equal(again, newer);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_dialect_has_its_errno_and_column),
		cmocka_unit_test(test_a_mangled_line_is_taken_or_refused_at_a_column),
		cmocka_unit_test(test_each_of_the_kernels_errors_is_logged_once),
		cmocka_unit_test(test_the_readme_has_only_the_dialects_grammar),
	};

	return cmocka_run_group_tests(tests, lang_kernel_create, lang_kernel_destroy);
}
