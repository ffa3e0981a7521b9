// SPDX-License-Identifier: GPL-2.0
/* Hits into the buffers of ftrace and perf. Context: see struct registry_consumer. */
#include <linux/perf_event.h>

#include "compat/compat.h"
#include "compat/perf_regs.h"
#include "plan/value.h"
#include "source/exit/frame.h"
#include "source/source.h"
#include "tracefs/tracefs.h"

/* How far into a tracepoint's stub its ftrace call is, which is where the kernel says `t` hit. */
static unsigned long stub_hook_offset __read_mostly;

void outlets_init(void)
{
	const struct tracepoint *any = tracepoint_find(NULL, "sched_switch");
	unsigned long hook;

	mutex_lock(&control_lock);
	if (any && !function_find_hook(compat_tracepoint_stub(any), &hook))
		stub_hook_offset = hook - compat_tracepoint_stub(any);
	mutex_unlock(&control_lock);
}

static __always_inline const struct outlet *outlet_of(const struct registry_consumer *consumer)
{
	return container_of(consumer, struct outlet, consumer);
}

static __always_inline unsigned long *location_words(char *entry)
{
	return (unsigned long *)(entry + sizeof(struct trace_entry));
}

/* The hook's caller is a trampoline's address after a tail call, or under the graph tracer. */
static noinline unsigned long exit_caller(const struct plan *plan, const u64 *frame,
					  unsigned long hook_caller)
{
	static const struct tapline_op op = { .code = TAPLINE_OP_CALLER };
	const struct hit hit = { .plan = plan, .frame = frame, .caller = hook_caller };
	u64 caller;

	return plan->frame_ops->fetch(&hit, &op, &caller) ? caller : hook_caller;
}

static __always_inline void put_location(char *entry, const struct layout *layout,
					 const struct hit *hit)
{
	const struct plan *plan = hit->plan;
	unsigned long *words = location_words(entry);
	unsigned long address = plan->site->key.address;

	if (layout->source == TAPLINE_SOURCE_TRACEPOINT) {
		words[0] = compat_tracepoint_stub((struct tracepoint *)address) + stub_hook_offset;
	} else if (layout->source == TAPLINE_SOURCE_ENTRY) {
		words[0] = address;
	} else if (layout->source == TAPLINE_SOURCE_KPROBE) {
		words[0] = kprobe_site_address(plan->site);
	} else if (layout->source == TAPLINE_SOURCE_EXIT) {
		words[0] = plan->addresses[0];
		words[1] = exit_caller(plan, hit->frame, hit->caller);
	}
}

/* Both architectures are little-endian, and store anywhere. */
static __always_inline void put_integer(char *at, unsigned int size, u64 word)
{
	if (size == sizeof(u64))
		__builtin_memcpy(at, &word, sizeof(u64));
	else if (size == sizeof(u32))
		__builtin_memcpy(at, &word, sizeof(u32));
	else if (size == sizeof(u16))
		__builtin_memcpy(at, &word, sizeof(u16));
	else
		*at = word;
}

/* ftrace's buffer keeps sizes in these units, and the stamp must come last. */
static __always_inline size_t stamp_offset(size_t used, bool has_faults)
{
	return round_up(used, sizeof(u32)) + (has_faults ? FAULTS_SIZE : 0);
}

static __always_inline void put_tail(char *entry, size_t used, const u64 *faults)
{
	char *stamp = entry + stamp_offset(used, faults);

	put_integer(entry + used, sizeof(u32), 0);
	if (faults)
		memcpy(stamp - FAULTS_SIZE, faults, FAULTS_SIZE);
	put_integer(stamp, sizeof(u32),
		    (u32)atomic_read(&tracefs_epoch) << 1 | (faults ? STAMP_FAULTS : 0));
}

/* The part of an entry after its fields, as it grows. With no entry, it is only measured. */
struct strings {
	char *entry;
	size_t end;
};

