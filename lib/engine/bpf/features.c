// SPDX-License-Identifier: LGPL-2.1-or-later
#include "engine/bpf/features.h"

#include <sys/utsname.h>

#include "engine/bpf/hook.h"
#include "kernel/find/kernel_types.h"
#include "kernel/types/raw.h"
#include "util/cleanup.h"

#define MEMBER_NAME_MAX 64

unsigned int running_kernel_version(void)
{
	struct utsname system = { 0 };
	unsigned long major;
	char *rest;

	uname(&system);
	major = strtoul(system.release, &rest, 10);
	return LINUX(major, *rest ? strtoul(rest + 1, NULL, 10) : 0);
}

struct type features_type(const struct features *features, const char *name, unsigned int kind)
{
	return object_find(features->target, &features->target->kernel, name, KIND_BIT(kind));
}

int64_t features_member(const struct features *features, const char *structure, const char *path)
{
	struct member member = { .type = features_type(features, structure, BTF_KIND_STRUCT) };
	uint64_t bits = 0;

	for (size_t length; *path; path += length + (path[length] == '.')) {
		char name[MEMBER_NAME_MAX];

		length = strcspn(path, ".");
		snprintf(name, sizeof(name), "%.*s", (int)length, path);
		if (!type_find_member(member.type, name, &member))
			return -1;
		bits += member.bit_offset;
	}
	return (int64_t)(bits / 8);
}

const struct symbol_table *features_symbols(const struct features *features, const char *module)
{
	struct tapline_target *target = features->target;
	struct object *object = module[0] ? target_loaded_module(target, module) : &target->kernel;
	const struct symbol_table *table;

	return object && !object_symbols(target, object, &table, NULL) ? table : NULL;
}

uint64_t features_address(const struct features *features, const char *name)
{
	const struct symbol_table *table = features_symbols(features, "");
	const struct symbol *symbol = table ? symbol_find(table, name, 0) : NULL;

	return symbol ? symbol->address : 0;
}

/* Ends the program in @as, and empties that. */
static bool is_accepted(struct assembler *as)
{
	struct hook hook = hook_of(HOOK_TRACEPOINT, NULL);
	int result;

	ins_return(as, 0);
	result = hook_load(&hook, as);
	hook_close(&hook);
	assembler_release(as);
	return !result;
}

static uint32_t kernel_id(const struct features *features, const char *name, unsigned int kind)
{
	const struct catalog *types = &features->target->kernel.catalog;

	return features->has_own_btf ? catalog_next(types, name, KIND_BIT(kind), 0).id : 0;
}

static uint32_t usable_variable(const struct features *features, const char *name)
{
	uint32_t id = kernel_id(features, name, BTF_KIND_VAR);
	struct assembler as = { 0 };

	if (!id)
		return 0;
	ins_variable(&as, R1, id);
	ins_call(&as, BPF_FUNC_this_cpu_ptr);
	return is_accepted(&as) ? id : 0;
}

static void detect_cast(struct features *features)
{
	uint32_t cast = kernel_id(features, "bpf_rdonly_cast", BTF_KIND_FUNC);
	struct assembler as = { 0 };

	features->word_type =
		type_strip(features_type(features, "atomic64_t", BTF_KIND_TYPEDEF)).id;
	if (!cast)
		return;
	ins_call(&as, BPF_FUNC_get_current_task);
	ins_move(&as, R1, R0);
	ins_set(&as, R2, features->word_type);
	ins_call_kfunc(&as, cast);
	ins_load(&as, R0, R0, 0);
	features->cast = is_accepted(&as) ? cast : 0;
}

static void detect_preempt_count(struct features *features)
{
	int64_t offset = features_member(features, "pcpu_hot", "preempt_count");

	/* local_interrupt_disable() has its count below that of interrupts. */
	features->hardirq_shift =
		features_type(features, "local_interrupt_disable_state", BTF_KIND_VAR).id ? 24 : 16;
	if (features->arch != ARCH_X86_64)
		return;
	features->preempt_offset = offset < 0 ? 0 : offset;
	features->preempt_variable = usable_variable(features,
						     offset < 0 ? "__preempt_count" : "pcpu_hot");
	if (!features->preempt_variable)
		features->preempt_address = features_address(features, "__preempt_count");
}

void features_detect(struct features *features, struct tapline_target *target)
{
	struct assembler as = { 0 };

	*features = (struct features){ .target = target,
				       .arch = target_arch(target),
				       .version = running_kernel_version() };
	object_catalog(target, &target->kernel);
	features->has_own_btf = target->btf_path && !strcmp(target->btf_path, KERNEL_BTF);
	features->unwinds_by_frames = features_member(features, "unwind_state", "full_regs") < 0;

	ins_set(&as, R1, 0);
	ins_store(&as, FP, -8, R1);
	ins_atomic(&as, BPF_XCHG, FP, -8, R1);
	features->has_exchange = is_accepted(&as);
	ins_call(&as, BPF_FUNC_get_current_task_btf);
	features->has_typed_task = is_accepted(&as) && features->has_own_btf;

	features->has_fprobe = hook_counts_misses(HOOK_KPROBE, features->version) &&
			       kernel_id(features, "register_fprobe_ips", BTF_KIND_FUNC);
	features->session_cookie = kernel_id(features, "bpf_session_cookie", BTF_KIND_FUNC);
	features->session_is_return = kernel_id(features, "bpf_session_is_return", BTF_KIND_FUNC);
	detect_cast(features);
	detect_preempt_count(features);
	features->per_cpu_variable = usable_variable(features, "runqueues");
	features->per_cpu_offsets = features_address(features, "__per_cpu_offset");
}
