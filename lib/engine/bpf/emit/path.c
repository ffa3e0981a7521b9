// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * The path of a file. It grows backwards in the lane's path, from its end to the lane's start. No
 * lock or reference is held, so every pointer here is read as one that may be bad.
 */
#include "engine/bpf/emit/emitter.h"

#define CUT_MARK "..."
#define DELETED_MARK " (deleted)"
/* A rename anywhere in the system spoils a try. The verifier follows each, so they are few. */
#define PATH_TRIES 2
#define FILE_SYSTEM_NAME_SIZE 32
#define DIGITS_MAX 20

struct path_labels {
	unsigned int failed;
	unsigned int cut;
};

/* Reads a word of what a variable of the lane points to. */
static void emit_behind(struct emitter *e, int variable, int64_t offset, unsigned int fault)
{
	ins_load(&e->as, R0, LANE, variable);
	emit_read(e, WORD, offset, SPACE_KERNEL, fault);
}

static void emit_of_dentry(struct emitter *e, const char *member, unsigned int fault)
{
	emit_behind(e, IN_LANE(dentry), member_at(e, "dentry", member), fault);
}

static void emit_jump_if_variable(struct emitter *e, uint8_t test, int variable, unsigned int label)
{
	ins_load(&e->as, R1, LANE, variable);
	ins_jump_if(&e->as, test, R0, R1, label);
}

/* Moves the start back by R2 bytes, and points R1 there. It keeps R0 and R2. */
static void emit_make_room(struct emitter *e, int64_t kept, unsigned int cut)
{
	struct assembler *as = &e->as;

	ins_load(as, R3, LANE, IN_LANE(start));
	ins_op(as, BPF_SUB, R3, R2);
	if (cut)
		ins_jump_if_k(as, BPF_JSLT, R3, kept, cut);
	ins_store(as, LANE, IN_LANE(start), R3);
	ins_op_k(as, BPF_AND, R3, TAPLINE_MAX_STRING);
	ins_sum(as, R1, LANE, IN_LANE(path));
	ins_op(as, BPF_ADD, R1, R3);
}

/* With no label to go to, there has to be room. */
static void emit_prepend(struct emitter *e, const char *text, unsigned int cut)
{
	ins_set(&e->as, R2, strlen(text));
	emit_make_room(e, strlen(CUT_MARK), cut);
	for (int64_t i = 0; text[i]; i++) {
		ins_set(&e->as, R2, text[i]);
		ins_store_sized(&e->as, 1, R1, i, R2);
	}
}

/* Of the lane's length of bytes at R9, after a @separator unless that is 0. */
static void emit_prepend_bytes(struct emitter *e, char separator, struct path_labels labels)
{
	struct assembler *as = &e->as;

	ins_load(as, R0, LANE, IN_LANE(length));
	ins_sum(as, R2, R0, !!separator);
	emit_make_room(e, strlen(CUT_MARK), labels.cut);
	if (separator) {
		ins_set(as, R2, separator);
		ins_store_sized(as, 1, R1, 0, R2);
		ins_op_k(as, BPF_ADD, R1, 1);
	}
	ins_move(as, R2, R0);
	ins_op_k(as, BPF_AND, R2, TAPLINE_MAX_STRING);
	emit_copy(e, SPACE_KERNEL, false, labels.failed);
}

static void emit_prepend_name(struct emitter *e, char separator, struct path_labels labels)
{
	struct assembler *as = &e->as;

	ins_load(as, R0, LANE, IN_LANE(dentry));
	emit_read(e, sizeof(uint32_t), member_at(e, "dentry", "d_name.len"), SPACE_KERNEL,
		  labels.failed);
	ins_store(as, LANE, IN_LANE(length), R0);
	emit_of_dentry(e, "d_name.name", labels.failed);
	ins_move(as, R9, R0);
	emit_prepend_bytes(e, separator, labels);
}

