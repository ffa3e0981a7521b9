/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The inside of the engine: a session's maps, its plans, and their hooks. */
#ifndef TAPLINE_ENGINE_BPF_CONNECTION_H
#define TAPLINE_ENGINE_BPF_CONNECTION_H

#include "engine/bpf/bpf.h"
#include "engine/bpf/features.h"
#include "engine/bpf/hook.h"
#include "engine/bpf/maps.h"

#define PLAN_MAX_HOOKS 4

/* Why a plan is on a kprobe or a kretprobe, and not on one of eBPF's trampolines. */
enum kprobe_reason {
	KPROBE_REASON_NONE,
	KPROBE_REASON_ASKED,
	KPROBE_REASON_REGISTERS,
	KPROBE_REASON_PROTOTYPE,
	KPROBE_REASON_KERNEL,
	KPROBE_REASON_FUNCTION,
	KPROBE_REASON_REFUSED,
};

struct batch {
	struct hook hook;
	struct map programs;
	const struct ebpf_plan *first; /* which is charged with the misses of all */
};

#define SYSTEM_CALL_LIMIT 1024
#define CALL_TABLES 4

struct call_table {
	struct hook hook;
	struct map programs; /* by number */
	bool is_taken[SYSTEM_CALL_LIMIT];
	const struct ebpf_plan *first; /* as in a batch */
};

struct ebpf_plan {
	const struct tapline_probe *probe;
	const struct tapline_plan *spec;
	const struct ebpf_source *source;
	uint32_t id;
	enum tapline_sink sink;
	uint32_t ring_flags;
	struct tapline_span_config span;
	struct tapline_stat_config stat;

	struct map page; /* a struct plan_page */
	uint64_t *addresses; /* of its places; 0 where those are hidden */
	struct hook hooks[PLAN_MAX_HOOKS];
	size_t hook_count;
	uint64_t earlier_misses; /* before the session opened */

	const struct batch *batch; /* or NULL */

	/* What its source has chosen. */
	enum tapline_route route;
	enum kprobe_reason kprobe_reason;
	char *kprobe_name;
	const struct span_maps *calls; /* from its start to its end; or NULL */
	uint32_t argument_count; /* that a trampoline passes on, before the result */
	uint64_t opaque_words; /* of those: the ones that the verifier would not let it load */
};

struct ebpf_scope {
	bool leaves_own_out;
	bool follows;
	uint32_t own_pid;
	uint64_t namespace_inode;
	uint64_t namespace; /* its address; 0 for the first */
	uint32_t level;
	struct cpus cpus; /* empty for all */
	struct map family; /* a byte for each process; none for all */
	struct map cgroup;
};

struct ebpf_rings {
	struct map chunks;
	uint64_t chunk_size;
	bool overwrite;
	char *view; /* all chunks side by side */
	size_t view_size;
};

struct ebpf_stats {
	struct tapline_stat_spec spec;
	struct tapline_stat_layout layout;
	struct map slots; /* each has the index of a row, plus one */
	struct map rows;
	struct span_maps spans;
	uint64_t interval_start;
	/* Where stat_rows() has got to. */
	size_t unread_lane;
	uint64_t unread_row;
};

/* A module that plans need, as it was when they were armed. */
struct watched_module {
	const char *name;
	uint64_t inode;
	enum {
		MODULE_PRESENT,
		MODULE_LEFT,
		MODULE_REPORTED
	} state;
};

struct ebpf {
	struct engine engine;
	unsigned int cpu_slots; /* cpu_count, rounded up to a power of two */
	struct cpus present;
	struct features features; /* once there is a plan */
	struct map shared;
	struct map lanes; /* by level, then by CPU */
	struct hook clock;
	struct map barrier; /* see wait_for_hits() */

	struct ebpf_scope scope;
	struct ebpf_rings rings;
	struct ebpf_stats stats;
	struct span_maps spans[TAPLINE_SPAN_MAX_TABLES];
	struct span_maps calls[2]; /* those that carry little, and the rest */
	struct map marks; /* a byte for each thread, and then for each CPU's idle task */
	struct hook forks;
	struct hook execs;
	struct batch entries;
	struct batch exits;
	bool cannot_batch;
	struct call_table call_tables[2][CALL_TABLES]; /* for entries, and for exits */
	struct hook questions;
	size_t system_call_count; /* of the plans */

	struct ebpf_plan *plans;
	size_t plan_count;
	size_t arming_step;
	size_t armed_count;
	uint64_t closing_time;
	bool was_opened;
	bool has_told_of_misses;
	bool has_told_of_batch;
	bool has_told_of_32_bits;
	int switch_state; /* from ebpf_check_switches() */
	uint64_t next_look_at_switches;
	struct watched_module *modules;
	size_t module_count;

	/* Of the module that the last function was in. */
	const char *btf_module;
	struct catalog module_types;
	int module_btf_fd;
};

static inline struct ebpf *ebpf_of(struct engine *engine)
{
	return (struct ebpf *)engine;
}