/* Its __data_loc word goes to @offset. */
static void put_data(struct strings *strings, size_t offset, const void *data, size_t size,
		     size_t declared_size)
{
	if (strings->entry) {
		put_integer(strings->entry + offset, sizeof(u32),
			    declared_size << 16 | strings->end);
		memcpy(strings->entry + strings->end, data, size);
	}
	strings->end += size;
}

/*
 * perf, filters and hist triggers cannot see the fault words, so unreadable text says so itself.
 * In an array, where those words cannot tell which it is, it has a size of 0 as the kernel's does.
 */
static void put_text(struct strings *strings, size_t offset, const struct tapline_record *record,
		     const struct tapline_ref *ref, bool in_array)
{
	if (ref->flags & TAPLINE_REF_FAULT)
		put_data(strings, offset, FAULT_TEXT, sizeof(FAULT_TEXT),
			 in_array ? 0 : sizeof(FAULT_TEXT));
	else
		put_data(strings, offset, registry_data(record, ref), ref->size + 1, ref->size + 1);
}

static void put_dynamic(struct strings *strings, const struct column *column,
			const struct tapline_record *record, const struct tapline_ref *ref)
{
	const struct tapline_ref *elements = registry_data(record, ref);

	if (column->slot.count == TAPLINE_SLOT_DYNAMIC)
		put_data(strings, column->offset, elements, ref->size, ref->size);
	else if (!column->slot.count)
		put_text(strings, column->offset, record, ref, false);
	else
		for (unsigned int i = 0; i < column->slot.count; i++)
			put_text(strings, column->offset + i * sizeof(u32), record,
				 ref->flags & TAPLINE_REF_FAULT ? ref : &elements[i], true);
}

/* An event's probes may each have their own. It is the second word of the listing. */
static void put_target(struct strings *strings, const struct plan *plan)
{
	const char *target = skip_spaces(strchrnul(registry_probe_of(plan)->line, ' '));
	size_t length = strchrnul(target, ' ') - target;

	if (strings->entry) {
		memcpy(strings->entry + strings->end, target, length);
		strings->entry[strings->end + length] = '\0';
	}
	strings->end += length + 1;
}

/* Returns where they end. */
static size_t put_strings(char *entry, const struct layout *layout, const struct hit *hit,
			  const struct tapline_record *record)
{
	struct strings strings = { entry, layout->fixed_size };

	if (layout->source == TAPLINE_SOURCE_EVENT)
		put_target(&strings, hit->plan);
	for (unsigned int i = 0; layout->has_strings && i < layout->count; i++)
		if (column_is_dynamic(&layout->columns[i]))
			put_dynamic(&strings, &layout->columns[i], record, registry_ref(record, i));
	return strings.end;
}

static size_t entry_size(const struct layout *layout, const struct hit *hit,
			 const struct tapline_record *record)
{
	return stamp_offset(put_strings(NULL, layout, hit, record), registry_faults(record)) +
	       sizeof(u32);
}

static void put_array(char *at, const struct tapline_slot *slot,
		      const struct tapline_record *record, const struct tapline_ref *ref)
{
	if (ref->flags & TAPLINE_REF_FAULT)
		memset(at, 0, slot->count * slot->size);
	else
		memcpy(at, registry_data(record, ref), slot->count * slot->size);
}

static void put_entry(char *entry, const struct layout *layout, const struct hit *hit,
		      const struct tapline_record *record)
{
	put_location(entry, layout, hit);
	for (unsigned int i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];

		if (column_is_dynamic(column))
			continue;
		if (column->slot.count)
			put_array(entry + column->offset, &column->slot, record,
				  registry_ref(record, i));
		else
			put_integer(entry + column->offset, column->slot.size, record->field[i]);
	}
	put_tail(entry, put_strings(entry, layout, hit, record), registry_faults(record));
}

