// SPDX-License-Identifier: GPL-2.0
/* libFuzzer's way into the target that the program is named after. */
#include <limits.h>

#include "fuzz.h"
#include "util/cleanup.h"

static const struct fuzz_target *target;

/* Into the corpus that is beside the program. */
static void write_seed(const void *bytes, size_t size, void *program)
{
	static unsigned int count;
	char path[PATH_MAX];
	AUTO_FCLOSE FILE *file = NULL;

	snprintf(path, sizeof(path), "%s-corpus/seed-%u", (const char *)program, count++);
	file = fopen(path, "we");
	if (!file || fwrite(bytes, 1, size, file) != size)
		abort();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's prototype. */
int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	static const struct fuzz_target *const targets[] = { &fuzz_probe, &fuzz_plan, &fuzz_ring };

	for (size_t i = 0; i < ARRAY_SIZE(targets); i++)
		if (!strcmp(basename(**argv), targets[i]->name))
			target = targets[i];
	assert(target);
	target->seed(write_seed, **argv);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	target->run(bytes, size);
	return 0;
}