/* ---- Pipes, sockets and the like name themselves by a callback, which a hit cannot run. ---- */

/* The name of the file system is in the lane's frames, with zeros after it. */
static void emit_jump_if_system(struct emitter *e, const char *name, unsigned int label)
{
	uint64_t words[FILE_SYSTEM_NAME_SIZE / WORD] = { 0 };
	struct assembler *as = &e->as;
	unsigned int other = ins_label(as);

	memcpy(words, name, strlen(name));
	for (size_t i = 0; i <= strlen(name) / WORD; i++) {
		ins_load(as, R0, LANE, IN_LANE(frames) + (int64_t)i * WORD);
		ins_jump_if_k(as, BPF_JNE, R0, words[i], other);
	}
	ins_jump(as, label);
	ins_bind(as, other);
}

static void emit_prepend_inode(struct emitter *e, struct path_labels labels)
{
	struct assembler *as = &e->as;
	unsigned int done = ins_label(as);
	struct loop loop;

	emit_prepend(e, "]", 0);
	emit_of_dentry(e, "d_inode", labels.failed);
	emit_read(e, WORD, member_at(e, "inode", "i_ino"), SPACE_KERNEL, labels.failed);
	loop = emit_loop(e, SLOT_LOOP);
	ins_set(as, R2, 1);
	emit_make_room(e, 0, 0);
	ins_move(as, R2, R0);
	ins_op_k(as, BPF_MOD, R2, 10);
	ins_op_k(as, BPF_ADD, R2, '0');
	ins_store_sized(as, 1, R1, 0, R2);
	ins_op_k(as, BPF_DIV, R0, 10);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, done);
	emit_repeat(e, loop, DIGITS_MAX);
	ins_bind(as, done);
	emit_prepend(e, ":[", 0);
}

static void emit_pseudo_file(struct emitter *e, struct path_labels labels, unsigned int done)
{
	static const char *const unlinked_systems[] = { "aio", "tmpfs", "hugetlbfs" };
	struct assembler *as = &e->as;
	unsigned int anonymous = ins_label(as), pid = ins_label(as), unlinked = ins_label(as);
	unsigned int pipe = ins_label(as), socket = ins_label(as);

	emit_of_dentry(e, "d_sb", labels.failed);
	emit_read(e, WORD, member_at(e, "super_block", "s_type"), SPACE_KERNEL, labels.failed);
	emit_read(e, WORD, member_at(e, "file_system_type", "name"), SPACE_KERNEL, labels.failed);
	ins_move(as, R9, R0);
	emit_clear_words(e, (struct spot){ LANE, IN_LANE(frames) }, FILE_SYSTEM_NAME_SIZE / WORD);
	ins_sum(as, R1, LANE, IN_LANE(frames));
	ins_set(as, R2, FILE_SYSTEM_NAME_SIZE);
	emit_copy(e, SPACE_KERNEL, true, labels.failed);
	ins_op_k(as, BPF_SUB, R0, 1);
	ins_store(as, LANE, IN_LANE(length), R0);

	emit_jump_if_system(e, "anon_inodefs", anonymous);
	emit_jump_if_system(e, "pidfs", pid);
	for (size_t i = 0; i < ARRAY_SIZE(unlinked_systems); i++)
		emit_jump_if_system(e, unlinked_systems[i], unlinked);
	emit_prepend_inode(e, labels);
	emit_jump_if_system(e, "pipefs", pipe);
	emit_jump_if_system(e, "sockfs", socket);
	ins_sum(as, R9, LANE, IN_LANE(frames));
	emit_prepend_bytes(e, 0, labels);
	ins_jump(as, done);

	ins_bind(as, pipe);
	emit_prepend(e, "pipe", 0);
	ins_jump(as, done);
	ins_bind(as, socket);
	emit_prepend(e, "socket", 0);
	ins_jump(as, done);
	ins_bind(as, pid);
	emit_prepend(e, "anon_inode:[pidfd]", 0);
	ins_jump(as, done);
	ins_bind(as, anonymous);
	emit_prepend_name(e, ':', labels);
	emit_prepend(e, "anon_inode", labels.cut);
	ins_jump(as, done);
	ins_bind(as, unlinked);
	emit_prepend(e, DELETED_MARK, 0);
	emit_prepend_name(e, '/', labels);
	ins_jump(as, done);
}

