// SPDX-License-Identifier: LGPL-2.1-or-later
#include "compile/meanings.h"

#include <fnmatch.h>

#include "compile/abi_names.h"
#include "kernel/find/print_format.h"
#include "kernel/symbols/symbol_table.h"
#include "util/cleanup.h"

/* ---- From a value to its meaning. Each step leaves it NULL to let the next one try ---- */

static const struct {
	const char *name;
	enum meaning_kind kind;
} known_typedefs[] = {
	{ "dev_t", MEANING_DEVICE },	  { "umode_t", MEANING_MODE },
	{ "mode_t", MEANING_MODE },	  { "__be16", MEANING_BIG_ENDIAN },
	{ "__be32", MEANING_BIG_ENDIAN }, { "__be64", MEANING_BIG_ENDIAN },
	{ "gfp_t", MEANING_FLAGS },	  { "fmode_t", MEANING_FLAGS },
};

/*
 * Plain integers that are known by their names. The owner is a pattern for a function, a struct or
 * an event, in which a system call goes by its plain name.
 */
static const struct {
	const char *owner;
	const char *name;
	enum abi_names names;
} known_integers[] = {
	{ "open|openat|open_by_handle_at|do_sys_open", "flags", NAMES_OPEN_FLAGS },
	{ "filp_open|file_open_name|file_open_root", "flags", NAMES_OPEN_FLAGS },
	{ "dentry_open|kernel_file_open|alloc_empty_file", "flags", NAMES_OPEN_FLAGS },
	{ "open_how|build_open_how", "flags", NAMES_OPEN_FLAGS },
	{ "file", "f_flags", NAMES_OPEN_FLAGS },
	{ "open_flags|*atomic_open", "open_flag", NAMES_OPEN_FLAGS },
	{ "mq_open|do_mq_open", "oflag", NAMES_OPEN_FLAGS },
	{ "may_open", "flag", NAMES_OPEN_FLAGS },
	{ "pipe2|do_pipe2|dup3|ksys_dup3", "flags", NAMES_DESCRIPTOR_FLAGS },
	{ "kill|tkill|tgkill|do_tkill|kill_p*|kill_something_info", "sig", NAMES_SIGNALS },
	{ "rt_sig*|rt_tgsigqueueinfo|do_sigaction|pidfd_send_signal", "sig", NAMES_SIGNALS },
	{ "*send_sig*|force_sig*|do_send_specific|complete_signal", "sig", NAMES_SIGNALS },
	{ "signal_generate|signal_deliver|prepare_signal|ksignal", "sig", NAMES_SIGNALS },
	{ "*", "si_signo", NAMES_SIGNALS },
	{ "task_struct|kernel_clone_args", "exit_signal", NAMES_SIGNALS },
};

static int create(enum meaning_kind kind, struct meaning **meaning)
{
	*meaning = meaning_create(kind);
	return *meaning ? 0 : -ENOMEM;
}

/* A field of an event has only the text of its type. */
static bool has_typedef(const struct datum_shape *shape, const char *name)
{
	const char *text = shape->event_field ? shape->event_field->type_name : NULL;

	if (!text)
		return type_has_typedef(shape->type, name);
	return !strcmp(after_prefix(text, "const ") ?: text, name);
}

static int meaning_by_type(struct compiler *c, const struct datum_shape *shape,
			   struct meaning **meaning)
{
	if (shape->kind == SHAPE_POINTER && type_kind(shape->inner) == TYPE_FUNCTION)
		return create(MEANING_FUNCTION, meaning);
	for (size_t i = 0; shape->kind == SHAPE_INTEGER && i < ARRAY_SIZE(known_typedefs); i++) {
		if (!has_typedef(shape, known_typedefs[i].name))
			continue;
		if (known_typedefs[i].kind == MEANING_FLAGS)
			return target_typedef_meaning(c->target, known_typedefs[i].name, meaning);
		return create(known_typedefs[i].kind, meaning);
	}
	return 0;
}

static bool is_owned_by(const char *owner, const char *patterns)
{
	static const char *const prefixes[] = { "sys_enter_", "sys_exit_", "__do_sys_",
						"__se_sys_" };
	char pattern[64];

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		owner = after_prefix(owner, prefixes[i]) ?: owner;
	while (*patterns) {
		int length = (int)strcspn(patterns, "|");

		snprintf(pattern, sizeof(pattern), "%.*s", length, patterns);
		if (!fnmatch(pattern, owner, 0))
			return true;
		patterns += length + !!patterns[length];
	}
	return false;
}

/* A wider "error" is as often a difference, and most that is called "ret" is not an error. */
static bool is_error_code(const struct datum_shape *shape)
{
	if (!shape->is_signed)
		return false;
	if (!strcmp(shape->declared_as, "ret"))
		return after_prefix(shape->declared_in, "sys_exit");
	return shape->unit == sizeof(int) &&
	       (!strcmp(shape->declared_as, "err") || !strcmp(shape->declared_as, "error"));
}

