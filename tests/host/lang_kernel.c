// SPDX-License-Identifier: GPL-2.0
#include "lang_kernel.h"

#include <bpf/btf.h>

#include "util/cleanup.h"

/* A member or a parameter. A list of them ends with a NULL name. */
struct part {
	const char *name;
	int type;
	int bit_offset;
	int bit_count;
};

#define AT(structure, member, type)                                      \
	{                                                                \
#member, type, 8 * offsetof(struct structure, member), 0 \
	}
#define PARTS(...) ((const struct part[]){ __VA_ARGS__, { 0 } })
#define STRUCT(name, ...) add_struct(#name, sizeof(struct name), PARTS(__VA_ARGS__))
#define FUNCTION(result, name, ...) add_function(result, name, PARTS(__VA_ARGS__))
#define ARG(type, name)           \
	{                         \
#name, type, 0, 0 \
	}

static struct btf *btf;
static char path[32];
static struct tapline_probes *latest;

static struct {
	int s8, u8, s16, u16, s32, u32, s64, u64, character, boolean, text, opaque, colour;
	int list, file, dentry, item, handle, pair, cpumask, task;
} t;

static int add_members(int id, const struct part *parts)
{
	for (; parts->name; parts++)
		btf__add_field(btf, parts->name, parts->type, parts->bit_offset, parts->bit_count);
	return id;
}

static int add_struct(const char *name, size_t size, const struct part *parts)
{
	return add_members(btf__add_struct(btf, name, size), parts);
}

static void add_function(int result, const char *name, const struct part *parts)
{
	int prototype = btf__add_func_proto(btf, result);

	for (; parts->name; parts++)
		btf__add_func_param(btf, parts->name, parts->type);
	btf__add_func(btf, name, BTF_FUNC_GLOBAL, prototype);
}

/* For a struct that points to itself, and is the next type after this. */
static int add_pointer_to_next(void)
{
	return btf__add_ptr(btf, (int)btf__type_cnt(btf) + 1);
}

static void add_scalars(void)
{
	t.s8 = btf__add_int(btf, "signed char", 1, BTF_INT_SIGNED);
	t.u8 = btf__add_int(btf, "unsigned char", 1, 0);
	t.s16 = btf__add_int(btf, "short", 2, BTF_INT_SIGNED);
	t.u16 = btf__add_int(btf, "unsigned short", 2, 0);
	t.s32 = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
	t.u32 = btf__add_int(btf, "unsigned int", 4, 0);
	t.s64 = btf__add_int(btf, "long", 8, BTF_INT_SIGNED);
	t.u64 = btf__add_int(btf, "unsigned long", 8, 0);
	t.character = btf__add_int(btf, "char", 1, 0);
	t.boolean = btf__add_int(btf, "_Bool", 1, BTF_INT_BOOL);
	t.text = btf__add_ptr(btf, t.character);
	t.opaque = btf__add_ptr(btf, 0);
	t.colour = btf__add_enum(btf, "colour", 4);
	btf__add_enum_value(btf, "RED", RED);
	btf__add_enum_value(btf, "GREEN", GREEN);
	btf__add_enum_value(btf, "BLUE", BLUE);
	btf__add_enum_value(btf, "FIRST_COLOUR", RED);
	btf__add_enum(btf, "", 4);
	btf__add_enum_value(btf, "MODE_WRITE", 2);
}

static void add_item(void)
{
	int name = btf__add_array(btf, t.s32, t.character, 8);
	int scores = btf__add_array(btf, t.s32, t.s16, 3);
	int count = STRUCT(counter, AT(counter, value, t.s32));
	int either = add_members(btf__add_union(btf, NULL, 8),
				 PARTS(ARG(t.s16, tag), ARG(t.s64, cookie)));

	t.item = add_pointer_to_next();
	STRUCT(item, AT(item, id, t.s32), { "version", t.u32, 32, 4 }, { "delta", t.s32, 36, 3 },
	       { "wide", t.u32, 39, 20 }, AT(item, name, name), AT(item, label, t.text),
	       { "", either, 8 * offsetof(struct item, tag), 0 }, AT(item, node, t.list + 1),
	       AT(item, scores, scores), AT(item, colour, t.colour), AT(item, count, count),
	       AT(item, parent, t.item));
}

static void add_structs(void)
{
	int qstr = STRUCT(qstr, AT(qstr, hash_len, t.s64), AT(qstr, name, t.text));
	int words = btf__add_array(btf, t.s32, t.u64, 128);
	int file_path;

	t.dentry = add_pointer_to_next();
	STRUCT(dentry, AT(dentry, d_flags, t.s64), AT(dentry, d_name, qstr));
	file_path = STRUCT(path, AT(path, mnt, t.opaque), AT(path, dentry, t.dentry));
	t.file = add_pointer_to_next();
	STRUCT(file, AT(file, f_mode, t.u32), AT(file, f_error, t.s32),
	       AT(file, f_path, file_path));
	STRUCT(mount, AT(mount, mnt_parent, t.opaque), AT(mount, mnt_mountpoint, t.dentry),
	       AT(mount, mnt, t.s64));
	t.list = add_pointer_to_next();
	STRUCT(list_head, AT(list_head, next, t.list), AT(list_head, prev, t.list));
	t.handle = STRUCT(handle, AT(handle, pointer, t.opaque), AT(handle, index, t.s32),
			  AT(handle, low, t.s16), { "sign", t.s8, 112, 2 });
	t.pair = STRUCT(pair, AT(pair, first, t.s16), AT(pair, second, t.s16));
	t.cpumask = btf__add_ptr(btf, add_struct("cpumask", 1024, PARTS(ARG(words, bits))));
	t.task = btf__add_ptr(btf,
			      add_struct("task_struct", 8,
					 PARTS({ "pid", t.s32, 0, 0 }, { "tgid", t.s32, 32, 0 })));
	add_struct("trace_event_raw_item_done", 16,
		   PARTS({ "id", t.s32, 64, 0 }, { "__data_loc_name", t.u32, 96, 0 }));
	add_item();
}

