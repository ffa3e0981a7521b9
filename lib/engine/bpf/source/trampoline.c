// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * fentry and fexit, which cost half of what a kprobe does. The kernel finds the function by its name
 * in BTF, and the context is a word for each argument, and then the result.
 */
#include <bpf/bpf.h>

#include "abi/exit.h"
#include "engine/bpf/source/source.h"
#include "kernel/types/raw.h"
#include "util/text.h"

#define MODULE_NAME_SIZE 64

static const char *const unwrappable[] = { TAPLINE_UNWRAPPABLE, NULL };
/*
 * Where the kernel lets a program run itself, its lanes bound that. But these functions are called
 * on the way to the lanes, where nothing would, or by most hits.
 */
static const char *const on_the_way[] = { "*bpf*",	   "*rcu*",	     "*preempt*",
					  "migrate_*able", "*clock*",	     "lock_*",
					  "*lockdep*",	   "trace_*",	     "*nofault*",
					  "ktime_get*",	   "*processor_id*", NULL };

static bool has_safe_trampolines(const struct tapline_probe *probe)
{
	unsigned int version = running_kernel_version();

	if (probe->arch == ARCH_ARM64)
		return version >= LINUX(6, 4);
	/* Without that struct, the kernel can free a trampoline while a call sleeps inside it. */
	if (!object_find(probe->target, &probe->target->kernel, "bpf_tramp_image",
			 KIND_BIT(BTF_KIND_STRUCT))
		     .id)
		return false;
	return !hook_can_nest(HOOK_FENTRY, version) || !matches_any(probe->symbol, on_the_way);
}

enum kprobe_reason trampoline_obstacle(const struct tapline_probe *probe)
{
	const struct tapline_plan *spec = probe->plan;
	bool is_exit = spec->source == TAPLINE_SOURCE_EXIT;

	if (is_exit && probe->wants_kretprobe)
		return KPROBE_REASON_ASKED;
	if (spec->flags & TAPLINE_PLAN_REGISTERS || plan_has_stack(spec) ||
	    plan_has_op(spec, TAPLINE_OP_STACK) || plan_has_op(spec, TAPLINE_OP_CALLER))
		return KPROBE_REASON_REGISTERS;
	if (!probe->site.prototype || probe->site.irregular || strchr(probe->symbol, '.'))
		return KPROBE_REASON_PROTOTYPE;
	if (is_exit && matches_any(probe->symbol, unwrappable))
		return KPROBE_REASON_FUNCTION;
	if (target_is_live(probe->target) && !has_safe_trampolines(probe))
		return KPROBE_REASON_KERNEL;
	return KPROBE_REASON_NONE;
}

/* Returns a descriptor, or -1. It takes CAP_SYS_ADMIN. */
static int open_module_btf(const char *module)
{
	for (uint32_t id = 0; !bpf_btf_get_next_id(id, &id);) {
		char name[MODULE_NAME_SIZE] = "";
		struct bpf_btf_info info = { .name = (uintptr_t)name, .name_len = sizeof(name) };
		int fd = bpf_btf_get_fd_by_id(id);

		if (fd < 0)
			continue;
		if (!bpf_obj_get_info_by_fd(fd, &info, &(uint32_t){ sizeof(info) }) &&
		    info.kernel_btf && !strcmp(name, module))
			return fd;
		close(fd);
	}
	return -1;
}

/* The target may have read the module's file, whose ids can be others than the kernel's. */
static const struct catalog *types_of_module(struct ebpf *self, const char *module)
{
	AUTO_FREE char *path = NULL;

	if (self->btf_module && !strcmp(self->btf_module, module))
		return &self->module_types;
	catalog_release(&self->module_types);
	close_descriptor(&self->module_btf_fd);
	self->btf_module = module;
	self->module_btf_fd = open_module_btf(module);
	path = text_format("/sys/kernel/btf/%s", module);
	if (path && self->module_btf_fd >= 0)
		catalog_read(&self->module_types, path, &self->features.target->kernel.catalog);
	return &self->module_types;
}

