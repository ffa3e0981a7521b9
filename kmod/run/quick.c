// SPDX-License-Identifier: GPL-2.0
#include "run/quick.h"

#include "run/native.h"
#include "run/value.h"
#include "run/walk.h"

void quick_count_filtered(const struct tap *tap)
{
	program_count(program_of(tap), filtered);
}

static __always_inline struct workspace *enter(const struct program *program, const u64 *frame,
					       unsigned long caller)
{
	struct workspace *workspace = raw_cpu_read(hit_state.workspace);

	if (unlikely(raw_cpu_read(hit_state.depth))) {
		program_run(&program->tap, frame, caller);
		return NULL;
	}
	if (unlikely(!program_wants_current(program))) {
		program_count(program, filtered);
		return NULL;
	}
	hit_take_outermost();
	workspace->hit.program = program;
	workspace->hit.frame = frame;
	workspace->hit.caller = caller;
	workspace->task = current;
	return workspace;
}

struct workspace *quick_enter(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	return enter(program_of(tap), frame, caller);
}

void quick_reject(struct workspace *workspace)
{
	program_count_outermost(workspace->hit.program, filtered);
	hit_leave_outermost();
}

void quick_rerun(struct workspace *workspace)
{
	const struct hit hit = workspace->hit;

	workspace->has_failed = false;
	hit_leave_outermost();
	program_run(&hit.program->tap, hit.frame, hit.caller);
}

/* The generated code has returned before the sink runs, so other tracers' stack traces get by. */
void quick_run(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	const struct program *program = program_of(tap);
	struct workspace *workspace = enter(program, frame, caller);
	struct tapline_record *record;

	if (!workspace)
		return;
	switch ((enum quick_verdict)native_call(program->native, workspace)) {
	case QUICK_REJECTED:
		quick_reject(workspace);
		return;
	case QUICK_FAILED:
		quick_rerun(workspace);
		return;
	case QUICK_RECORD_READY:
		break;
	}
	record = (struct tapline_record *)workspace->scratch[0];
	record->header = program->header;
	record->header.size = workspace->record_size;
	hit_allow_calls();
	program->write(&workspace->hit, record);
	hit_leave_outermost();
}

noinline u64 quick_fail(void)
{
	raw_cpu_read(hit_state.workspace)->has_failed = true;
	return 0;
}

static noinline u64 load_anywhere(u64 address, size_t size, bool user)
{
	u64 word = 0;

	hit_allow_calls();
	return memory_read(&word, address, size, user) ? word : quick_fail();
}

u64 quick_load_with_call(u64 address, size_t size)
{
	return load_anywhere(address, size, false);
}

#ifndef CONFIG_X86_64
#define DEFINE_LOAD(size, type)                                       \
	u64 quick_load_##size(u64 address)                            \
	{                                                             \
		if (unlikely(!arch_is_plain_kernel_address(address))) \
			return quick_load_with_call(address, size);   \
		return MEMORY_LOAD(type, address, fault);             \
fault:                                                                \
		return quick_fail();                                  \
	}

DEFINE_LOAD(1, u8)
DEFINE_LOAD(2, u16)
DEFINE_LOAD(4, u32)
DEFINE_LOAD(8, u64)
#endif

u64 quick_load_user(u64 address, size_t size)
{
	return load_anywhere(address, size, true);
}

u64 quick_start_value(struct workspace *workspace, unsigned int op_index)
{
	const struct hit *hit = &workspace->hit;
	u64 word;

	hit_allow_calls();
	return hit->program->frame_ops->fetch(hit, &hit->program->ops[op_index], &word) ?
		       word :
		       quick_fail();
}

u64 quick_combine(u64 left, u64 right, enum tapline_opcode code)
{
	return value_combine(code, &left, right) ? left : quick_fail();
}

u64 quick_cpu(void)
{
	return raw_smp_processor_id();
}

u64 quick_time(void)
{
	hit_allow_calls();
	return ktime_get_mono_fast_ns();
}