static void add_functions(void)
{
	int size = btf__add_typedef(btf, "size_t", t.u64);
	int result = btf__add_typedef(btf, "ssize_t", t.s64);
	int offset = btf__add_ptr(btf, btf__add_typedef(btf, "loff_t", t.s64));
	int texts = btf__add_ptr(btf, t.text);
	int runqueue = btf__add_var(btf, "current_pair", BTF_VAR_GLOBAL_ALLOCATED, t.pair);
	int hits = btf__add_var(btf, "hits", BTF_VAR_GLOBAL_ALLOCATED, t.s32);

	btf__add_datasec(btf, ".data..percpu", 16);
	btf__add_datasec_var_info(btf, runqueue, 0, 4);
	btf__add_datasec_var_info(btf, hits, 8, 4);
	FUNCTION(result, "vfs_read", ARG(t.file, file), ARG(t.text, buf), ARG(size, count),
		 ARG(offset, pos));
	FUNCTION(t.s32, "vfs_open", ARG(t.file, file), ARG(t.dentry, dentry));
	FUNCTION(t.s32, "vfs_sync", ARG(t.s32, cpu));
	FUNCTION(0, "kfree", ARG(t.opaque, object));
	FUNCTION(t.item, "find_item", ARG(t.item, item), ARG(t.list, node), ARG(t.colour, colour),
		 ARG(texts, names), ARG(t.cpumask, mask));
	FUNCTION(t.boolean, "by_value", ARG(t.s32, cmd), ARG(t.handle, handle), ARG(t.pair, pair),
		 ARG(t.u32, size));
	FUNCTION(t.s32, "print", ARG(t.text, format), { "", 0, 0, 0 });
	FUNCTION(t.s16, "integers", ARG(t.s8, a), ARG(t.u8, b), ARG(t.s16, c), ARG(t.u16, d),
		 ARG(t.s32, e), ARG(t.u32, f), ARG(t.s64, g), ARG(t.u64, h));
	FUNCTION(t.s32, "__traceiter_item_done", ARG(t.opaque, __data), ARG(t.item, item),
		 ARG(t.s32, status));
	FUNCTION(t.s32, "__traceiter_sched_switch", ARG(t.opaque, __data), ARG(t.boolean, preempt),
		 ARG(t.task, prev), ARG(t.task, next));
}

static void add_x86_registers(void)
{
	static const char *const names[] = { "r15", "r14",     "r13", "r12", "bp",    "bx", "r11",
					     "r10", "r9",      "r8",  "ax",  "cx",    "dx", "si",
					     "di",  "orig_ax", "ip",  "cs",  "flags", "sp", "ss" };

	btf__add_struct(btf, "pt_regs", 8 * ARRAY_SIZE(names));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		btf__add_field(btf, names[i], t.u64, 64 * i, 0);
}

int lang_kernel_create(void **state)
{
	struct tapline_target_options options = { sizeof(options), .btf_file = path };
	AUTO_CLOSE int fd = mkstemp(strcpy(path, "/tmp/tapline-btf-XXXXXX"));
	const void *bytes;
	uint32_t size;
	bool written;

	btf = btf__new_empty();
	if (fd < 0 || !btf)
		return -1;
	add_scalars();
	add_x86_registers();
	add_structs();
	add_functions();
	bytes = btf__raw_data(btf, &size);
	written = bytes && write(fd, bytes, size) == size;
	btf__free(btf);
	return written ? tapline_target_create(&options, (struct tapline_target **)state, NULL) :
			 -1;
}

int lang_kernel_destroy(void **state)
{
	tapline_probes_destroy(TAKE(latest));
	tapline_target_destroy(*state);
	return unlink(path);
}

char *error_text(const struct tapline_error *error)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	assert_non_null(stream);
	tapline_error_print(error, "tapline", stream);
	assert_int_equal(fclose(stream), 0);
	return text;
}

const struct tapline_probes *compile_all(void **state, const char *line)
{
	struct tapline_error *error = NULL;

	tapline_probes_destroy(TAKE(latest));
	assert_int_equal(tapline_probes_create(*state, NULL, &latest), 0);
	if (tapline_probes_add(latest, line, &error))
		fail_msg("%s", error_text(error));
	return latest;
}

const struct tapline_probe *compile_one(void **state, const char *line)
{
	const struct tapline_probes *probes = compile_all(state, line);

	assert_int_equal(probes->count, 1);
	return probes->items[0];
}

void assert_carets(const char *line, const struct tapline_error *error, const char *carets)
{
	size_t start = strspn(carets, " ");
	struct text_span span;

	assert_true(error_span(error, &span));
	if (span.start != start || span.length != strspn(carets + start, "^"))
		fail_msg("\n%s\n%s\nbut the span is %u+%u:\n%s", line, carets, span.start,
			 span.length, error_text(error));
}
