// SPDX-License-Identifier: GPL-2.0
/* The parser and the compiler. An input is a probe, then a line for each field that options add. */
#include "fuzz.h"
#include "util/cleanup.h"

#define EXTRA_FIELDS_MAX 4

static void check_error(const struct tapline_error *error)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert(error && tapline_error_is_usage(error));
	tapline_error_print(error, "tapline", stream);
	fclose(stream);
	assert_inert(text, size);
}

/* Whatever compiles, the module must accept. */
static void check_probe(const struct tapline_probe *probe)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	bool is_accepted = machine_run(probe->plan, tapline_plan_size(probe->plan), NULL, NULL);

	assert(is_accepted);
	assert(probe->field_count == probe->plan->field_count);
	tapline_probe_print_plan(probe, stream);
	fclose(stream);
	assert_inert(text, size);
}

static bool run_probe(const void *bytes, size_t size)
{
	AUTO_FREE char *text = strndup(bytes, size);
	const char *fields[EXTRA_FIELDS_MAX + 1] = { 0 };
	struct tapline_error *error = NULL;
	struct tapline_probes *probes;
	char *rest = text, *line = strsep(&rest, "\n");
	int result;

	for (size_t i = 0; i < EXTRA_FIELDS_MAX; i++)
		fields[i] = strsep(&rest, "\n");
	if (tapline_probes_create(fuzz_kernel(), NULL, &probes))
		abort();
	result = tapline_probes_add_with_fields(probes, line, fields, &error);
	assert(!result || !tapline_probes_count(probes));
	if (result)
		check_error(error);
	for (size_t i = 0; i < tapline_probes_count(probes); i++)
		check_probe(tapline_probes_get(probes, i));
	tapline_error_destroy(error);
	tapline_probes_destroy(probes);
	return !result;
}

static void seed_probes(input_fn *take, void *context)
{
	AUTO_FCLOSE FILE *file = fopen("tests/fuzz/probes.txt", "re");
	char line[512];

	assert(file);
	while (fgets(line, sizeof(line), file))
		take(line, strcspn(line, "\n"), context);
}

const struct fuzz_target fuzz_probe = { "probe", run_probe, seed_probes };