u64 quick_pid(const struct workspace *workspace)
{
	return scope_pid(workspace->hit.program->scope);
}

u64 quick_tid(const struct workspace *workspace)
{
	return scope_tid(workspace->hit.program->scope);
}

u64 quick_task_value(const struct workspace *workspace, enum tapline_task_value which)
{
	u64 word;

	return value_of_task(workspace->hit.program->scope, which, &word) ? word : quick_fail();
}

static __always_inline long pad(u64 *words, long size)
{
	if (unlikely(size < 0))
		return size;
	memory_pad(words, size);
	words[(size_t)size / sizeof(u64) + 1] = 0;
	return size;
}

static noinline long read_text_in_pieces(u64 *to, u64 address, size_t most, bool user)
{
	hit_allow_calls();
	return pad(to, memory_read_text((char *)to, address, most, user));
}

static __always_inline long read_text(u64 *to, u64 address, size_t most, bool user)
{
	long length = memory_read_text_by_words(to, address, most, user);

	if (unlikely(length == MEMORY_NOT_BY_WORDS))
		return read_text_in_pieces(to, address, most, user);
	if (likely(length >= 0))
		to[(size_t)length / sizeof(u64) + 1] = 0;
	return length;
}

long quick_read_text(u64 *to, u64 address, size_t most)
{
	return read_text(to, address, most, false);
}

long quick_read_user_text(u64 *to, u64 address, size_t most)
{
	/* A page that is not in memory goes through much of the fault handler. */
	hit_allow_calls();
	return read_text(to, address, most, true);
}

long quick_read_symbol(u64 *to, u64 address)
{
	hit_allow_calls();
	return pad(to, sprint_symbol((char *)to, address));
}

long quick_read_bytes(u64 *to, u64 address, size_t size, bool user)
{
	hit_allow_calls();
	return pad(to, !size || memory_read(to, address, size, user) ? (long)size : -1);
}

long quick_read_walk(u64 *to, u64 address, enum tapline_value_kind kind, unsigned int flags,
		     int bound)
{
	const struct tapline_value value = { .kind = kind, .flags = flags };
	struct walk walk;

	hit_allow_calls();
	walk = walk_read(raw_cpu_read(hit_state.workspace)->hit.program, &value, address, bound,
			 (char *)to, TAPLINE_MAX_STRING);
	return walk.flags || walk.unreadable_elements ? -1 : pad(to, walk.size);
}

long quick_read_stack(u64 *to, const struct workspace *workspace, unsigned int most, bool user)
{
	struct tapline_ref ref;

	hit_allow_calls();
	value_read_stack(&workspace->hit, (unsigned long *)to, most, user, &ref);
	if (ref.flags & TAPLINE_REF_FAULT)
		return -1;
	return pad(to, ref.size) + (ref.flags ? QUICK_STACK_CUT : 0);
}

u64 quick_glob(const struct workspace *workspace, u32 offset)
{
	hit_allow_calls();
	return glob_match(program_string(workspace->hit.program, offset),
			  (const char *)workspace->scratch[0]);
}

/* Only the latest star need ever be tried again, with one more character. */
u64 quick_glob_of_stars(const struct workspace *workspace, u32 offset)
{
	const char *pattern = program_string(workspace->hit.program, offset);
	const char *text = (const char *)workspace->scratch[0];
	const char *after_star = NULL, *tried = NULL;

	for (;;) {
		while (*pattern == *text && *text && *pattern != '*') {
			pattern++;
			text++;
		}
		if (*pattern == '*') {
			while (*pattern == '*')
				pattern++;
			if (!*pattern)
				return true;
			after_star = pattern;
		} else if (!*text || !after_star) {
			return *pattern == *text;
		} else {
			pattern = after_star;
			text = tried + 1;
		}
		while (*text != *pattern)
			if (!*text++)
				return false;
		tried = text;
	}
}