/* Void unless the name leads to one function, in BTF and among the symbols alike. */
static struct type find_function(struct ebpf *self, const struct tapline_probe *probe)
{
	const struct symbol_table *symbols = features_symbols(&self->features, probe->module ?: "");
	const struct catalog *types = probe->module ? types_of_module(self, probe->module) :
						      &self->features.target->kernel.catalog;
	struct type function = catalog_next(types, probe->symbol, KIND_BIT(BTF_KIND_FUNC), 0);

	if (!function.id || !symbols || symbol_find(symbols, probe->symbol, 1) ||
	    catalog_next(types, probe->symbol, KIND_BIT(BTF_KIND_FUNC), function.id).id)
		return (struct type){ 0 };
	/* Older kernels look for a module's function among all symbols. */
	if (probe->module && features_symbols(&self->features, "") &&
	    symbol_find(features_symbols(&self->features, ""), probe->symbol, 0))
		return (struct type){ 0 };
	return function;
}

/* False unless it takes exactly one word. */
static bool note_word(struct ebpf_plan *plan, unsigned int word, struct type type)
{
	enum type_kind kind = type_kind(type);

	if (kind == TYPE_POINTER &&
	    (type_kind(type_inner(type)) != TYPE_STRUCT || type_is_union(type_inner(type))))
		plan->opaque_words |= 1ULL << word;
	return kind == TYPE_POINTER ||
	       ((kind == TYPE_INTEGER || kind == TYPE_ENUM) && type_size(type) <= WORD);
}

static bool lay_out(struct ebpf_plan *plan, struct type function)
{
	struct type prototype = raw_referent(function), result = raw_referent(prototype);
	const struct btf_param *parameters = btf_params(raw_type(prototype));
	const struct tapline_op *ops = tapline_plan_ops(plan->spec);

	plan->argument_count = btf_vlen(raw_type(prototype));
	plan->opaque_words = 0;
	if (plan->argument_count > TAPLINE_MAX_ARG_WORDS)
		return false;
	for (unsigned int i = 0; i < plan->argument_count; i++)
		if (!note_word(plan, i, type_at(prototype, parameters[i].type)))
			return false;
	if (type_kind(result) != TYPE_VOID && !note_word(plan, plan->argument_count, result))
		return false;
	for (size_t i = 0; i < plan->spec->op_count; i++)
		if ((ops[i].code == TAPLINE_OP_ARG && ops[i].index >= plan->argument_count) ||
		    (ops[i].code == TAPLINE_OP_RETVAL &&
		     (ops[i].index || type_kind(result) == TYPE_VOID)))
			return false;
	return true;
}

bool plan_add_trampoline(struct ebpf *self, struct ebpf_plan *plan, enum hook_kind kind,
			 void (*emit)(struct emitter *e))
{
	struct type function;
	struct hook *hook;

	if (plan->batch)
		return false;
	if (!plan->kprobe_reason)
		plan->kprobe_reason = trampoline_obstacle(plan->probe);
	if (!plan->kprobe_reason && !self->features.has_own_btf)
		plan->kprobe_reason = KPROBE_REASON_KERNEL;
	if (plan->kprobe_reason)
		return false;
	function = find_function(self, plan->probe);
	if (!function.id || !lay_out(plan, function)) {
		plan->kprobe_reason = KPROBE_REASON_PROTOTYPE;
		return false;
	}
	plan->route = TAPLINE_ROUTE_TRAMPOLINE;
	hook = plan_add_hook(plan, kind, emit);
	hook->id = function.id;
	hook->btf_fd = plan->probe->module ? self->module_btf_fd : 0;
	return true;
}

void emit_trampoline_word(struct emitter *e, unsigned int word, unsigned int fault)
{
	struct assembler *as = &e->as;
	bool is_opaque = e->plan->opaque_words >> word & 1;

	if (is_opaque)
		ins_move(as, R0, CONTEXT);
	else
		ins_load(as, R0, CONTEXT, (int64_t)word * WORD);
	ins_forget_type(as, R0);
	if (is_opaque)
		emit_read(e, WORD, (int64_t)word * WORD, SPACE_KERNEL, fault);
}
