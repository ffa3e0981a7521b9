// SPDX-License-Identifier: GPL-2.0
/* From the command line to compiled probes. */
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define FEW_PROBES 20

const struct cli_option probe_options[] = {
	{ "file", 'f', "FILE", "Read probes from a file, one a line",
	  STORED_IN(struct probe_set, files) },
	{ "inlined", 0, NULL, "Have f hook the inlined copies of a function too",
	  STORED_IN(struct probe_set, inlined) },
	{ "lines", 0, NULL, "Show files, lines and inlined calls in stacks and callers",
	  STORED_IN(struct probe_set, lines) },
	{ "wait", 0, NULL, "Accept a module that is installed but not loaded",
	  STORED_IN(struct probe_set, wait) },
	{ "stack", 0, NULL, "Add the kernel stack", STORED_IN(struct probe_set, stack) },
	{ "ustack", 0, NULL, "Add the program's stack", STORED_IN(struct probe_set, ustack) },
	{ "kretprobe", 0, NULL, "Catch returns without barring eBPF and live patches",
	  STORED_IN(struct probe_set, kretprobe) },
	{ "all-warnings", 0, NULL, "Warn of each match of a glob, not of each kind",
	  STORED_IN(struct probe_set, all_warnings) },
	{ 0 },
};

const struct cli_option module_options[] = {
	{ "module", 0, "FILE.ko", "Take a module's types from this file",
	  STORED_IN(struct probe_set, modules) },
	{ "vmlinux", 0, "FILE", "Take the kernel's types from this vmlinux or BTF",
	  STORED_IN(struct probe_set, vmlinux) },
	{ "debuginfod", 0, "URL", "Ask this server for DWARF that is not installed",
	  STORED_IN(struct probe_set, debuginfod) },
	{ 0 },
};

const struct cli_option btf_options[] = {
	{ "btf", 0, "FILE", "Use this BTF or vmlinux, not the running kernel",
	  STORED_IN(struct probe_set, btf_file) },
	{ 0 },
};

const struct cli_option engine_options[] = {
	{ "engine", 0, "ENGINE", "auto, module or bpf; by default $TAPLINE_ENGINE, or auto",
	  STORED_IN(struct probe_set, engine) },
	{ 0 },
};

int probe_set_open_target(struct probe_set *set)
{
	struct tapline_target_options options = { sizeof(options), .btf_file = set->btf_file,
						  .vmlinux = set->vmlinux,
						  .debuginfod = set->debuginfod };
	struct tapline_error *error = NULL;

	if (tapline_target_create(&options, &set->target, &error))
		return fail_with(error);
	for (size_t i = 0; i < set->modules.count; i++)
		if (tapline_target_add_module(set->target, set->modules.words[i], &error))
			return fail_with(error);
	return STATUS_OK;
}

int probe_set_load(struct probe_set *set, const struct arguments *arguments)
{
	struct tapline_probe_options options;
	struct tapline_error *error = NULL;
	int status;

	if (!arguments->count && !set->files.count && !set->may_be_empty)
		return fail_usage(
			"no probe given; name one, such as 'f vfs_read count', or use -f FILE");
	status = probe_set_open_target(set);
	if (status)
		return status;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	options.inlined = set->inlined;
	options.lines = set->lines;
	options.wait = set->wait;
	options.stack = set->stack;
	options.ustack = set->ustack;
	options.kretprobe = set->kretprobe;
	options.duration = set->duration;
	if (tapline_probes_create(set->target, &options, &set->probes))
		return fail_with(NULL);
	for (size_t i = 0; i < set->files.count; i++)
		if (tapline_probes_add_file(set->probes, set->files.words[i], &error))
			return fail_with(error);
	for (size_t i = 0; i < arguments->count; i++)
		if (tapline_probes_add(set->probes, arguments->words[i], &error))
			return fail_with(error);
	if (!tapline_probes_count(set->probes) && !set->may_be_empty)
		return fail_usage("no probe given: there are only blank lines and comments");
	return STATUS_OK;
}

static void print_each(const struct tapline_probe *probe,
		       const char *(*warning_at)(const struct tapline_probe *, size_t))
{
	const char *warning;

	for (size_t i = 0; (warning = warning_at(probe, i)); i++)
		say("warning: %s", warning);
}

void probe_set_print_warnings(const struct probe_set *set)
{
	for (size_t i = 0; i < tapline_probes_count(set->probes); i++) {
		const struct tapline_probe *probe = tapline_probes_get(set->probes, i);

		if (set->all_warnings) {
			print_each(probe, tapline_probe_warning);
			print_each(probe, tapline_probe_omission);
		} else {
			print_each(probe, tapline_probe_brief_warning);
		}
	}
}

static bool had_no_hit(const struct tapline_probe *probe, const struct tapline_tally *tally)
{
	bool is_listed = false;

	for (size_t i = 0; i < tapline_tally_count(tally); i++) {
		if (strcmp(tapline_tally_text(tally, i, TAPLINE_TALLY_EVENT),
			   tapline_probe_name(probe)) != 0)
			continue;
		if (tapline_tally_number(tally, i, TAPLINE_TALLY_HITS))
			return false;
		is_listed = true;
	}
	return is_listed;
}

void probe_set_explain_silence(const struct probe_set *set, const struct tapline_tally *tally)
{
	size_t count = tapline_probes_count(set->probes);

	/* Among many functions, some are always idle. */
	if (!tapline_tally_count(tally) ||
	    (count > FEW_PROBES &&
	     tapline_tally_number(tally, TAPLINE_TALLY_ALL, TAPLINE_TALLY_HITS)))
		return;
	for (size_t i = 0; i < count; i++) {
		const struct tapline_probe *probe = tapline_probes_get(set->probes, i);

		if (!tapline_probe_may_be_inlined(probe) || tapline_probe_is_waiting(probe) ||
		    !had_no_hit(probe, tally))
			continue;
		say("note: %s had no hit; if it did run, its callers may have it inlined, so add --inlined, or probe a caller or a callee",
		    tapline_probe_symbol(probe));
		return;
	}
}

void probe_set_check_files(const struct probe_set *set, const uint32_t *pids, size_t pid_count)
{
	const char *last = NULL;

	for (size_t i = 0; set->probes && i < tapline_probes_count(set->probes); i++) {
		const struct tapline_probe *probe = tapline_probes_get(set->probes, i);
		const char *file = tapline_probe_file(probe);

		if (!file || (last && !strcmp(file, last)))
			continue;
		last = file;
		if (tapline_probe_file_is_replaced(probe, 0))
			say("warning: %s has been replaced or removed, and only the earlier file is probed",
			    file);
		for (size_t n = 0; n < pid_count; n++)
			if (tapline_probe_file_is_replaced(probe, pids[n]))
				say("warning: process %u runs an earlier %s, which is not probed; name that through /proc/%u/exe or /proc/%u/map_files",
				    pids[n], file, pids[n], pids[n]);
	}
}

void probe_set_destroy(struct probe_set *set)
{
	tapline_probes_destroy(set->probes);
	tapline_target_destroy(set->target);
	free(set->files.words);
	free(set->modules.words);
}
