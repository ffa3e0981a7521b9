// SPDX-License-Identifier: GPL-2.0
/* Hits into the buffers of ftrace and perf. Context: see struct registry_consumer. */
#include <linux/perf_event.h>

#include "sink/registry/tracefs/tracefs.h"

static __always_inline const struct outlet *outlet_of(const struct registry_consumer *consumer)
{
	return container_of(consumer, struct outlet, consumer);
}

static __always_inline const struct frame_ops *frame_ops_of(const struct hit *hit)
{
	return hit->program->frame_ops;
}

static __always_inline unsigned long *location_words(char *entry)
{
	return (unsigned long *)(entry + sizeof(struct trace_entry));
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
	return round_up(used, sizeof(u32)) + (has_faults ? TAPLINE_FAULTS_SIZE : 0);
}

static __always_inline void put_tail(char *entry, size_t used, const u64 *faults)
{
	char *stamp = entry + stamp_offset(used, faults);

	put_integer(entry + used, sizeof(u32), 0);
	if (faults)
		memcpy(stamp - TAPLINE_FAULTS_SIZE, faults, TAPLINE_FAULTS_SIZE);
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
static void put_target(struct strings *strings, const struct program *program)
{
	const char *target = skip_spaces(strchrnul(registry_probe_of(program)->line, ' '));
	size_t length = strchrnul(target, ' ') - target;

	if (strings->entry) {
		memcpy(strings->entry + strings->end, target, length);
		strings->entry[strings->end + length] = '\0';
	}
	strings->end += length + 1;
}

/* Returns where they end. */
static noinline size_t put_strings(char *entry, const struct layout *layout, const struct hit *hit,
				   const struct tapline_record *record)
{
	struct strings strings = { entry, layout->fixed_size };

	if (layout->source == TAPLINE_SOURCE_EVENT)
		put_target(&strings, hit->program);
	for (unsigned int i = 0; layout->has_strings && i < layout->count; i++)
		if (column_is_dynamic(&layout->columns[i]))
			put_dynamic(&strings, &layout->columns[i], record, registry_ref(record, i));
	return strings.end;
}

static __always_inline size_t put_any_strings(char *entry, const struct layout *layout,
					      const struct hit *hit,
					      const struct tapline_record *record)
{
	if (layout->has_strings || layout->source == TAPLINE_SOURCE_EVENT)
		return put_strings(entry, layout, hit, record);
	return layout->fixed_size;
}

static __always_inline bool is_only_words(const struct layout *layout,
					  const struct tapline_record *record)
{
	return layout->has_only_words && likely(!record->header.flags);
}

static __always_inline size_t entry_size(const struct layout *layout, const struct hit *hit,
					 const struct tapline_record *record)
{
	if (is_only_words(layout, record))
		return stamp_offset(layout->fixed_size, false) + sizeof(u32);
	return stamp_offset(put_any_strings(NULL, layout, hit, record),
			    tapline_record_faults(record)) +
	       sizeof(u32);
}

static noinline void put_array(char *at, const struct tapline_slot *slot,
			       const struct tapline_record *record, const struct tapline_ref *ref)
{
	if (ref->flags & TAPLINE_REF_FAULT)
		memset(at, 0, slot->count * slot->size);
	else
		memcpy(at, registry_data(record, ref), slot->count * slot->size);
}

static __always_inline void put_entry(char *entry, const struct layout *layout,
				      const struct hit *hit, const struct tapline_record *record)
{
	if (frame_ops_of(hit)->locate)
		frame_ops_of(hit)->locate(hit, location_words(entry));
	if (is_only_words(layout, record)) {
		const struct column *column = layout->columns;

		/* What comes next covers the part of a word that does not belong. */
		for (const u64 *word = record->field, *end = word + layout->count; word < end;)
			put_integer(entry + column++->offset, sizeof(u64), *word++);
		put_tail(entry, layout->fixed_size, NULL);
		return;
	}
	for (unsigned int i = 0; i < layout->count; i++) {
		const struct column *column = &layout->columns[i];

		if (likely(column->slot.size && !column->slot.count))
			put_integer(entry + column->offset, column->slot.size, record->field[i]);
		else if (!column_is_dynamic(column))
			put_array(entry + column->offset, &column->slot, record,
				  registry_ref(record, i));
	}
	put_tail(entry, put_any_strings(entry, layout, hit, record), tapline_record_faults(record));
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
	if (frame_ops_of(hit)->trace_flags)
		((struct trace_entry *)entry)->flags = frame_ops_of(hit)->trace_flags(hit);
	trace_event_buffer_commit(&buffer);
	return REGISTRY_RECORDED;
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
	if (frame_ops_of(hit)->sample_registers)
		regs = frame_ops_of(hit)->sample_registers(hit, regs, location_words(entry)[0],
							   spare_frame);
	perf_trace_run_bpf_submit(entry, size, context, outlet->call, 1, regs, counters, NULL);
	return REGISTRY_RECORDED;
}

void outlet_prepare(struct outlet *outlet)
{
	static const struct registry_consumer ftrace = {
		.reason = "it is enabled in ftrace or one of its instances, or a trigger uses it",
		.write = write_to_ftrace,
	};
	static const struct registry_consumer perf = {
		.reason = "a perf counter or an eBPF program is attached to it",
		.write = write_to_perf,
	};

	outlet->consumer = outlet->file ? ftrace : perf;
}
