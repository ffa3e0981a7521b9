// SPDX-License-Identifier: LGPL-2.1-or-later
/* Which tasks and CPUs a session wants, and how it numbers tasks. */
#include <bpf/bpf.h>
#include <signal.h>
#include <sys/syscall.h>

#include "engine/bpf/emit/emitter.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/namespace.h"

#define TASK_BYTES (1U << TASK_BYTES_BITS)
#define PROCESS_KEY "Tgid:"

static int create_task_bytes(struct map *map, const char *name)
{
	return map->count ?
		       0 :
		       map_create(map, name, TASK_BYTES, (TASK_ID_LIMIT + CPUS_MAX) / TASK_BYTES);
}

int ebpf_need_marks(struct ebpf *self)
{
	return create_task_bytes(&self->marks, "tapline_marks");
}

static int take_process(char *line, size_t length __attribute__((unused)), void *process)
{
	if (strncmp(line, PROCESS_KEY, strlen(PROCESS_KEY)) != 0)
		return 0;
	*(uint32_t *)process = strtoul(line + strlen(PROCESS_KEY), NULL, 10);
	return 1;
}

bool ebpf_traces_process(const struct ebpf *self, uint32_t process)
{
	const struct map *family = &self->scope.family;
	uint8_t bytes[TASK_BYTES];

	return !family->count ||
	       (!bpf_map_lookup_elem(family->fd, &(uint32_t){ process >> TASK_BYTES_BITS },
				     bytes) &&
		bytes[process % TASK_BYTES]);
}

/* A thread's id stands for its process. */
static int add_to_family(const struct map *family, uint32_t id)
{
	uint32_t process = id, key;
	uint8_t bytes[TASK_BYTES];
	char path[32];
	int result;

	if (!id || id >= TASK_ID_LIMIT || (kill((pid_t)id, 0) && errno == ESRCH))
		return -ESRCH;
	snprintf(path, sizeof(path), "/proc/%u/status", id);
	if (syscall(SYS_tgkill, id, id, 0) && errno == ESRCH)
		read_lines(path, take_process, &process);
	key = process >> TASK_BYTES_BITS;
	result = bpf_map_lookup_elem(family->fd, &key, bytes);
	bytes[process % TASK_BYTES] = true;
	return result ?: bpf_map_update_elem(family->fd, &key, bytes, 0);
}

static int choose_cgroup(struct map *map, int cgroup)
{
	return map_create_special(map, BPF_MAP_TYPE_CGROUP_ARRAY, "tapline_cgroup", 1, 0) ?:
		       bpf_map_update_elem(map->fd, &(uint32_t){ 0 }, &cgroup, 0);
}

static int create_lanes(struct ebpf *self)
{
	int result = map_create_mapped(&self->lanes, "tapline_lanes", sizeof(struct lane),
				       (uint64_t)TAPLINE_LEVELS * self->engine.cpu_count);

	for (unsigned int i = 0; !result && i < self->lanes.count; i++) {
		struct lane *lane = map_element(&self->lanes, i);

		lane->cpu = i % self->engine.cpu_count;
		lane->level = i / self->engine.cpu_count;
		lane->task.header = (struct tapline_record_header){ TAPLINE_RECORD_TASK,
								    sizeof(lane->task), 0 };
	}
	return result;
}

int ebpf_setup(struct engine *engine, const struct tapline_session_options *options,
	       const struct engine_scope *scope)
{
	struct ebpf *self = ebpf_of(engine);
	int result = create_lanes(self);

	self->scope.leaves_own_out = !options->include_self;
	self->scope.follows = options->follow;
	self->scope.own_pid = getpid();
	self->scope.namespace_inode = pid_namespace_inode();
	self->scope.cpus = *scope->cpus;
	if (!result && scope->pid_count)
		result = create_task_bytes(&self->scope.family, "tapline_family");
	for (size_t i = 0; !result && i < scope->pid_count; i++)
		result = add_to_family(&self->scope.family, scope->pids[i]);
	return result || scope->cgroup < 0 ? result :
					     choose_cgroup(&self->scope.cgroup, scope->cgroup);
}

