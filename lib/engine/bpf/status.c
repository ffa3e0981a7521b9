// SPDX-License-Identifier: LGPL-2.1-or-later
/* The states and counters of plans: a session's own, and everybody's, which are found by their maps. */
#include <bpf/bpf.h>
#include <signal.h>

#include "engine/bpf/connection.h"
#include "util/cleanup.h"
#include "util/namespace.h"

int ebpf_statuses(struct engine *engine, bool wait __attribute__((unused)), status_fn visit,
		  void *context)
{
	struct ebpf *self = ebpf_of(engine);
	int result = 0;

	for (size_t i = 0; !result && i < self->plan_count; i++) {
		struct tapline_plan_status status;

		ebpf_count_misses(&self->plans[i]);
		status = plan_page_status(page_of(&self->plans[i]));
		result = visit(context, &status);
	}
	return result;
}

/* The map is another process's, so nothing in it is taken on trust. */
static int visit_page(struct plan_page *page, size_t size, named_status_fn visit, void *context)
{
	uint64_t name_at = offsetof(struct plan_page, cpus) +
			   ((uint64_t)page->cpu_count << COUNTERS_BITS);
	struct tapline_plan_status status;
	char *bytes = (char *)page;

	if (!page->name_size || name_at + page->name_size >= size)
		return 0;
	bytes[name_at + page->name_size - 1] = bytes[size - 1] = '\0';
	status = plan_page_status(page);
	if (page->pid_namespace != pid_namespace_inode())
		status.owner_pid = 0;
	/* A map outlasts its owner for as long as the kernel takes to free the programs. */
	if (status.owner_pid && kill((pid_t)status.owner_pid, 0) && errno == ESRCH)
		return 0;
	return visit(context, &status, bytes + name_at, bytes + name_at + page->name_size);
}

static int visit_map(uint32_t id, named_status_fn visit, void *context)
{
	AUTO_CLOSE int fd = bpf_map_get_fd_by_id(id);
	AUTO_FREE struct plan_page *page = NULL;
	struct bpf_map_info info = { 0 };

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) ||
	    strcmp(info.name, PLAN_MAP_NAME) != 0 || info.type != BPF_MAP_TYPE_ARRAY ||
	    info.value_size < sizeof(*page))
		return 0;
	if (posix_memalign((void **)&page, _Alignof(struct plan_page), info.value_size))
		return -ENOMEM;
	return bpf_map_lookup_elem(fd, &(uint32_t){ 0 }, page) ?:
		       visit_page(page, info.value_size, visit, context);
}

/* Only CAP_SYS_ADMIN can list maps. Anyone else finds none. */
int ebpf_list(named_status_fn visit, void *context, struct tapline_error **error)
{
	int result = 0;

	for (uint32_t id = 0; !result && !bpf_map_get_next_id(id, &id);)
		result = visit_map(id, visit, context);
	return result ? ebpf_explain(error, result, "list the probes") : 0;
}