/* The buffer refuses an entry when it is full or switched off, or the instance wants other tasks. */
static noinline enum registry_outcome explain_refusal(struct trace_event_file *file)
{
	if (READ_ONCE(file->flags) & EVENT_FILE_FL_PID_FILTER && trace_event_ignore_this_pid(file))
		return REGISTRY_FILTERED;
	return REGISTRY_LOST;
}

static enum registry_outcome write_to_ftrace(struct registry_consumer *consumer,
					     const struct hit *hit,
					     const struct tapline_record *record)
{
	const struct outlet *outlet = outlet_of(consumer);
	struct trace_event_buffer buffer;
	char *entry;

	if (trace_trigger_soft_disabled(outlet->file))
		return REGISTRY_FILTERED;
	entry = trace_event_buffer_reserve(&buffer, outlet->file,
					   entry_size(outlet->layout, hit, record));
	if (!entry)
		return explain_refusal(outlet->file);
	put_entry(entry, outlet->layout, hit, record);
	/* perf has switched interrupts off since it filled in the probed event's record. */
	if (outlet->layout->source == TAPLINE_SOURCE_EVENT)
		((struct trace_entry *)entry)->flags =
			((const struct trace_entry *)hit->frame)->flags;
	trace_event_buffer_commit(&buffer);
	return REGISTRY_RECORDED;
}

/* Each store is of a whole word, whose excess the next one covers. */
static __always_inline void put_frame_words(char *entry, const struct layout *layout,
					    const struct hit *hit)
{
	const u16 *index = hit->plan->field_words;
	const struct column *column = layout->columns;

	for (unsigned int left = layout->count; left; left--)
		put_integer(entry + column++->offset, sizeof(u64), hit->frame[*index++]);
}

static __always_inline void put_simple_values(char *entry, const struct layout *layout,
					      const struct hit *hit)
{
	const struct plan *plan = hit->plan;

	for (unsigned int i = 0; i < layout->count; i++) {
		const struct tapline_value *field = &plan->fields[i];
		const struct tapline_op *op = &plan->ops[field->first_op];
		u64 word = simple_value(plan, op->code, op->index, hit->frame);

		put_integer(entry + layout->columns[i].offset, layout->columns[i].slot.size,
			    value_narrow(field, word));
	}
}

/* Straight from the frame to the buffer, for integers that take no call to read. */
static __always_inline enum registry_outcome write_directly(const struct hit *hit,
							    const struct outlet *outlet,
							    bool as_words)
{
	const struct layout *layout = outlet->layout;
	size_t used = layout->fixed_size;
	struct trace_event_buffer buffer;
	char *entry;

	if (trace_trigger_soft_disabled(outlet->file))
		return REGISTRY_FILTERED;
	entry = trace_event_buffer_reserve(&buffer, outlet->file,
					   stamp_offset(used, false) + sizeof(u32));
	if (unlikely(!entry))
		return explain_refusal(outlet->file);
	put_location(entry, layout, hit);
	if (as_words)
		put_frame_words(entry, layout, hit);
	else
		put_simple_values(entry, layout, hit);
	put_tail(entry, used, NULL);
	/* print_fresh() looks there for faults. */
	((struct tapline_record *)hit_scratch(hit))->header.flags = 0;
	trace_event_buffer_commit(&buffer);
	return REGISTRY_RECORDED;
}

static __always_inline void fire_directly(const struct plan *plan, const u64 *frame,
					  unsigned long caller, bool as_words)
{
	int level = hit_enter(plan);
	const struct hit hit = { .plan = plan, .frame = frame, .caller = caller, .level = level };
	enum registry_outcome outcome = REGISTRY_LOST;

	if (level < 0)
		return;
	if (likely(rcu_is_watching()))
		outcome = write_directly(&hit, outlet_of(registry_specialist(plan)), as_words);
	registry_count(plan, outcome);
	hit_leave(level);
}

static void fire_frame_words(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	fire_directly(plan_of(tap), frame, caller, true);
}