static inline struct shared *shared_of(const struct ebpf *self)
{
	return map_element(&self->shared, 0);
}

static inline struct lane *lane_of(const struct ebpf *self, unsigned int cpu, unsigned int level)
{
	return map_element(&self->lanes, (uint64_t)level * self->engine.cpu_count + cpu);
}

static inline struct plan_page *page_of(const struct ebpf_plan *plan)
{
	return map_element(&plan->page, 0);
}

static inline bool ebpf_traces_cpu(const struct ebpf *self, unsigned int cpu)
{
	return cpus_has(cpus_count(&self->scope.cpus) ? &self->scope.cpus : &self->present, cpu);
}

/* bpf.c. The kernel's CLOCK_MONOTONIC, which is not this process's in a time namespace. */
int ebpf_now(struct ebpf *self, uint64_t *now);

/* Most of the rest are the operations of struct engine_ops. */

/* scope.c */
int ebpf_setup(struct engine *engine, const struct tapline_session_options *options,
	       const struct engine_scope *scope);
/* Once the features are known. */
int ebpf_find_namespace(struct ebpf *self);
bool ebpf_traces_process(const struct ebpf *self, uint32_t process);
int ebpf_need_marks(struct ebpf *self);
/* Hooks what keeps the family and the marks true as tasks come and go. */
int ebpf_watch_forks(struct ebpf *self);

/* rings.c */
int ebpf_make_rings(struct engine *engine, uint64_t ring_size, uint32_t flags);
int ebpf_map_rings(struct engine *engine, unsigned int cpu, struct engine_rings *rings);
int ebpf_release(struct engine *engine, uint32_t cpu, uint32_t level, uint64_t sequence);
int ebpf_hold(struct engine *engine, enum tapline_hold_step step);
void ebpf_destroy_rings(struct ebpf_rings *rings);

/* rows.c */
int ebpf_need_stats(struct ebpf *self, const struct tapline_stat_spec *spec);
int ebpf_stat_turn(struct engine *engine, struct tapline_stat_turn *turn);
int ebpf_stat_rows(struct engine *engine, struct tapline_stat_rows *request);
void ebpf_destroy_stats(struct ebpf_stats *stats);

/* plan.c */
int ebpf_add(struct engine *engine, const struct tapline_probe *probe, uint32_t id,
	     struct sink_choice choice);
void ebpf_destroy_plan(struct ebpf_plan *plan);

/* arm.c */
int ebpf_arm(struct engine *engine, uint32_t pause_ms, uint32_t *failed_id);
int ebpf_try_arm(struct engine *engine, uint32_t *failed_id);
int ebpf_disarm(struct engine *engine);
/* Brings the count of its misses up to date, if it is armed. */
void ebpf_count_misses(struct ebpf_plan *plan);
/* Leaves it in @state. */
void ebpf_unhook(struct ebpf_plan *plan, enum tapline_plan_state state);

/* batch.c */
int ebpf_choose_batches(struct ebpf *self);
/* Once the programs of their plans are loaded. */
int ebpf_attach_batches(struct ebpf *self);
void ebpf_close_batches(struct ebpf *self);

/* source/syscall_table.c */
int ebpf_attach_to_table(struct ebpf *self, const struct ebpf_plan *plan, struct hook *hook);
void ebpf_close_call_tables(struct ebpf *self);

/* modules.c */
/* In sysfs, where each load gets a new one; 0 if it is not loaded. */
uint64_t ebpf_module_inode(const char *module);
int ebpf_find_places(struct ebpf *self, struct ebpf_plan *plan);
/* Unhooks the plans of any module that has gone. Returns how many notices are waiting. */
uint32_t ebpf_check_modules(struct ebpf *self);
int ebpf_notice(struct engine *engine, struct tapline_module_notice *notice);

/* status.c */
int ebpf_statuses(struct engine *engine, bool wait, status_fn visit, void *context);
int ebpf_list(named_status_fn visit, void *context, struct tapline_error **error);

/* messages.c */
int ebpf_explain(struct tapline_error **error, int code, const char *action);
int ebpf_explain_refusal(struct tapline_error **error, int code, const struct tapline_probe *probe);
const char *ebpf_refusal_reason(int code);
bool ebpf_refusal_is_local(int code);
const char *ebpf_route_reason(const struct tapline_plan_status *status);
const char *ebpf_missed_reason(const struct tapline_plan_status *status);

/* caveats.c */
int ebpf_watch_32_bit_programs(struct ebpf *self);
const char *ebpf_caveat(struct engine *engine);

/* switches.c. Once the plans have chosen their hooks. */
int ebpf_check_switches(const struct ebpf *self, uint32_t *failed_id);
/* A caveat, each time that one goes off during a run. */
const char *ebpf_watch_switches(struct ebpf *self);

/* vacancies.c. The log is kept while a session or a view of it is open. */
void ebpf_use_vacancies(int change);
int ebpf_poll_vacancies(uint64_t now);
struct engine *ebpf_peek(void);

#endif
