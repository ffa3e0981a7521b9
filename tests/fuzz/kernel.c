// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "fuzz.h"
#include "lang_kernel.h"

static void *kernel;

static void destroy_kernel(void)
{
	lang_kernel_destroy(&kernel);
}

struct tapline_target *fuzz_kernel(void)
{
	if (!kernel && (lang_kernel_create(&kernel) || atexit(destroy_kernel)))
		abort();
	return kernel;
}

struct tapline_probes *fuzz_compile(const char *line)
{
	struct tapline_probes *probes = NULL;
	struct tapline_error *error = NULL;

	if (tapline_probes_create(fuzz_kernel(), NULL, &probes) ||
	    tapline_probes_add(probes, line, &error)) {
		tapline_error_print(error, "seed", stderr);
		abort();
	}
	return probes;
}

void assert_inert(const char *text, size_t size)
{
	for (const unsigned char *byte = (const void *)text; size--; byte++)
		assert((*byte >= ' ' && *byte != 0x7f) || *byte == '\n');
}
