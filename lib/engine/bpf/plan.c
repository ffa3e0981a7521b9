// SPDX-License-Identifier: LGPL-2.1-or-later
/* Taking a plan on: checking it, and making what its sink needs. */
#include <sys/prctl.h>
#include <sys/resource.h>

#include "abi/check.h"
#include "engine/bpf/source/source.h"
#include "util/cleanup.h"

#define USES_MARKS                                                         \
	(TAPLINE_RING_ENTERS | TAPLINE_RING_LEAVES | TAPLINE_RING_INSIDE | \
	 TAPLINE_RING_ABOUT_INSIDE)
/* The verifier checks each load of a register for itself. */
#define ANY_REGISTER UINT16_MAX
/* A plan has its page, and each hook a program, an event and a link. */
#define PLAN_DESCRIPTORS (1 + 3 * PLAN_MAX_HOOKS)
#define OTHER_DESCRIPTORS 256

static void allow_descriptors(size_t plan_count)
{
	rlim_t needed = OTHER_DESCRIPTORS + plan_count * PLAN_DESCRIPTORS;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= needed)
		return;
	/* Only CAP_SYS_RESOURCE can raise the hard limit. */
	if (limit.rlim_max < needed &&
	    !setrlimit(RLIMIT_NOFILE, &(struct rlimit){ needed, needed }))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

static int need_spans(struct ebpf *self, const struct tapline_span_config *config)
{
	const struct tapline_span_spec *spec = &config->spec;
	struct span_maps *spans = &self->spans[config->table % TAPLINE_SPAN_MAX_TABLES];
	uint32_t match_words = spec->match_count ?: 2;
	size_t size = offsetof(struct lane, scratch) - offsetof(struct lane, faults) +
		      tapline_fixed_size(tapline_joined_field_count(spec)) + spec->start_room;

	if (spans->sets.count)
		return 0;
	match_words += __builtin_popcount(spec->match_has_bytes) * (TAPLINE_SPAN_MATCH_ROOM / WORD);
	return span_maps_create(spans, spec->spans, match_words, size / WORD);
}

/* Returns its name, as "tapline status" shows it, in @name. */
static int open_sink(struct ebpf *self, struct ebpf_plan *plan, struct sink_choice choice,
		     const char **name)
{
	switch (choice.sink) {
	case TAPLINE_SINK_RING:
		if (choice.config_size)
			plan->ring_flags =
				((const struct tapline_ring_config *)choice.config)->flags;
		*name = plan->ring_flags & TAPLINE_RING_ENTERS	? "mark" :
			plan->ring_flags & TAPLINE_RING_TRIGGER ? "trigger" :
								  "ring";
		return 0;
	case TAPLINE_SINK_STAT:
		plan->stat = *(const struct tapline_stat_config *)choice.config;
		*name = "stat";
		return ebpf_need_stats(self, &plan->stat.spec);
	case TAPLINE_SINK_SPAN:
		plan->span = *(const struct tapline_span_config *)choice.config;
		plan->ring_flags = plan->span.ring.flags;
		*name = "span";
		return need_spans(self, &plan->span);
	case TAPLINE_SINK_COUNT:
		break;
	}
	return -EINVAL;
}

static int create_page(const struct ebpf *self, struct ebpf_plan *plan, const char *sink)
{
	const char *name = tapline_plan_data(plan->spec) + plan->spec->name;
	const char *text = tapline_plan_data(plan->spec) + plan->spec->text;
	size_t size = offsetof(struct plan_page, cpus) + ((size_t)self->cpu_slots << COUNTERS_BITS);
	struct plan_page *page;
	int result = map_create_mapped(&plan->page, PLAN_MAP_NAME,
				       size + strlen(name) + strlen(text) + 2, 1);

	if (result)
		return result;
	page = page_of(plan);
	page->status = (struct tapline_plan_status){
		.serial = self->plan_count + 1,
		.id = plan->id,
		.source = plan->spec->source,
		.owner_kind = TAPLINE_OWNER_PROCESS,
		.owner_pid = self->scope.own_pid,
		.site_plans = 1,
		.is_compiled = true,
	};
	snprintf(page->status.sink, sizeof(page->status.sink), "%s", sink);
	prctl(PR_GET_NAME, page->status.owner_name);
	page->pid_namespace = self->scope.namespace_inode;
	page->cpu_count = self->cpu_slots;
	page->name_size = strlen(name) + 1;
	memcpy(mempcpy((char *)page + size, name, page->name_size), text, strlen(text) + 1);
	return 0;
}

static int learn_kernel(struct ebpf *self, struct tapline_target *target)
{
	int result;

	if (self->features.target)
		return 0;
	features_detect(&self->features, target);
	result = target_refresh(target, NULL) ?: ebpf_find_namespace(self);
	if (result)
		self->features.target = NULL;
	return result;
}

static int fill_in(struct ebpf *self, struct ebpf_plan *plan, struct sink_choice choice)
{
	const struct tapline_probe *probe = plan->probe;
	const char *sink = "";
	int result;

	if (!probe->target || !target_is_live(probe->target) ||
	    tapline_plan_check(plan->spec, tapline_plan_size(plan->spec), ANY_REGISTER))
		return -EINVAL;
	if (plan->spec->flags & TAPLINE_PLAN_WAIT || probe->waits_for_any_module)
		return -EXDEV;
	allow_descriptors(self->plan_count + 1);
	result = learn_kernel(self, probe->target) ?: ebpf_find_places(self, plan);
	result = result ?: open_sink(self, plan, choice, &sink);
	if (!result && plan->ring_flags & USES_MARKS)
		result = ebpf_need_marks(self);
	return result ?: create_page(self, plan, sink);
}

int ebpf_add(struct engine *engine, const struct tapline_probe *probe, uint32_t id,
	     struct sink_choice choice)
{
	struct ebpf *self = ebpf_of(engine);
	struct ebpf_plan plan = { probe, probe->plan, source_of(probe->plan), id,
				  .sink = choice.sink };
	int result = fill_in(self, &plan, choice);
	struct ebpf_plan *slot = result ? NULL : APPEND(self->plans, self->plan_count);

	if (!slot) {
		ebpf_destroy_plan(&plan);
		return result ?: -ENOMEM;
	}
	*slot = plan;
	self->system_call_count += !!(plan.spec->flags & TAPLINE_PLAN_SYSTEM_CALL);
	return 0;
}

void ebpf_destroy_plan(struct ebpf_plan *plan)
{
	for (size_t i = 0; i < plan->hook_count; i++)
		hook_close(&plan->hooks[i]);
	map_destroy(&plan->page);
	free(plan->addresses);
	free(plan->kprobe_name);
}