/* ---- Files ---- */

static void emit_root_of_mount(struct emitter *e, unsigned int failed)
{
	emit_behind(e, IN_LANE(mount),
		    e->plan->spec->mount.mnt + member_at(e, "vfsmount", "mnt_root"), failed);
	ins_store(&e->as, LANE, IN_LANE(root), R0);
}

static void emit_cross_mount(struct emitter *e, unsigned int failed, unsigned int top)
{
	const struct tapline_mount_layout *layout = &e->plan->spec->mount;
	struct assembler *as = &e->as;

	emit_behind(e, IN_LANE(mount), layout->mnt_parent, failed);
	emit_jump_if_variable(e, BPF_JEQ, IN_LANE(mount), top);
	ins_store(as, LANE, IN_LANE(parent), R0);
	emit_behind(e, IN_LANE(mount), layout->mnt_mountpoint, failed);
	ins_store(as, LANE, IN_LANE(dentry), R0);
	/* The mount may have been moved in between. */
	emit_behind(e, IN_LANE(mount), layout->mnt_parent, failed);
	emit_jump_if_variable(e, BPF_JNE, IN_LANE(parent), failed);
	ins_store(as, LANE, IN_LANE(mount), R0);
	emit_root_of_mount(e, failed);
}

/* A dentry alone ends at the top of its file system. */
static void emit_climb(struct emitter *e, bool is_dentry, struct path_labels labels,
		       unsigned int top)
{
	struct assembler *as = &e->as;
	unsigned int within = ins_label(as), next = ins_label(as);
	struct loop loop = emit_loop(e, SLOT_LOOP);

	if (!is_dentry) {
		ins_load(as, R0, LANE, IN_LANE(dentry));
		emit_jump_if_variable(e, BPF_JNE, IN_LANE(root), within);
		emit_cross_mount(e, labels.failed, top);
		ins_jump(as, next);
	}
	ins_bind(as, within);
	emit_of_dentry(e, "d_parent", labels.failed);
	/* If it is cut off from its mount, what lies above is not known. */
	emit_jump_if_variable(e, BPF_JEQ, IN_LANE(dentry), is_dentry ? top : labels.cut);
	ins_store(as, LANE, IN_LANE(parent), R0);
	emit_prepend_name(e, '/', labels);
	ins_load(as, R0, LANE, IN_LANE(parent));
	ins_store(as, LANE, IN_LANE(dentry), R0);
	ins_bind(as, next);
	emit_repeat(e, loop, TAPLINE_MAX_PATH_STEPS + 1);
	ins_jump(as, labels.cut);
}

static void emit_first_dentry(struct emitter *e, bool is_dentry, unsigned int failed)
{
	struct assembler *as = &e->as;

	ins_load(as, R0, LANE, IN_LANE(address));
	if (is_dentry) {
		ins_store(as, LANE, IN_LANE(dentry), R0);
		ins_store_k(as, LANE, IN_LANE(root), 1);
		return;
	}
	emit_read(e, WORD, member_at(e, "path", "dentry"), SPACE_KERNEL, failed);
	ins_store(as, LANE, IN_LANE(dentry), R0);
	emit_behind(e, IN_LANE(address), member_at(e, "path", "mnt"), failed);
	ins_op_k(as, BPF_SUB, R0, e->plan->spec->mount.mnt);
	ins_store(as, LANE, IN_LANE(mount), R0);
	emit_root_of_mount(e, failed);
}

