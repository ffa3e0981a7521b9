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
	assert_true(clock_add(map, (struct clock_pair){ .ticks = ticks, .ns = ns }));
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
	assert_false(clock_add(&map, (struct clock_pair){ .ticks = 500, .ns = 9000 }));
	clock_restart(&map, (struct clock_pair){ .ticks = 500, .ns = 9000 });
	assert_int_equal(clock_convert(&map, 700), 9100);
	add(&map, 4500, 10000);
	assert_int_equal(clock_convert(&map, 2500), 9500);
}

/* At three ticks a ns. It was awake for 2 s between two readings, and suspended for 60. */
static void both_sides_of_a_suspend_keep_their_times(void **state)
{
	(void)state;
	for (int later_readings = 0; later_readings <= 1000; later_readings += 1000) {
		struct clock_map map = { 0 };

		add(&map, 3 * SECOND, SECOND);
		add(&map, 3 * 2 * SECOND, 2 * SECOND);
		for (int i = 0; i <= later_readings; i++)
			add(&map, 3 * (64 * SECOND + i * 1000), 4 * SECOND + i * 1000);
		assert_int_equal(map.suspend.ns, 60 * SECOND);
		assert_false(map.suspend.is_blurred);
		for (uint64_t ns = 2 * SECOND; ns <= 4 * SECOND; ns += SECOND / 10) {
			uint64_t slept = ns > 3 * SECOND + SECOND / 2 ? 60 * SECOND : 0;

			assert_near(clock_convert(&map, 3 * (ns + slept)), ns, 1);
		}
		assert_near(clock_ticks_in(&map, SECOND), 3 * SECOND, 3);
	}
}

static void the_fastest_slewing_is_no_suspend(void **state)
{
	struct clock_map map = { 0 };

	(void)state;
	add(&map, 0, 0);
	add(&map, 10 * SECOND, 11 * SECOND);
	add(&map, 1010 * SECOND, 911 * SECOND);
	assert_int_equal(map.suspend.ns, 0);
}

static void a_suspend_that_cannot_be_placed_is_told_apart(void **state)
{
	struct clock_map map = { 0 };

	(void)state;
	add(&map, 0, 0);
	add(&map, SECOND, SECOND);
	add(&map, 161 * SECOND, 101 * SECOND);
	assert_int_equal(map.suspend.ns, 60 * SECOND);
	assert_true(map.suspend.is_blurred);
	assert_int_equal(clock_convert(&map, 2 * SECOND), 2 * SECOND);
	assert_int_equal(clock_convert(&map, 160 * SECOND), 100 * SECOND);
	for (uint64_t i = 1; i < 100; i++) {
		add(&map, (161 + 60 * i) * SECOND, 101 * SECOND + i);
		assert_in_range(map.count, 2, CLOCK_PAIRS_MAX);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_monotonic_clock_converts_to_itself),
		cmocka_unit_test(each_stretch_has_its_own_rate),
		cmocka_unit_test(a_reader_stopped_for_hours_gets_the_right_times),
		cmocka_unit_test(times_never_fall_and_memory_is_bounded),
		cmocka_unit_test(a_counter_that_goes_back_is_noticed),
		cmocka_unit_test(both_sides_of_a_suspend_keep_their_times),
		cmocka_unit_test(the_fastest_slewing_is_no_suspend),
		cmocka_unit_test(a_suspend_that_cannot_be_placed_is_told_apart),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
