// SPDX-License-Identifier: LGPL-2.1-or-later
/* What a session's counters cannot show, so that the run can say so. */
#include <dirent.h>
#include <elf.h>
#include <fcntl.h>
#include <limits.h>

#include "engine/bpf/emit/emitter.h"

static bool hides_misses(const struct ebpf *self)
{
	for (const struct ebpf_plan *plan = self->plans; plan < self->plans + self->plan_count;
	     plan++) {
		/* Nothing is ever running where a system call begins or ends. */
		if (plan->spec->flags & TAPLINE_PLAN_SYSTEM_CALL)
			continue;
		for (size_t i = 0; i < plan->hook_count; i++)
			if (!hook_counts_misses(plan->hooks[i].kind, self->features.version))
				return true;
	}
	return false;
}

static bool is_32_bit(int processes, const char *process)
{
	unsigned char identity[EI_NIDENT];
	char path[NAME_MAX + sizeof("/exe")];
	AUTO_CLOSE int fd = -1;

	snprintf(path, sizeof(path), "%s/exe", process);
	fd = openat(processes, path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, identity, sizeof(identity)) == sizeof(identity) &&
	       identity[EI_CLASS] == ELFCLASS32;
}

static bool has_32_bit_process(const struct ebpf *self)
{
	DIR *processes = opendir("/proc");
	bool is_found = false;

	for (const struct dirent *entry; processes && !is_found && (entry = readdir(processes));) {
		uint32_t process = strtoul(entry->d_name, NULL, 10);

		is_found = process && ebpf_traces_process(self, process) &&
			   is_32_bit(dirfd(processes), entry->d_name);
	}
	if (processes)
		closedir(processes);
	return is_found;
}

static void emit_exec(struct emitter *e)
{
	struct assembler *as = &e->as;

	emit_task(e, true);
	emit_task_member(e, "mm", WORD, 0);
	emit_read(e, WORD, member_at(e, "mm_struct", "task_size"), SPACE_KERNEL, e->ignored);
	ins_jump_if_k(as, BPF_JGT, R0, 1ULL << 32, e->ignored);
	emit_process_scope(e, e->ignored);
	ins_map_value(as, R1, e->engine->shared.fd, offsetof(struct shared, has_32_bit_program));
	ins_store_k(as, R1, 0, true);
}

int ebpf_watch_32_bit_programs(struct ebpf *self)
{
	int result;

	if (self->execs.link >= 0 || !self->system_call_count)
		return 0;
	self->execs = hook_of(HOOK_TRACEPOINT, emit_exec);
	self->execs.name = "sched_process_exec";
	result = emit_and_load(self, NULL, &self->execs) ?: hook_attach(&self->execs);
	if (!result && has_32_bit_process(self))
		shared_of(self)->has_32_bit_program = true;
	return result;
}

const char *ebpf_caveat(struct engine *engine)
{
	struct ebpf *self = ebpf_of(engine);

	if (self->was_opened && !self->has_told_of_misses) {
		self->has_told_of_misses = true;
		if (hides_misses(self))
			return "before Linux 6.7, the kernel does not tell eBPF of the hits that kprobes and events miss, so those are not counted as lost";
	}
	if (self->was_opened && self->cannot_batch && !self->has_told_of_batch) {
		self->has_told_of_batch = true;
		return "the kernel refused to hook a glob's functions all at once, so each has a hook of its own, and stopping will be slow too";
	}
	if (self->has_told_of_32_bits ||
	    !__atomic_load_n(&shared_of(self)->has_32_bit_program, __ATOMIC_RELAXED))
		return ebpf_watch_switches(self);
	self->has_told_of_32_bits = true;
	return "a 32-bit program is running, and the kernel hides its system calls from eBPF's events; the module sees them";
}
