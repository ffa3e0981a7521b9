// SPDX-License-Identifier: LGPL-2.1-or-later
/* What tapline calls the probes that bpftrace and perf write as TYPE:TARGET. */
#include "lang/scanner.h"
#include "util/cleanup.h"

static const struct foreign_type {
	const char *names; /* each with a colon after it, and a space before */
	const char *before;
	const char *after;
} foreign_types[] = {
	{ " kprobe: k: probe: fentry: kfunc: f:", "f ", "" },
	{ " kretprobe: kr: fexit: kretfunc: fr:", "f ", "%return" },
	{ " rawtracepoint: rt:", "t ", "" },
	{ " tracepoint: t:", "", "" },
};

static const struct foreign_type *find_foreign_type(const char *text, struct span name)
{
	char key[32];

	if (snprintf(key, sizeof(key), " %.*s:", SPAN_TEXT(text, name)) >= (int)sizeof(key))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(foreign_types); i++)
		if (strstr(foreign_types[i].names, key))
			return &foreign_types[i];
	return NULL;
}

bool syntax_refuse_foreign(struct report *report)
{
	const char *text = report->origin->text;
	struct scanner in = { .text = text, .end = strnlen(text, LIMIT_LINE) };
	const struct foreign_type *type;
	struct span word, name, target;
	bool has_offset;

	scan_blanks(&in);
	word = scan_peek_word(&in);
	name = scan_name(&in, "");
	type = scan_literal(&in, ":") ? find_foreign_type(text, name) : NULL;
	target = scan_name(&in, ":.*?+-");
	if (!type || !target.length || !scan_at_break(&in))
		return false;
	/* f:NAME and t:NAME are the kernel's way to name a probe, whose target comes next. */
	if (name.length == 1 && text[name.start] != 'k' &&
	    (!span_has(text, target, ":") || report->diagnostic == DIAG_NO_SUCH_TARGET))
		return false;
	has_offset = span_has(text, target, "+");
	if (report->error)
		tapline_error_destroy(TAKE(*report->error));
	REFUSE(report, FOREIGN_SPELLING, word,
	       has_offset				    ? "p " :
	       *type->before || span_has(text, target, ":") ? type->before :
							      "t ",
	       SPAN_TEXT(text, target), type->after);
	return true;
}