static void fire_simple_values(const struct tap *tap, const u64 *frame, unsigned long caller)
{
	fire_directly(plan_of(tap), frame, caller, false);
}

/* No value may need extending, and no word may reach past the stamp. */
static bool words_fit(const struct layout *layout, const struct plan *plan)
{
	size_t size = stamp_offset(layout->fixed_size, false) + sizeof(u32);

	for (unsigned int i = 0; i < layout->count; i++)
		if (layout->columns[i].slot.size > plan->fields[i].length ||
		    layout->columns[i].offset + sizeof(u64) > size)
			return false;
	return true;
}

static tap_handler *specialize_ftrace(struct registry_consumer *consumer, const struct plan *plan)
{
	if (!plan->fields_are_simple || plan->spec->source == TAPLINE_SOURCE_EVENT)
		return NULL;
	if (plan->fields_are_frame_words && words_fit(outlet_of(consumer)->layout, plan))
		return fire_frame_words;
	return fire_simple_values;
}

/* Has perf put the sample down to the probed code, and not to this file. */
static struct pt_regs *place_sample(struct pt_regs *regs, const struct hit *hit,
				    unsigned long location, unsigned long spare_frame[2])
{
	enum tapline_source source = hit->plan->spec->source;

	if (source == TAPLINE_SOURCE_KPROBE)
		return (struct pt_regs *)hit->frame;
	if (source == TAPLINE_SOURCE_EXIT && hit->frame[FRAME_REGS])
		return (struct pt_regs *)hit->frame[FRAME_REGS];
	instruction_pointer_set(regs, location);
	if (source == TAPLINE_SOURCE_ENTRY)
		perf_regs_enter_function(regs, (const struct ftrace_regs *)hit->frame, spare_frame);
	else if (source == TAPLINE_SOURCE_EXIT) /* the trampoline's return address */
		perf_regs_skip_frames(regs, (unsigned long)&hit->frame[FRAME_WORDS + 1]);
	else
		perf_regs_skip_frames(regs, (unsigned long)hit->frame);
	return regs;
}

static enum registry_outcome write_to_perf(struct registry_consumer *consumer,
					   const struct hit *hit,
					   const struct tapline_record *record)
{
	const struct outlet *outlet = outlet_of(consumer);
	struct hlist_head *counters = this_cpu_ptr(outlet->call->perf_events);
	unsigned long spare_frame[2];
	struct pt_regs *regs;
	size_t size;
	char *entry;
	int context;

	if (hlist_empty(counters) && !bpf_prog_array_valid(outlet->call))
		return REGISTRY_FILTERED;
	/* perf puts a u32 before it, and wants whole words. */
	size = round_up(entry_size(outlet->layout, hit, record) + sizeof(u32), sizeof(u64)) -
	       sizeof(u32);
	entry = size <= PERF_MAX_TRACE_SIZE ? perf_trace_buf_alloc(size, &regs, &context) : NULL;
	if (!entry)
		return REGISTRY_LOST;
	put_entry(entry, outlet->layout, hit, record);
	perf_fetch_caller_regs(regs);
	if (outlet->layout->source != TAPLINE_SOURCE_EVENT)
		regs = place_sample(regs, hit, location_words(entry)[0], spare_frame);
	perf_trace_run_bpf_submit(entry, size, context, outlet->call, 1, regs, counters, NULL);
	return REGISTRY_RECORDED;
}

void outlet_prepare(struct outlet *outlet)
{
	static const struct registry_consumer ftrace = {
		.reason = "it is enabled in ftrace or one of its instances, or a trigger uses it",
		.write = write_to_ftrace,
		.specialize = specialize_ftrace,
	};
	static const struct registry_consumer perf = {
		.reason = "a perf counter or an eBPF program is attached to it",
		.write = write_to_perf,
	};

	outlet->consumer = outlet->file ? ftrace : perf;
}
