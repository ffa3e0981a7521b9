// SPDX-License-Identifier: GPL-2.0
/*
 * The stack of the task's own program, by its frame pointers. The program controls every word of it,
 * so this reads only user memory, and only upwards. Context: any, inside hit_enter().
 */
#include "compat/uprobes.h"
#include "run/value.h"
#include "source/source.h"

/* Alike on both architectures. */
struct user_frame {
	u64 next;
	u64 return_address;
};

/* The kernel's trampoline starts a page, and only the task's own list has what it stands for. */
static noinline u64 undo_diversion(u64 found, u64 slot, u64 next_frame)
{
	struct diverted_return call;

	if (!compat_first_diverted_return(&call.next, memory_read_word))
		return found;
	for (int depth = 0; call.next && depth < MAX_URETPROBE_DEPTH; depth++) {
		u64 at = call.next;

		if (!at || !compat_read_diverted_return(&call, at, memory_read_word))
			break;
		if (call.stack_pointer < slot)
			continue;
		/* Where a call pushes its address, the kernel has noted that very slot. */
		if (STACK_ARGS_OFFSET)
			return call.stack_pointer == slot ? call.address : found;
		return next_frame <= slot || call.stack_pointer <= next_frame ? call.address :
										found;
	}
	return found;
}

/* @slot is where @found lay. */
static __always_inline u64 true_return_address(u64 found, u64 slot, u64 next_frame)
{
	found = compat_user_code_address(found);
	if (unlikely(PAGE_ALIGNED(found)))
		return compat_user_code_address(undo_diversion(found, slot, next_frame));
	return found;
}

bool user_caller_on_entry(struct pt_regs *regs, u64 *caller)
{
	u64 slot = user_stack_pointer(regs);

	if (!STACK_ARGS_OFFSET)
		*caller = arch_return_address(regs);
	else if (!memory_read(caller, slot, sizeof(*caller), true))
		return false;
	*caller = true_return_address(*caller, slot, frame_pointer(regs));
	return true;
}

/* Only the first read has to find out whether the page tables are the task's. */
static __always_inline bool read_frame(struct user_frame *frame, u64 address, bool is_first)
{
	const struct user_frame __user *from = u64_to_user_ptr(address);

	if (is_first)
		return memory_read(frame, address, sizeof(*frame), true);
	if (!user_access_begin(from, sizeof(*from)))
		return false;
	unsafe_get_user(frame->next, &from->next, fault);
	unsafe_get_user(frame->return_address, &from->return_address, fault);
	user_access_end();
	return true;
fault:
	user_access_end();
	return false;
}

static __always_inline bool is_code_address(u64 address)
{
	return address >= PAGE_SIZE && address < TASK_SIZE_MAX;
}

/* Returns the end of the entries. The stack is whole if *@frame_pointer is then 0. */
static unsigned long *follow_frames(u64 *frame_pointer, u64 floor, unsigned long *entry,
				    const unsigned long *end)
{
	struct user_frame frame;
	bool is_first = true;

	pagefault_disable();
	for (u64 at = *frame_pointer; entry < end; at = *frame_pointer = frame.next) {
		u64 address;

		if (at < floor || !IS_ALIGNED(at, sizeof(u64)) || !read_frame(&frame, at, is_first))
			break;
		address = true_return_address(frame.return_address, at + sizeof(u64), frame.next);
		/* The outermost frame may have a record too, with nothing in it. */
		if (!address && !frame.next)
			*frame_pointer = 0;
		if (!is_code_address(address))
			break;
		*entry++ = address;
		floor = at + sizeof(frame);
		is_first = false;
	}
	pagefault_enable();
	return entry;
}

int user_stack_save(const struct hit *hit, unsigned long *entries, unsigned int most, bool *cut)
{
	const struct tapline_plan *spec = hit->program->spec;
	struct pt_regs *regs = task_pt_regs(current);
	unsigned long *entry = entries;
	u64 frame, caller;

	if (!current->mm || current->flags & PF_KTHREAD || !user_mode(regs) ||
	    !is_code_address(instruction_pointer(regs)))
		return 0;
	*cut = true;
	if (most < 3)
		return 0;
	*entry++ = tapline_user_stack_head(scope_pid(hit->program->scope), current->mm->end_code);
	*entry++ = instruction_pointer(regs);
	if (!compat_regs_are_64_bit(regs))
		return entry - entries;
	/* The function has not made its frame record yet. */
	if (spec->source == TAPLINE_SOURCE_UPROBE && spec->user.is_function_start) {
		if (!user_caller_on_entry(regs, &caller) || !is_code_address(caller))
			return entry - entries;
		*entry++ = caller;
	}
	frame = frame_pointer(regs);
	entry = follow_frames(&frame, user_stack_pointer(regs) ?: 1, entry, entries + most);
	*cut = frame;
	return entry - entries;
}
