// SPDX-License-Identifier: GPL-2.0
/* Entries as lines of the trace file. Context: any, since an oops can dump the buffer. */
#include "sink/registry/tracefs/tracefs.h"

/* The "sym-addr" option, which no public header names. */
#define OPTION_SYMBOL_ADDRESS BIT(2)

struct line {
	struct trace_seq *seq;
	const char *entry;
	int options;
	u32 epoch;
	u64 faults[TAPLINE_FAULT_WORDS];
};

static u64 load(const void *from, size_t size)
{
	u64 word = 0;

	memcpy(&word, from, size);
	return word;
}

static noinline void print_name(struct trace_seq *seq, unsigned long address)
{
	char name[KSYM_SYMBOL_LEN];

	sprint_symbol_no_offset(name, address);
	trace_seq_printf(seq, "%.*s", (int)strcspn(name, " "), name);
}

static void print_symbol(const struct line *line, unsigned long address, bool with_offset)
{
	if (epoch_lost_address(line->epoch, address))
		trace_seq_printf(line->seq, "0x%lx", address);
	else if (with_offset)
		trace_seq_printf(line->seq, "%pS", (void *)address);
	else
		print_name(line->seq, address);
}

static void print_address(const struct line *line, unsigned int index, bool with_offset)
{
	unsigned long address =
		load(line->entry + sizeof(struct trace_entry) + index * sizeof(long), sizeof(long));

	print_symbol(line, address, with_offset);
	if (line->options & OPTION_SYMBOL_ADDRESS)
		trace_seq_printf(line->seq, " <%016lx>", address);
}

static void print_location(const struct line *line, const struct layout *layout)
{
	if (layout->source == TAPLINE_SOURCE_EVENT) {
		trace_seq_puts(line->seq, line->entry + layout->fixed_size);
	} else if (layout->source == TAPLINE_SOURCE_EXIT ||
		   layout->source == TAPLINE_SOURCE_URETPROBE) {
		print_address(line, 1, true);
		trace_seq_puts(line->seq, " <- ");
		print_address(line, 0, false);
	} else {
		print_address(line, 0, true);
	}
}

static void print_element(const struct line *line, const struct tapline_slot *slot, const char *at)
{
	u64 word = load(at, slot->size ?: sizeof(u32));

	switch ((enum tapline_slot_type)slot->type) {
	case TAPLINE_SLOT_UNSIGNED:
		trace_seq_printf(line->seq, "%llu", word);
		break;
	case TAPLINE_SLOT_SIGNED:
		trace_seq_printf(line->seq, "%lld", sign_extend64(word, 8 * slot->size - 1));
		break;
	case TAPLINE_SLOT_HEX:
		trace_seq_printf(line->seq, "0x%llx", word);
		break;
	case TAPLINE_SLOT_CHAR:
		trace_seq_printf(line->seq, "'%c'", (int)word);
		break;
	case TAPLINE_SLOT_SYMBOL:
		print_symbol(line, word, true);
		break;
	case TAPLINE_SLOT_STRING:
		if (word >> 16)
			trace_seq_printf(line->seq, "\"%s\"", line->entry + (u16)word);
		else
			trace_seq_puts(line->seq, FAULT_TEXT);
	}
}

static void print_column(const struct line *line, const struct column *column)
{
	const struct tapline_slot *slot = &column->slot;
	const char *at = line->entry + column->offset;
	unsigned int count = slot->count;

	if (!count) {
		print_element(line, slot, at);
		return;
	}
	if (count == TAPLINE_SLOT_DYNAMIC) {
		u32 place = load(at, sizeof(place));

		at = line->entry + (u16)place;
		count = (place >> 16) / slot->size;
	}
	trace_seq_putc(line->seq, '{');
	for (unsigned int i = 0; i < count; i++) {
		if (i)
			trace_seq_putc(line->seq, ',');
		print_element(line, slot, at + i * (slot->size ?: sizeof(u32)));
	}
	trace_seq_putc(line->seq, '}');
}

static void print_line(const struct line *line, const struct layout *layout)
{
	trace_seq_printf(line->seq, "%s: (", layout->name);
	print_location(line, layout);
	trace_seq_putc(line->seq, ')');
	for (unsigned int i = 0; i < layout->count; i++) {
		trace_seq_printf(line->seq, " %s=", layout->columns[i].slot.name);
		if (tapline_faults_test(line->faults, i))
			trace_seq_puts(line->seq, FAULT_TEXT);
		else
			print_column(line, &layout->columns[i]);
	}
	trace_seq_putc(line->seq, '\n');
}

/* False unless the entry is of this layout. */
static bool read_tail(struct line *line, const struct layout *layout, size_t size)
{
	u32 stamp;

	if (size < layout->fixed_size + sizeof(stamp))
		return false;
	size -= sizeof(stamp);
	stamp = load(line->entry + size, sizeof(stamp));
	line->epoch = stamp >> 1;
	if (stamp & STAMP_FAULTS && size >= layout->fixed_size + TAPLINE_FAULTS_SIZE)
		memcpy(line->faults, line->entry + size - TAPLINE_FAULTS_SIZE, TAPLINE_FAULTS_SIZE);
	return line->epoch >= layout->epoch;
}

static enum print_line_t print_stored(struct trace_iterator *iterator, int options,
				      struct trace_event *event)
{
	const struct descriptor *descriptor = container_of(event, struct descriptor, printer.event);
	struct line line = { &iterator->seq, (const char *)iterator->ent, options };
	const struct layout *layout;

	rcu_read_lock();
	layout = rcu_dereference(descriptor->layout);
	if (layout && read_tail(&line, layout, iterator->ent_size))
		print_line(&line, layout);
	else
		trace_seq_puts(line.seq, "(an entry of a deleted tapline event)\n");
	rcu_read_unlock();
	return trace_handle_return(line.seq);
}

/* tp_printk prints an entry from inside its hit, and gives no size. */
static enum print_line_t print_fresh(struct trace_iterator *iterator, int options,
				     struct trace_event *event)
{
	const struct descriptor *descriptor = container_of(event, struct descriptor, call.event);
	const struct hit hit = { .level = raw_cpu_read(hit_state.depth) - 1 };
	const struct layout *layout = rcu_dereference_sched(descriptor->layout);
	struct line line = { &iterator->seq, (const char *)iterator->ent, options, U32_MAX };
	const u64 *faults = tapline_record_faults(hit_scratch(&hit));

	if (faults)
		memcpy(line.faults, faults, TAPLINE_FAULTS_SIZE);
	print_line(&line, layout);
	return trace_handle_return(line.seq);
}

struct trace_event_functions stored_entry_printers = { .trace = print_stored };
struct trace_event_functions fresh_entry_printers = { .trace = print_fresh };
