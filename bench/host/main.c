// SPDX-License-Identifier: GPL-2.0
/*
 * Times the module's two runners in an ordinary program, in ns. Instruction counts do not show a
 * mispredicted branch, so each job runs twice: with one hit over and over, and with values that
 * vary at random. The hook is in neither figure.
 */
#include <err.h>
#include <time.h>

#include "run/check.h"
#include "sink/ring/rings.h"
#include "sink/stat/feed.h"

#define HITS 200000
#define REPEATS 15
#define FILES 1024
#define RING_SIZE (1 << 20)

/* Argument 1 points to one of these, and argument 2 is a number. */
struct file {
	const struct file *next;
	u64 number;
	u32 flags;
	const char *name;
	char room[48];
};

#define ARG(number)                                       \
	{                                                 \
		.code = TAPLINE_OP_ARG, .index = (number) \
	}
#define MEMBER(name)                                                              \
	{                                                                         \
		.code = TAPLINE_OP_LOAD, .size = sizeof_field(struct file, name), \
		.operand = offsetof(struct file, name)                            \
	}
#define WORD(first, count)                             \
	{                                              \
		first, count, TAPLINE_VALUE_WORD, 0, 8 \
	}
#define TEXT(first, count)                               \
	{                                                \
		first, count, TAPLINE_VALUE_STRING, 0, 0 \
	}

/* Every job has all of these ops, and takes its values from them. */
static const struct tapline_op ops[] = {
	ARG(2),
	ARG(1),
	MEMBER(next),
	MEMBER(number),
	ARG(1),
	MEMBER(next),
	MEMBER(flags),
	{ .code = TAPLINE_OP_BITS, .size = 3, .index = 2 },
	ARG(1),
	MEMBER(name),
	{ .code = TAPLINE_OP_COMM },
};

#define NUMBER WORD(0, 1)
#define POINTER WORD(1, 1)
#define NEXT_NUMBER WORD(1, 3)
#define BITFIELD WORD(4, 4)
#define NAME TEXT(8, 2)
#define COMM                                       \
	{                                          \
		10, 1, TAPLINE_VALUE_STRING, 0, 16 \
	}

#define KEY(column_kind, column_size)                                             \
	{                                                                         \
		TAPLINE_COLUMN_KEY, TAPLINE_FROM_HIT, column_kind, 0, column_size \
	}
#define HISTOGRAM                                                                    \
	{                                                                            \
		TAPLINE_COLUMN_HISTOGRAM, TAPLINE_FROM_HIT, TAPLINE_VALUE_WORD, 0, 8 \
	}
#define TEST(value, test_kind, ...)                                          \
	{                                                                    \
		.left = value, .kind = test_kind, .on_true = TAPLINE_ACCEPT, \
		.on_false = TAPLINE_REJECT, __VA_ARGS__                      \
	}

static const char plan_data[16] = "\0report-1*";

static const struct job {
	const char *title;
	struct tapline_value fields[3];
	struct tapline_test test;
	struct tapline_column columns[3]; /* of the fields, for statistics */
} jobs[] = {
	{ "Two arguments", { POINTER, NUMBER } },
	{ "Members and a bitfield", { NEXT_NUMBER, BITFIELD, NUMBER } },
	{ "A name", { NAME, NUMBER } },
	{ "A filter on a member",
	  { NUMBER },
	  TEST(NEXT_NUMBER, TAPLINE_TEST_RANGE, .mask = ~0ULL, .span = 3) },
	{ "A filter on a name", { NUMBER }, TEST(NAME, TAPLINE_TEST_GLOB, .low = 1) },
	{ "A histogram by task name",
	  { COMM, NUMBER },
	  .columns = { KEY(TAPLINE_VALUE_STRING, 16), HISTOGRAM } },
	{ "A count by a name and a member",
	  { NAME, BITFIELD },
	  .columns = { KEY(TAPLINE_VALUE_STRING, 256), KEY(TAPLINE_VALUE_WORD, 8) } },
};

#define JOBS (sizeof(jobs) / sizeof(*jobs))

struct bench_hit {
	const struct tap *tap;
	u64 frame[3];
};

static struct file files[FILES];
static struct bench_hit hits[HITS];
static struct lanes lanes;

static void *allocate(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		err(EXIT_FAILURE, "cannot allocate");
	return memory;
}

static struct tapline_plan *make_plan(const struct job *job)
{
	struct tapline_plan header = {
		TAPLINE_SOURCE_ENTRY,
		.place_count = 1,
		.op_count = sizeof(ops) / sizeof(*ops),
		.test_count = !!job->test.left.op_count,
		.data_size = sizeof(plan_data),
		.arg_words = 3,
	};
	struct tapline_plan *plan;

	while (header.field_count < 3 && job->fields[header.field_count].op_count)
		header.field_count++;
	plan = allocate(tapline_plan_size(&header));
	*plan = header;
	memcpy((void *)tapline_plan_ops(plan), ops, sizeof(ops));
	memcpy((void *)tapline_plan_tests(plan), &job->test, plan->test_count * sizeof(job->test));
	memcpy((void *)tapline_plan_fields(plan), job->fields,
	       plan->field_count * sizeof(*job->fields));
	memcpy((void *)tapline_plan_data(plan), plan_data, sizeof(plan_data));
	if (plan_check(plan, tapline_plan_size(plan)))
		errx(EXIT_FAILURE, "%s: the plan is malformed", job->title);
	return plan;
}

