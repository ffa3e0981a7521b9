// SPDX-License-Identifier: LGPL-2.1-or-later
/* The options that the running kernel was built with. */
#include <limits.h>
#include <zlib.h>

#include "tools/doctor/check.h"
#include "util/cleanup.h"
#include "util/text.h"

struct need {
	const char *option;
	const char *alternative;
	enum tapline_severity severity;
	const char *consequence;
};

#define ESSENTIAL TAPLINE_SEVERITY_ERROR, "tapline.ko needs it"

static const struct need needs[] = {
	{ "MODULES", NULL, ESSENTIAL },
	{ "KALLSYMS", NULL, ESSENTIAL },
	{ "EVENT_TRACING", NULL, ESSENTIAL },
	{ "PERF_EVENTS", NULL, ESSENTIAL },
	{ "DYNAMIC_FTRACE_WITH_ARGS", "DYNAMIC_FTRACE_WITH_REGS", ESSENTIAL },
	{ "KPROBES", NULL, TAPLINE_SEVERITY_WARNING, "p probes need it" },
	{ "KRETPROBES", NULL, TAPLINE_SEVERITY_WARNING, "r probes and some exits need it" },
	{ "KALLSYMS_ALL", NULL, TAPLINE_SEVERITY_WARNING, "variables have no symbols" },
	{ "DYNAMIC_FTRACE_WITH_DIRECT_CALLS", NULL, TAPLINE_SEVERITY_NOTE,
	  "every exit takes a kretprobe, which is slower" },
	{ "BPF_JIT", NULL, TAPLINE_SEVERITY_NOTE, "probes are interpreted, which is slower" },
	{ "DEBUG_INFO_BTF_MODULES", NULL, TAPLINE_SEVERITY_NOTE,
	  "a module's argument names must come from its DWARF" },
	{ "FUSE_FS", NULL, TAPLINE_SEVERITY_NOTE, "only 'tapline compat' needs it" },
};

/* zlib reads a file that is not compressed as it is. */
static char *read_set_options(const char *path)
{
	gzFile file = gzopen(path, "rbe");
	char line[512], *options = NULL;
	struct text text;
	FILE *stream = file ? text_open(&text) : NULL;

	if (stream) {
		putc('\n', stream);
		while (gzgets(file, line, sizeof(line)))
			if (line[0] == 'C')
				fputs(line, stream);
		options = text_close(&text);
		if (text.size == 1)
			free(TAKE(options));
	}
	if (file)
		gzclose(file);
	return options;
}

bool exam_read_config(struct exam *exam)
{
	/* What comes before and after the release. */
	static const char *const places[][2] = {
		{ "/boot/config-", "" },
		{ "/lib/modules/", "/config" },
		{ "/lib/modules/", "/build/.config" },
	};
	char path[PATH_MAX];

	if (exam->has_sought_config)
		return exam->config;
	exam->has_sought_config = true;
	exam->config = read_set_options("/proc/config.gz");
	for (size_t i = 0; !exam->config && i < ARRAY_SIZE(places); i++) {
		snprintf(path, sizeof(path), "%s%s%s", places[i][0], exam->system.release,
			 places[i][1]);
		exam->config = read_set_options(path);
	}
	return exam->config;
}

bool exam_has_option(struct exam *exam, const char *option)
{
	char start[128];

	snprintf(start, sizeof(start), "\nCONFIG_%s=", option);
	return exam_read_config(exam) && strstr(exam->config, start);
}

void examine_options(struct exam *exam)
{
	if (!exam_read_config(exam)) {
		exam_note(exam, NULL,
			  "not checked: there is no /proc/config.gz, and no /boot/config-%s",
			  exam->system.release);
		return;
	}
	for (const struct need *need = needs; need < needs + ARRAY_SIZE(needs); need++)
		if (!exam_has_option(exam, need->option) &&
		    !(need->alternative && exam_has_option(exam, need->alternative)))
			exam_report(exam, need->severity, "Boot a kernel that has that option.",
				    "the kernel was built without CONFIG_%s: %s", need->option,
				    need->consequence);
	exam_pass(exam, "the kernel has every option that tapline uses");
}

/* FineIBT is a form of it, and has the same option. */
void examine_cfi(struct exam *exam)
{
	if (!exam_read_config(exam))
		exam_note(exam, NULL, "not checked, for lack of the kernel's configuration");
	else if (exam_has_option(exam, "CFI") || exam_has_option(exam, "CFI_CLANG"))
		exam_warn(
			exam, "Use f, p or e probes, or boot a kernel built without CONFIG_CFI.",
			"the kernel checks the types of callbacks (kCFI), which rules out t probes");
	exam_pass(exam, "the kernel does not check the types of callbacks");
}
