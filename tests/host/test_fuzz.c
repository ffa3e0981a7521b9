// SPDX-License-Identifier: GPL-2.0
/* Replays the fuzzers' seeds, simple mutations of them, and the inputs in tests/fuzz/corpus. */
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../fuzz/fuzz.h"
#include "records.h"
#include "util/cleanup.h"

#define MUTATIONS 100

struct replay {
	const struct fuzz_target *target;
	uint64_t random;
	size_t accepted;
	size_t refused;
};

static void replay_seed(const void *bytes, size_t size, void *context)
{
	AUTO_FREE char *copy = malloc(size);
	struct replay *replay = context;

	assert_true(replay->target->run(bytes, size));
	for (int i = 0; i < MUTATIONS; i++) {
		memcpy(copy, bytes, size);
		copy[next_random(&replay->random) % size] ^= 1 << next_random(&replay->random) % 8;
		if (replay->target->run(copy, size))
			replay->accepted++;
		else
			replay->refused++;
	}
}

static void replay_corpus(const struct fuzz_target *target)
{
	static char bytes[1 << 16];
	AUTO(globfree) glob_t found = { 0 };
	char pattern[64];

	snprintf(pattern, sizeof(pattern), "tests/fuzz/corpus/%s/*", target->name);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		AUTO_FCLOSE FILE *file = fopen(found.gl_pathv[i], "re");

		assert_non_null(file);
		target->run(bytes, fread(bytes, 1, sizeof(bytes), file));
	}
}

static void replay_all(const struct fuzz_target *target)
{
	struct replay replay = { .target = target, .random = 1 };

	target->seed(replay_seed, &replay);
	assert_true(replay.accepted && replay.refused);
	replay_corpus(target);
}

static void test_any_text_is_compiled_or_explained(void **state)
{
	replay_all(&fuzz_probe);
}

static void test_any_plan_is_refused_or_runs_within_bounds(void **state)
{
	replay_all(&fuzz_plan);
}

static void test_any_ring_is_decoded_or_called_damaged(void **state)
{
	replay_all(&fuzz_ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_any_text_is_compiled_or_explained),
		cmocka_unit_test(test_any_plan_is_refused_or_runs_within_bounds),
		cmocka_unit_test(test_any_ring_is_decoded_or_called_damaged),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
