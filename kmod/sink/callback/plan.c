// SPDX-License-Identifier: GPL-2.0
/* A hook by name is a plan like any other, but made here and not by the library. */
#include "sink/callback/client.h"

struct plan_strings {
	char none[8];
	char module[MODULE_NAME_LEN];
	char symbol[KSYM_NAME_LEN];
	char name[KSYM_NAME_LEN + 8];
	char text[MODULE_NAME_LEN + KSYM_NAME_LEN + 16];
};

int hook_split_name(const char *text, struct hook_name *name)
{
	const char *colon = text ? strchr(text, ':') : NULL;
	size_t module_length = colon ? colon - text : 0;

	*name = (struct hook_name){ .name = colon ? colon + 1 : text };
	if (!text || colon == text || module_length >= sizeof(name->module) || !*name->name ||
	    strlen(name->name) >= KSYM_NAME_LEN || strpbrk(text, "*?[! "))
		return -EINVAL;
	memcpy(name->module, text, module_length);
	strreplace(name->module, '-', '_');
	return 0;
}

static void write_strings(struct plan_strings *strings, const struct hook_plan *recipe)
{
	const struct hook_name *name = &recipe->name;

	strscpy(strings->module, name->module, sizeof(strings->module));
	strscpy(strings->symbol, name->name, sizeof(strings->symbol));
	snprintf(strings->name, sizeof(strings->name), "hooks/%s", name->name);
	snprintf(strings->text, sizeof(strings->text), "%c %s%s%s%s",
		 recipe->source == TAPLINE_SOURCE_TRACEPOINT ? 't' : 'f', name->module,
		 *name->module ? ":" : "", name->name,
		 recipe->source == TAPLINE_SOURCE_EXIT ? "%return" : "");
}

static struct tapline_plan *make_spec(const struct hook_plan *recipe)
{
	const struct tapline_plan header = {
		.source = recipe->source,
		.flags = recipe->flags | (recipe->in_any_module ? TAPLINE_PLAN_ANY_MODULE : 0),
		.place_count = 1,
		.op_count = recipe->field_count,
		.field_count = recipe->field_count,
		.data_size = sizeof(struct plan_strings),
		.name = offsetof(struct plan_strings, name),
		.text = offsetof(struct plan_strings, text),
		.arg_words = recipe->arg_words,
	};
	struct tapline_plan *spec = kvzalloc(tapline_plan_size(&header), GFP_KERNEL);

	if (!spec)
		return NULL;
	*spec = header;
	*(struct tapline_place *)tapline_plan_places(spec) = (struct tapline_place){
		.module = offsetof(struct plan_strings, module),
		.symbol = offsetof(struct plan_strings, symbol),
		.offset = recipe->address,
	};
	for (unsigned int i = 0; i < recipe->field_count; i++) {
		((struct tapline_op *)tapline_plan_ops(spec))[i] = recipe->fields[i];
		((struct tapline_value *)tapline_plan_fields(spec))[i] = (struct tapline_value){
			.first_op = i, .op_count = 1, .length = sizeof(u64)
		};
	}
	write_strings((struct plan_strings *)tapline_plan_data(spec), recipe);
	return spec;
}

int hook_arm_plan(struct tapline_hook *hook, const struct hook_plan *recipe)
{
	struct plan_request request = {
		.spec = make_spec(recipe),
		.source = recipe->own_source,
		.by_name = true,
		.sink = recipe->sink,
		.config = hook,
	};
	struct plan *plan;
	int error;

	if (!request.spec)
		return -ENOMEM;
	request.spec_size = tapline_plan_size(request.spec);
	plan = plan_create(&hook->owner, &request);
	error = PTR_ERR_OR_ZERO(plan) ?: owner_arm(&hook->owner, plan);
	return error == -ENODEV && recipe->in_any_module ? -ENOENT : error;
}

int hook_open_sink(struct program *program, const void *hook)
{
	program->sink_data = (void *)hook;
	return 0;
}

void hook_stop_plan(struct tapline_hook *hook)
{
	owner_disarm(&hook->owner, NULL);
}

u64 hook_plan_missed(struct tapline_hook *hook)
{
	return owner_lost(&hook->owner);
}