static int open_stats(struct program *program, const struct job *job)
{
	struct tapline_stat_config config = { .spec = { .keys = 4 * FILES,
							.column_count = program->field_count },
					      .fields = { 0, 1, 2 } };
	struct stats *stats = allocate(sizeof(*stats));

	memcpy(config.spec.columns, job->columns, sizeof(job->columns));
	stats->spec = config.spec;
	tapline_stat_lay_out(&stats->spec, &stats->layout);
	key_shape_init(&stats->key, &stats->spec, &stats->layout);
	stats->tables = allocate(sizeof(*stats->tables));
	stats->tables->active = allocate(stats->layout.table_size);
	table_init(stats->tables->active, &stats->spec, &stats->layout);
	return stat_sink.open(program, &(struct stat_request){ stats, &config });
}

static void lower(struct tapline_op *op)
{
	if (op->code == TAPLINE_OP_ARG)
		op->code = OP_FRAME;
}

static void open_program(struct program *program, const struct job *job, bool is_quick)
{
	static const struct frame_ops frame_ops = { .lower = lower };
	static const struct scope everything;
	const struct sink *sink = job->columns->size ? &stat_sink : &ring_sink;

	*program = (struct program){ .frame_ops = &frame_ops,
				     .scope = &everything,
				     .write = sink->write };
	if (program_init(program, make_plan(job)) ||
	    (job->columns->size ?
		     open_stats(program, job) :
		     sink->open(program,
				&(struct ring_request){ &(struct rings){ .lanes = &lanes }, 0 })) ||
	    (is_quick && (program_compile(program, sink->generate, false) || !program->native)))
		errx(EXIT_FAILURE, "%s: it cannot be loaded", job->title);
}

static void make_files(void)
{
	for (size_t i = 0; i < FILES; i++) {
		struct file *file = &files[i];

		*file = (struct file){ &files[random() % FILES], random() % 64, random(),
				       file->room };
		snprintf(file->room, sizeof(file->room), "report-%ld%.*s", random() % 50,
			 (int)(random() % 24), "-of-the-third-quarter.txt");
	}
}

static void make_hits(const struct program *programs, size_t count, bool vary)
{
	for (size_t i = 0; i < HITS; i++)
		hits[i] = (struct bench_hit){
			&programs[random() % count].tap,
			{ 0, (uintptr_t)&files[vary ? random() % FILES : 0],
			  vary ? random() >> random() % 31 : 64 },
		};
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return 1e9 * time.tv_sec + time.tv_nsec;
}

/* The least of several runs, as whatever else the machine does can only add to one. */
static double time_hits(const struct program *programs, size_t count, bool vary)
{
	struct tapline_plan_counters before = {}, after = {};
	double least = 0;

	srandom(1);
	make_hits(programs, count, vary);
	for (size_t i = 0; i < count; i++)
		program_add_counters(&programs[i], &before);
	for (int repeat = 0; repeat < REPEATS; repeat++) {
		double start = now(), taken;

		for (const struct bench_hit *hit = hits; hit < hits + HITS; hit++)
			hit->tap->fire(hit->tap, hit->frame, 0);
		taken = now() - start;
		least = !repeat || taken < least ? taken : least;
	}
	for (size_t i = 0; i < count; i++)
		program_add_counters(&programs[i], &after);
	if (after.faults || after.recorded + after.filtered - before.recorded - before.filtered !=
				    (u64)REPEATS * HITS)
		errx(EXIT_FAILURE, "hits were lost, or values could not be read");
	return least / HITS;
}

int main(void)
{
	static struct program quick[JOBS], general[JOBS];
	static struct tapline_ring_state state;
	static const unsigned long no_hold;

	if (hit_init())
		err(EXIT_FAILURE, "cannot allocate");
	ring_init(&lanes.level[0].ring, &state, allocate(RING_SIZE), RING_SIZE, 0, 0);
	ring_overwrite_unless(&lanes.level[0].ring, &no_hold);
	make_files();
	printf("ns a hit, without its hook.%16s%26s\n%32s%9s%9s%16s%9s\n", "Quick path",
	       "General runner", "", "alike", "varied", "alike", "varied");
	for (size_t i = 0; i < JOBS; i++) {
		open_program(&quick[i], &jobs[i], true);
		open_program(&general[i], &jobs[i], false);
		printf("%-32s%9.1f", jobs[i].title, time_hits(&quick[i], 1, false));
		printf("%9.1f", time_hits(&quick[i], 1, true));
		printf("%16.1f", time_hits(&general[i], 1, false));
		printf("%9.1f\n", time_hits(&general[i], 1, true));
	}
	printf("%-32s%18.1f", "All of them, in random order", time_hits(quick, JOBS, true));
	printf("%25.1f\n", time_hits(general, JOBS, true));
	return 0;
}
