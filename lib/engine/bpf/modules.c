// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * A plan's places, and the modules that they are in. A program has their addresses built in, so it
 * is unhooked when such a module goes, and not hooked again.
 */
#include <sys/stat.h>

#include "engine/bpf/connection.h"
#include "util/cleanup.h"

#define MODULE_PATH_SIZE 128

uint64_t ebpf_module_inode(const char *module)
{
	char path[MODULE_PATH_SIZE];
	struct stat status;

	snprintf(path, sizeof(path), "/sys/module/%s", module);
	return stat(path, &status) ? 0 : status.st_ino;
}

static int watch_module(struct ebpf *self, const char *name)
{
	struct watched_module *module;

	for (size_t i = 0; i < self->module_count; i++)
		if (!strcmp(self->modules[i].name, name))
			return 0;
	module = APPEND(self->modules, self->module_count);
	if (!module)
		return -ENOMEM;
	*module = (struct watched_module){ name, ebpf_module_inode(name), MODULE_PRESENT };
	return module->inode ? 0 : -ENODEV;
}

static int check_module(struct ebpf *self, const char *name, const struct tapline_place *place)
{
	struct object *object = target_loaded_module(self->features.target, name);
	const struct build_id *loaded = object ? object_build_id(object) : NULL;

	if (!object)
		return -ENODEV;
	if (place->build_id_size && (loaded->size != place->build_id_size ||
				     memcmp(loaded->bytes, place->build_id, loaded->size) != 0))
		return -ESTALE;
	return watch_module(self, object->name);
}

static bool is_hooked_by_name(const struct ebpf_plan *plan, size_t index)
{
	return !index && (plan->spec->source == TAPLINE_SOURCE_TRACEPOINT ||
			  plan->spec->source == TAPLINE_SOURCE_EVENT);
}

static int find_place(struct ebpf *self, struct ebpf_plan *plan, size_t index)
{
	const struct tapline_place *place = &tapline_plan_places(plan->spec)[index];
	const char *module = tapline_plan_data(plan->spec) + place->module;
	const char *name = tapline_plan_data(plan->spec) + place->symbol;
	const struct symbol_table *table;
	const struct symbol *symbol;
	int result;

	/* Where addresses are hidden, a place is left with only its offset into the symbol. */
	if (!module[0]) {
		plan->addresses[index] = features_address(&self->features, "_stext") ?
						 place->offset :
						 0;
		return 0;
	}
	result = check_module(self, module, place);
	if (result || !name[0] || is_hooked_by_name(plan, index))
		return result;
	table = features_symbols(&self->features, module);
	symbol = table ? symbol_find(table, name, place->ordinal) : NULL;
	if (symbol && symbol->address)
		plan->addresses[index] = symbol->address + place->offset;
	return symbol ? 0 : -ENOENT;
}

int ebpf_find_places(struct ebpf *self, struct ebpf_plan *plan)
{
	int result = 0;

	plan->addresses = calloc(plan->spec->place_count, sizeof(*plan->addresses));
	for (size_t i = 0; plan->addresses && !result && i < plan->spec->place_count; i++)
		result = find_place(self, plan, i);
	return plan->addresses ? result : -ENOMEM;
}

static bool needs_module(const struct ebpf_plan *plan, const char *module)
{
	for (size_t i = 0; i < plan->spec->place_count; i++)
		if (!strcmp(tapline_plan_data(plan->spec) +
				    tapline_plan_places(plan->spec)[i].module,
			    module))
			return true;
	return false;
}

static void unhook_users(struct ebpf *self, const char *module)
{
	for (struct ebpf_plan *plan = self->plans; plan < self->plans + self->plan_count; plan++) {
		if (page_of(plan)->status.state != TAPLINE_STATE_ARMED ||
		    !needs_module(plan, module))
			continue;
		ebpf_count_misses(plan);
		ebpf_unhook(plan, TAPLINE_STATE_GONE);
	}
}

uint32_t ebpf_check_modules(struct ebpf *self)
{
	uint32_t notices = 0;

	for (size_t i = 0; i < self->module_count; i++) {
		struct watched_module *module = &self->modules[i];

		if (module->state == MODULE_PRESENT && self->was_opened &&
		    ebpf_module_inode(module->name) != module->inode) {
			module->state = MODULE_LEFT;
			unhook_users(self, module->name);
		}
		notices += module->state == MODULE_LEFT;
	}
	return notices;
}

int ebpf_notice(struct engine *engine, struct tapline_module_notice *notice)
{
	struct ebpf *self = ebpf_of(engine);
	struct watched_module *module = self->modules;

	while (module < self->modules + self->module_count && module->state != MODULE_LEFT)
		module++;
	if (module == self->modules + self->module_count)
		return -EAGAIN;
	module->state = MODULE_REPORTED;
	*notice = (struct tapline_module_notice){ .monotonic = shared_of(self)->now,
						  .state = TAPLINE_STATE_GONE,
						  .error = -EXDEV };
	snprintf(notice->module, sizeof(notice->module), "%s", module->name);
	for (size_t i = self->plan_count; i--;) {
		if (needs_module(&self->plans[i], module->name)) {
			notice->id = self->plans[i].id;
			notice->count++;
		}
	}
	return 0;
}