static void emit_answer(struct emitter *e, size_t offset)
{
	ins_map_value(&e->as, R1, e->engine->shared.fd, offset);
	ins_store(&e->as, R1, 0, R0);
}

static void emit_own_namespace(struct emitter *e)
{
	struct type number = features_type(e->features, "upid", BTF_KIND_STRUCT);
	struct assembler *as = &e->as;

	emit_task(e, true);
	emit_task_member(e, "thread_pid", WORD, 0);
	ins_store(as, FP, SLOT_TAG, R0);
	emit_read(e, sizeof(uint32_t), member_at(e, "pid", "level"), SPACE_KERNEL, e->ignored);
	emit_answer(e, offsetof(struct shared, pid_level));
	ins_op_k(as, BPF_MUL, R0, type_size(number));
	ins_load(as, R1, FP, SLOT_TAG);
	ins_op(as, BPF_ADD, R0, R1);
	emit_read(e, WORD, member_at(e, "pid", "numbers") + member_at(e, "upid", "ns"),
		  SPACE_KERNEL, e->ignored);
	emit_answer(e, offsetof(struct shared, pid_namespace));
}

int ebpf_find_namespace(struct ebpf *self)
{
	struct hook question = hook_of(HOOK_TRACEPOINT, emit_own_namespace);
	int result;

	if (self->scope.namespace_inode == FIRST_PID_NAMESPACE)
		return 0;
	result = emit_and_load(self, NULL, &question) ?: hook_run(&question);
	hook_close(&question);
	self->scope.level = shared_of(self)->pid_level;
	self->scope.namespace = self->scope.level ? shared_of(self)->pid_namespace : 0;
	return result;
}

static void emit_child_id(struct emitter *e, const char *member, unsigned int fault)
{
	ins_load(&e->as, R0, CONTEXT, WORD);
	emit_read(e, sizeof(uint32_t), member_at(e, "task_struct", member), SPACE_KERNEL, fault);
}

static void emit_inherit(struct emitter *e)
{
	const struct ebpf_scope *scope = &e->engine->scope;
	struct assembler *as = &e->as;

	emit_child_id(e, "pid", e->ignored);
	ins_store(as, FP, SLOT_TAG, R0);
	emit_child_id(e, "tgid", e->ignored);
	ins_load(as, R1, FP, SLOT_TAG);
	ins_jump_if(as, BPF_JNE, R0, R1, e->ignored);
	ins_set(as, R0, false);
	if (scope->follows) {
		emit_own_id(e, true);
		emit_task_byte(e, &scope->family, e->ignored);
		ins_load_sized(as, 1, R0, R0, 0);
	}
	ins_store(as, FP, SLOT_TAG, R0);
	ins_load(as, R0, CONTEXT, WORD);
	emit_id_of(e, true, e->ignored);
	ins_jump_if_k(as, BPF_JEQ, R0, 0, e->ignored);
	emit_task_byte(e, &scope->family, e->ignored);
	ins_load(as, R1, FP, SLOT_TAG);
	ins_store_sized(as, 1, R0, 0, R1);
}

/* Every new task sets or clears its bytes, so an id that is reused needs no hook at the exit. */
static void emit_fork(struct emitter *e)
{
	struct assembler *as = &e->as;

	if (e->engine->marks.count) {
		emit_child_id(e, "pid", e->ignored);
		emit_task_byte(e, &e->engine->marks, e->ignored);
		ins_set(as, R1, 0);
		ins_store_sized(as, 1, R0, 0, R1);
	}
	if (e->engine->scope.family.count)
		emit_inherit(e);
}

int ebpf_watch_forks(struct ebpf *self)
{
	if (self->forks.link >= 0 || (!self->marks.count && !self->scope.family.count))
		return 0;
	hook_close(&self->forks);
	self->forks.emit = emit_fork;
	self->forks.name = "sched_process_fork";
	return emit_and_load(self, NULL, &self->forks) ?: hook_attach(&self->forks);
}
