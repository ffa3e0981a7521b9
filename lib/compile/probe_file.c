// SPDX-License-Identifier: LGPL-2.1-or-later
/* Probe files, as editors of every system save them. */
#include <fcntl.h>
#include <iconv.h>

#include "compile/probes.h"
#include "lang/syntax.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/units.h"

#define FILE_MAX_MIB 64

static int read_file(const char *path, struct contents *contents, struct tapline_error **error)
{
	AUTO_CLOSE int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
						fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	int err = fd < 0 ? -errno : contents_read(fd, FILE_MAX_MIB * MIB, contents);

	if (err == -ENOMEM)
		return error_no_memory(error);
	if (err == -EFBIG)
		return error_usage(error, err, "%s: a probe file has at most %d MiB", path,
				   FILE_MAX_MIB);
	return err ? error_usage(error, err, "cannot read %s: %s", path, strerror(-err)) : 0;
}

/* A probe file starts with an ASCII character, so UTF-16 shows even without its mark. */
static bool is_utf16(const struct contents *contents, bool *is_big_endian)
{
	const unsigned char *start = (const unsigned char *)contents->bytes;

	if (contents->size < 2)
		return false;
	*is_big_endian = (start[0] == 0xfe && start[1] == 0xff) || (!start[0] && start[1]);
	return *is_big_endian || (start[0] == 0xff && start[1] == 0xfe) ||
	       (contents->size >= 4 && start[0] && !start[1] && start[2] && !start[3]);
}

static int convert_from_utf16(struct contents *contents, bool is_big_endian)
{
	iconv_t converter = iconv_open("UTF-8", is_big_endian ? "UTF-16BE" : "UTF-16LE");
	size_t in_left = contents->size, out_left = 2 * contents->size;
	char *original = contents->bytes, *in = original, *out;
	int err = -ENOMEM;

	if ((intptr_t)converter == -1)
		return -EILSEQ;
	contents->bytes = out = malloc(out_left + 1);
	if (out) {
		bool failed = iconv(converter, &in, &in_left, &out, &out_left) == (size_t)-1;

		*out = '\0';
		contents->size = out - contents->bytes;
		err = failed || strlen(contents->bytes) < contents->size ? -EILSEQ : 0;
	}
	iconv_close(converter);
	free(original);
	return err;
}

static int decode(const char *path, struct contents *contents, struct tapline_error **error)
{
	bool is_big_endian;
	int err = is_utf16(contents, &is_big_endian) ? convert_from_utf16(contents, is_big_endian) :
						       0;

	if (err == -ENOMEM)
		return error_no_memory(error);
	if (err)
		return error_usage(
			error, err,
			"%s looks like UTF-16 or UTF-32, but cannot be converted; save it as UTF-8",
			path);
	return 0;
}

static int add_lines(struct tapline_probes *probes, const char *path, struct contents *contents,
		     struct tapline_error **error)
{
	struct origin origin = { .file = (char *)path };
	char *next = contents->bytes, *end = next + contents->size;
	int err = 0;

	/* DOS ends a file with Ctrl-Z. */
	if (next < end && end[-1] == '\x1a')
		*--end = '\0';
	while (!err && next < end) {
		size_t length;

		/* Files that were joined have a mark at the start of each. */
		if (!strncmp(next, "\ufeff", strlen("\ufeff")))
			next += strlen("\ufeff");
		length = strcspn(next, "\r\n");
		origin.text = next;
		origin.line++;
		next += length;
		if (next < end && !*next) {
			struct report report = { .origin = &origin, .error = error };

			probes->diagnostic = DIAG_NUL_BYTE;
			return REFUSE(&report, NUL_BYTE, ((struct text_span){ length, 0 }));
		}
		next += next[0] == '\r' && next[1] == '\n' ? 2 : 1;
		origin.text[length] = '\0';
		if (!syntax_is_blank(origin.text))
			err = probes_add_line(probes, &origin, NULL, error);
	}
	return err;
}

int tapline_probes_add_file(struct tapline_probes *probes, const char *path,
			    struct tapline_error **error)
{
	AUTO(contents_release) struct contents contents = { 0 };
	size_t count = probes->count;
	int err = read_file(path, &contents, error) ?: decode(path, &contents, error);

	if (!err)
		err = add_lines(probes, path, &contents, error);
	if (err)
		probes_truncate(probes, count);
	return err;
}