static void emit_name_file(struct emitter *e, bool is_dentry, struct path_labels labels,
			   unsigned int done)
{
	struct assembler *as = &e->as;
	unsigned int parentless = ins_label(as), climb = ins_label(as), top = ins_label(as);

	emit_first_dentry(e, is_dentry, labels.failed);
	emit_of_dentry(e, "d_parent", labels.failed);
	emit_jump_if_variable(e, BPF_JEQ, IN_LANE(dentry), parentless);
	emit_of_dentry(e, "d_hash.pprev", labels.failed);
	ins_jump_if_k(as, BPF_JNE, R0, 0, climb);
	emit_of_dentry(e, "d_inode", labels.failed);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, climb);
	emit_prepend(e, DELETED_MARK, 0);
	ins_bind(as, climb);
	ins_load(as, R0, LANE, IN_LANE(start));
	ins_store(as, LANE, IN_LANE(end), R0);
	emit_climb(e, is_dentry, labels, top);

	ins_bind(as, top);
	ins_load(as, R0, LANE, IN_LANE(start));
	emit_jump_if_variable(e, BPF_JNE, IN_LANE(end), done);
	emit_prepend(e, "/", 0);
	ins_jump(as, done);

	ins_begin_rare(as, parentless);
	emit_jump_if_variable(e, BPF_JEQ, IN_LANE(root), climb);
	emit_of_dentry(e, "d_op", labels.failed);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, climb);
	emit_read(e, WORD, member_at(e, "dentry_operations", "d_dname"), SPACE_KERNEL,
		  labels.failed);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, climb);
	emit_pseudo_file(e, labels, done);
	ins_end_rare(as);
}

/* It is odd during a rename. The barriers pair with those of write_seqlock() and its unlock. */
static void emit_rename_count(struct emitter *e, unsigned int fault)
{
	uint64_t lock = features_address(e->features, "rename_lock");
	bool needs_barriers = e->features->arch != ARCH_X86_64;

	if (!lock)
		ins_fail(&e->as, -EADDRNOTAVAIL);
	if (needs_barriers)
		emit_barrier(e);
	ins_set(&e->as, R0, lock);
	emit_read(e, sizeof(uint32_t), 0, SPACE_KERNEL, fault);
	if (needs_barriers)
		emit_barrier(e);
}

void emit_path(struct emitter *e, bool is_dentry, unsigned int fault)
{
	struct assembler *as = &e->as;
	struct path_labels labels = { ins_label(as), ins_label(as) };
	unsigned int named = ins_label(as), again = ins_label(as), steady = ins_label(as);
	struct loop tries = emit_loop(e, SLOT_OUTER_LOOP);

	ins_store_k(as, LANE, IN_LANE(flags), 0);
	ins_store_k(as, LANE, IN_LANE(start), TAPLINE_MAX_STRING);
	ins_store_k(as, LANE, IN_LANE(end), 0);
	emit_rename_count(e, fault);
	ins_jump_if_k(as, BPF_JSET, R0, 1, again);
	ins_store(as, LANE, IN_LANE(renames), R0);
	emit_name_file(e, is_dentry, labels, named);

	ins_bind(as, labels.cut);
	ins_store_k(as, LANE, IN_LANE(flags), TAPLINE_REF_CUT);
	emit_prepend(e, CUT_MARK, 0);
	ins_bind(as, named);
	emit_rename_count(e, fault);
	emit_jump_if_variable(e, BPF_JEQ, IN_LANE(renames), steady);
	ins_bind(as, labels.failed);
	ins_bind(as, again);
	emit_repeat(e, tries, PATH_TRIES);
	ins_jump(as, fault);

	ins_bind(as, steady);
	ins_load(as, R1, LANE, IN_LANE(start));
	ins_set(as, R0, TAPLINE_MAX_STRING);
	emit_copy_from_lane(e, IN_LANE(path), fault);
}
