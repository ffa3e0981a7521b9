// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Writes to trace_marker. eBPF cannot hook ftrace's own code, so this looks at every write. The
 * frame is a struct tapline_marker_record.
 */
#include <linux/magic.h>

#include "engine/bpf/source/source.h"

#define IN_MARKER(member) (SLOT_FRAME + (int)offsetof(struct tapline_marker_record, member))
#define MARKER_FILE "trace_marker"

/* The arguments of vfs_write(). */
enum {
	WRITE_FILE,
	WRITE_BUFFER,
	WRITE_COUNT,
};

static int choose(struct ebpf *self __attribute__((unused)), struct ebpf_plan *plan)
{
	plan->route = TAPLINE_ROUTE_KPROBE;
	plan_add_hook(plan, HOOK_KPROBE, emit_hit)->name = "vfs_write";
	return 0;
}

static void emit_follow(struct emitter *e, const char *structure, const char *path)
{
	emit_read(e, WORD, member_at(e, structure, path), SPACE_KERNEL, e->ignored);
}

/* The two words overlap, and the second has the NUL. */
static void emit_compare_name(struct emitter *e)
{
	static const char name[] = MARKER_FILE;

	emit_argument(e, WRITE_FILE, e->ignored);
	emit_follow(e, "file", "f_path.dentry");
	emit_follow(e, "dentry", "d_name.name");
	ins_store(&e->as, FP, IN_MARKER(text), R0);
	for (size_t at = 0; at <= sizeof(name) - WORD; at += sizeof(name) - WORD) {
		uint64_t word;

		memcpy(&word, name + at, WORD);
		ins_load(&e->as, R0, FP, IN_MARKER(text));
		emit_read(e, WORD, (int64_t)at, SPACE_KERNEL, e->ignored);
		ins_jump_if_k(&e->as, BPF_JNE, R0, word, e->ignored);
	}
}

static void begin(struct emitter *e)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);

	emit_argument(e, WRITE_FILE, e->ignored);
	emit_follow(e, "file", "f_inode");
	emit_follow(e, "inode", "i_sb");
	emit_follow(e, "super_block", "s_magic");
	ins_jump_if_k(as, BPF_JNE, R0, TRACEFS_MAGIC, e->ignored);
	emit_compare_name(e);
	emit_argument(e, WRITE_BUFFER, e->ignored);
	ins_store(as, FP, IN_MARKER(text), R0);
	ins_move(as, R9, R0);
	emit_argument(e, WRITE_COUNT, e->ignored);
	ins_store(as, FP, IN_MARKER(length), R0);
	ins_jump_if_k(as, BPF_JSLE, R0, 0, e->ignored);
	ins_op(as, BPF_ADD, R0, R9);
	emit_read(e, 1, -1, SPACE_USER, done);
	ins_jump_if_k(as, BPF_JNE, R0, '\n', done);
	ins_load(as, R0, FP, IN_MARKER(length));
	ins_op_k(as, BPF_SUB, R0, 1);
	ins_store(as, FP, IN_MARKER(length), R0);
	ins_bind(as, done);
}

static void fetch(struct emitter *e __attribute__((unused)),
		  const struct tapline_op *op __attribute__((unused)), struct operand *operand,
		  unsigned int fault __attribute__((unused)))
{
	*operand = operand_at(FRAME(0), sizeof(struct tapline_marker_record));
}

const struct ebpf_source ebpf_marker_source = {
	.choose = choose,
	.begin = begin,
	.fetch = fetch,
};
