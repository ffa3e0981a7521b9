// SPDX-License-Identifier: GPL-2.0
/* From the cycle counter to CLOCK_MONOTONIC. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "records.h"
#include "session/clock.h"

#define SECOND 1000000000ULL

static void add(struct clock_map *map, uint64_t ticks, uint64_t ns)
{
	assert_true(clock_add(map, (struct clock_pair){ ticks, ns }));
}

static void assert_near(uint64_t value, uint64_t expected, uint64_t tolerance)
{
	assert_in_range(value, expected - tolerance, expected + tolerance);
}

static void the_monotonic_clock_converts_to_itself(void **state)
{
	struct clock_map map = { 0 };
	uint64_t random = 1, now = 5 * SECOND;

	(void)state;
	add(&map, now, now);
	for (int i = 0; i < 1000; i++) {
		uint64_t step = 1 + next_random(&random) % (1ULL << i % 44);
		uint64_t inside = now + next_random(&random) % step;

		now += step;
		add(&map, now, now);
		assert_int_equal(clock_convert(&map, inside), inside);
	}
}

static void each_stretch_has_its_own_rate(void **state)
{
	struct clock_map map = { 0 };

	(void)state;
	add(&map, 1000, 50000);
	add(&map, 3000, 51000);
	add(&map, 7000, 52000);
	assert_int_equal(clock_convert(&map, 1000), 50000);
	assert_int_equal(clock_convert(&map, 2000), 50500);
	assert_int_equal(clock_convert(&map, 3000), 51000);
	assert_int_equal(clock_convert(&map, 5000), 51500);
	assert_int_equal(clock_convert(&map, 7000), 52000);
	assert_int_equal(clock_convert(&map, 7400), 52100);
	assert_int_equal(clock_convert(&map, 2960), 50990);
}

static void a_reader_stopped_for_hours_gets_the_right_times(void **state)
{
	static const uint64_t rates[] = { 1000000, 24000000, 2893202000, 5999999999 };
	const uint64_t start = UINT64_MAX / 2, seconds = 10 * 3600;

	(void)state;
	for (size_t i = 0; i < sizeof(rates) / sizeof(rates[0]); i++) {
		struct clock_map map = { 0 };

		add(&map, start, 7 * SECOND);
		add(&map, start + seconds * rates[i], (7 + seconds) * SECOND);
		for (uint64_t second = 0; second <= seconds; second += 600)
			assert_near(clock_convert(&map, start + second * rates[i]),
				    (7 + second) * SECOND, 2);
		assert_near(clock_ticks_in(&map, SECOND), rates[i], 1);
	}
}

/* The readings are up to 200 ns out, and the conversion lags by up to 500 of them. */
static void times_never_fall_and_memory_is_bounded(void **state)
{
	(void)state;
	for (uint64_t seed = 0; seed < 20; seed++) {
		struct clock_map map = { 0 };
		uint64_t random = seed, now = SECOND, converted = now, last = 0;

		add(&map, 3 * now, now);
		for (int round = 0; round < 100; round++) {
			for (int lag = 1 + next_random(&random) % 500; lag; lag--) {
				now += 1 + next_random(&random) % (lag % 2 ? 100 : 1000000);
				add(&map, 3 * now, now + next_random(&random) % 200);
				assert_in_range(map.count, 1, CLOCK_PAIRS_MAX);
			}
			for (int i = 0; i < 50; i++) {
				uint64_t time;

				converted += next_random(&random) % ((now - converted) / 8 + 1);
				time = clock_convert(&map, 3 * converted);
				assert_true(time >= last);
				assert_near(time, converted + 100, 102);
				last = time;
			}
		}
	}
}

static void a_counter_that_goes_back_is_noticed(void **state)
{
	struct clock_map map = { 0 };

	(void)state;
	add(&map, 10000, 1000);
	add(&map, 12000, 2000);
	assert_false(clock_add(&map, (struct clock_pair){ 500, 9000 }));
	clock_restart(&map, (struct clock_pair){ 500, 9000 });
	assert_int_equal(clock_convert(&map, 700), 9100);
	add(&map, 4500, 10000);
	assert_int_equal(clock_convert(&map, 2500), 9500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_monotonic_clock_converts_to_itself),
		cmocka_unit_test(each_stretch_has_its_own_rate),
		cmocka_unit_test(a_reader_stopped_for_hours_gets_the_right_times),
		cmocka_unit_test(times_never_fall_and_memory_is_bounded),
		cmocka_unit_test(a_counter_that_goes_back_is_noticed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