static int meaning_by_name(struct compiler *c, const struct datum_shape *shape,
			   struct meaning **meaning)
{
	if (shape->kind != SHAPE_INTEGER || !shape->declared_as || shape->unit < sizeof(int))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(known_integers); i++)
		if (!strcmp(shape->declared_as, known_integers[i].name) &&
		    is_owned_by(shape->declared_in, known_integers[i].owner))
			return abi_names_create(target_arch(c->target), known_integers[i].names,
						meaning);
	return is_error_code(shape) && !c->site->user ? create(MEANING_ERROR, meaning) : 0;
}

/* The caller drops *@meaning whatever happens. */
static int meaning_of_shape(struct compiler *c, const struct datum_shape *shape,
			    struct meaning **meaning)
{
	int err = 0;

	*meaning = NULL;
	if (shape->event_field)
		err = event_field_meaning(c->target, c->site->event, shape->event_field, meaning);
	if (!err && !*meaning)
		err = meaning_by_type(c, shape, meaning);
	if (!err && !*meaning)
		err = meaning_by_name(c, shape, meaning);
	return err;
}

static int meaning_of_variable(const struct datum *datum, struct meaning **meaning)
{
	const struct tapline_op *op = &datum->ops[0];

	if (datum->op_count != 1 || datum->width != 64 || datum->shape.is_signed)
		return 0;
	if (op->code == TAPLINE_OP_DURATION)
		return create(MEANING_DURATION, meaning);
	if (op->code == TAPLINE_OP_TASK && op->index == TAPLINE_TASK_CGROUP)
		return create(MEANING_CGROUP, meaning);
	return 0;
}

int choose_field_meaning(struct compiler *c, const struct value *value, struct field *field)
{
	const struct datum *datum = &value->datum;
	bool is_whole = field->is_array || datum->width == 8 * field->size;
	int err = 0;

	/* With a :TYPE, the user has said how the value is to be shown. */
	if (field_is_number(field) && is_whole && !value->type) {
		err = meaning_of_variable(datum, &field->meaning);
		if (!err && !field->meaning)
			err = meaning_of_shape(c, &datum->shape, &field->meaning);
	}
	if (!err && !field->meaning && field->is_errno && field_is_number(field) &&
	    !field->is_array)
		err = create(MEANING_ERROR, &field->meaning);
	return err ? compiler_no_memory(c) : 0;
}

/* ---- From a name to its number ---- */

static int find_in(const struct meaning *meaning, const char *name, int64_t *value)
{
	uint64_t number;

	if (!meaning_find_number(meaning, name, &number))
		return -ESRCH;
	*value = (int64_t)number;
	return 0;
}

int find_name_of_shape(struct compiler *c, const struct datum_shape *shape, const char *name,
		       int64_t *value)
{
	AUTO(meaning_drop) struct meaning *meaning = NULL;

	return meaning_of_shape(c, shape, &meaning) ?: find_in(meaning, name, value);
}

static int find_in_event(struct compiler *c, const char *name, int64_t *value)
{
	const struct event *event = c->site->event;
	int result = -ESRCH;

	for (size_t i = 0; event && i < event->field_count; i++) {
		AUTO(meaning_drop) struct meaning *meaning = NULL;
		int64_t number;

		if (event_field_meaning(c->target, event, &event->fields[i], &meaning))
			return -ENOMEM;
		if (find_in(meaning, name, &number))
			continue;
		if (!result && number != *value)
			return -ESRCH;
		*value = number;
		result = 0;
	}
	return result;
}

/* The table that a name would be in, by its look. The caller drops it whatever happens. */
static int table_for_name(struct compiler *c, const char *name, struct meaning **meaning)
{
	if (after_prefix(name, "O_"))
		return abi_names_create(target_arch(c->target), NAMES_OPEN_FLAGS, meaning);
	if (after_prefix(name, "S_"))
		return abi_names_create(target_arch(c->target), NAMES_MODE_BITS, meaning);
	return strstr(name, "GFP_") ? target_typedef_meaning(c->target, "gfp_t", meaning) : 0;
}

int find_flag_name(struct compiler *c, const char *name, int64_t *value)
{
	AUTO(meaning_drop) struct meaning *table = NULL;
	int err = find_in_event(c, name, value);

	if (err != -ESRCH)
		return err;
	return table_for_name(c, name, &table) ?: find_in(table, name, value);
}

void suggest_flag_names(struct compiler *c, const struct datum_shape *shape,
			struct suggestion *suggestion)
{
	struct meaning *meaning = NULL;

	if (!meaning_of_shape(c, shape, &meaning))
		meaning_suggest(meaning, suggestion);
	meaning_drop(&meaning);
	if (!table_for_name(c, suggestion->typed, &meaning))
		meaning_suggest(meaning, suggestion);
	meaning_drop(&meaning);
}
