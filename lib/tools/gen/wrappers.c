// SPDX-License-Identifier: LGPL-2.1-or-later
/* Writes C functions that hook a probe's place, and that take only callbacks of its prototype. */
#include <inttypes.h>
#include <tapline/gen.h>

#include "compile/probe.h"
#include "kernel/types/abi.h"
#include "util/cleanup.h"
#include "util/text.h"

struct wrapper {
	const struct tapline_probe *probe;
	const struct prototype *prototype;
	FILE *body;
	FILE *forwards; /* the structs that the body names */
	bool failed;
};

/* Parameters go unnamed, since their names could be macros where the header is included. */
static void put_type(struct wrapper *wrapper, struct type type)
{
	AUTO_FREE char *text = type_format_portably(type, wrapper->forwards);

	wrapper->failed |= !text;
	fputs(text ?: "", wrapper->body);
}

static bool has_result(const struct wrapper *wrapper)
{
	return wrapper->prototype->result.location.kind != LOCATION_NONE;
}

static void put_callback_type(struct wrapper *wrapper, const char *role, bool with_result)
{
	fprintf(wrapper->body, "typedef void tapline_%s_%s(\n\tvoid *", wrapper->probe->event,
		role);
	if (wrapper->probe->plan->source != TAPLINE_SOURCE_TRACEPOINT)
		fputs(",\n\tconst struct tapline_call *", wrapper->body);
	if (with_result && has_result(wrapper)) {
		fputs(",\n\t", wrapper->body);
		put_type(wrapper, wrapper->prototype->result.type);
		fputs(" /* the return value */", wrapper->body);
	}
	for (size_t i = 0; i < wrapper->prototype->argument_count; i++) {
		fputs(",\n\t", wrapper->body);
		put_type(wrapper, wrapper->prototype->arguments[i].type);
	}
	fputs(");\n\n", wrapper->body);
}

static void put_value(struct wrapper *wrapper, const struct argument *value, const char *words)
{
	const struct location *location = &value->location;

	fputs(",\n\t\t", wrapper->body);
	fputs(location->kind == LOCATION_CONSTANT ? "(" : "TAPLINE_READ(", wrapper->body);
	put_type(wrapper, value->type);
	if (location->kind == LOCATION_CONSTANT)
		fprintf(wrapper->body, ")0x%" PRIx64 "ULL", location->constant);
	else
		fprintf(wrapper->body, ", %scall->%s[%" PRIu32 "])",
			location->kind == LOCATION_REFERENCE ? "(const void *)" : "&", words,
			location->word);
}

/* What the module calls: it turns words into typed values for the user's callback. */
static void put_thunk(struct wrapper *wrapper, const char *role, bool is_exit)
{
	const char *event = wrapper->probe->event;

	put_callback_type(wrapper, role, is_exit);
	fprintf(wrapper->body,
		"static inline void __tapline_%s_%s(void *data, const struct tapline_call *call)\n"
		"{\n\t((tapline_%s_%s *)call->ops->context[%d])(\n\t\tdata, call",
		event, role, event, role, is_exit);
	if (is_exit && has_result(wrapper))
		put_value(wrapper, &wrapper->prototype->result, "retval");
	for (size_t i = 0; i < wrapper->prototype->argument_count; i++)
		put_value(wrapper, &wrapper->prototype->arguments[i], "args");
	fputs(");\n}\n\n", wrapper->body);
}

static void put_name(const struct wrapper *wrapper)
{
	const struct tapline_probe *probe = wrapper->probe;

	fprintf(wrapper->body, "\"%s%s%s\"", probe->module ?: "", probe->module ? ":" : "",
		probe->symbol);
}

static void put_tracepoint(struct wrapper *wrapper)
{
	const char *event = wrapper->probe->event;

	put_callback_type(wrapper, "callback", false);
	fprintf(wrapper->body,
		"static inline struct tapline_hook *\n"
		"tapline_hook_%s(tapline_%s_callback *callback, void *data, unsigned int flags)\n"
		"{\n\treturn tapline_hook_tracepoint_flags(",
		event, event);
	put_name(wrapper);
	fputs(", callback, data, flags);\n}\n", wrapper->body);
}

static void put_function(struct wrapper *wrapper)
{
	bool is_exit = wrapper->probe->plan->source == TAPLINE_SOURCE_EXIT;
	const char *event = wrapper->probe->event;

	put_thunk(wrapper, "on_entry", false);
	if (is_exit)
		put_thunk(wrapper, "on_exit", true);
	fprintf(wrapper->body,
		"%sstatic inline struct tapline_hook *\n"
		"tapline_hook_%s(tapline_%s_on_entry *on_entry,",
		is_exit ? "/* on_entry may be NULL. */\n" : "", event, event);
	if (is_exit)
		fprintf(wrapper->body, "\n\ttapline_%s_on_exit *on_exit,", event);
	fprintf(wrapper->body,
		" void *data, unsigned int flags)\n{\n"
		"\tconst struct tapline_function_ops ops = {\n"
		"\t\t.entry = on_entry ? __tapline_%s_on_entry : NULL,\n",
		event);
	if (is_exit)
		fprintf(wrapper->body, "\t\t.exit = on_exit ? __tapline_%s_on_exit : NULL,\n",
			event);
	fprintf(wrapper->body,
		"\t\t.arg_words = %" PRIu32 ",\n\t\t.flags = flags%s,\n"
		"\t\t.context = { on_entry%s },\n\t};\n\n\treturn tapline_hook_function(",
		wrapper->prototype->word_count,
		wrapper->prototype->words_known ? " | TAPLINE_ALL_ARGUMENTS" : "",
		is_exit ? ", on_exit" : "");
	put_name(wrapper);
	fputs(", &ops, data);\n}\n", wrapper->body);
}

/* The function may have changed, or freed, what was passed by reference by the time it returns. */
static const char *why_not_readable(const struct argument *argument, bool at_exit)
{
	if (argument->location.kind == LOCATION_UNKNOWN)
		return argument->location.reason;
	if (argument->location.kind == LOCATION_REFERENCE && at_exit)
		return "it is passed in memory, which the function may change";
	return NULL;
}

static int check_values(const struct tapline_probe *probe, struct tapline_error **error)
{
	const struct prototype *prototype = probe->site.prototype;
	bool is_exit = probe->plan->source == TAPLINE_SOURCE_EXIT;
	const char *reason = is_exit ? why_not_readable(&prototype->result, false) : NULL;

	if (reason)
		return error_usage(error, -EINVAL, "cannot read the return value: %s", reason);
	for (size_t i = 0; i < prototype->argument_count; i++) {
		reason = prototype->is_unproven ?
				 prototype->arguments[i].location.doubt :
				 why_not_readable(&prototype->arguments[i], is_exit);
		if (reason)
			return error_usage(error, -EINVAL, "cannot read %s: %s",
					   prototype->arguments[i].name, reason);
	}
	if (prototype->word_count > TAPLINE_MAX_ARG_WORDS)
		return error_usage(error, -EINVAL, "%s takes more than %d words of arguments",
				   probe->symbol, TAPLINE_MAX_ARG_WORDS);
	return 0;
}

static int check_probe(const struct tapline_probes *probes, size_t index,
		       struct tapline_error **error)
{
	const struct tapline_probe *probe = tapline_probes_get(probes, index);
	enum tapline_source source = probe->plan->source;

	if (source != TAPLINE_SOURCE_TRACEPOINT && source != TAPLINE_SOURCE_ENTRY &&
	    source != TAPLINE_SOURCE_EXIT)
		return error_usage(error, -EINVAL,
				   "only t and f probes have wrappers; for others, define an event "
				   "with \"tapline add\" and use tapline_subscribe()");
	if (probe->plan->test_count)
		return error_usage(error, -EINVAL,
				   "a wrapper has no filter; test in the callback, or define an "
				   "event with \"tapline add\" and use tapline_subscribe()");
	if (!probe->site.prototype)
		return error_usage(
			error, -EINVAL,
			"the prototype of %s is not known; for a module's, give its file "
			"with --module",
			probe->symbol);
	for (size_t i = 0; i < index; i++)
		if (!strcmp(tapline_probes_get(probes, i)->event, probe->event))
			return error_usage(
				error, -EINVAL,
				"two wrappers would be called tapline_hook_%s; name one, "
				"as in f:NAME",
				probe->event);
	return source == TAPLINE_SOURCE_TRACEPOINT ? 0 : check_values(probe, error);
}

/* Writes the last of each set of equal lines. */
static void put_lines_once(const char *lines, FILE *out)
{
	for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
		if (!memmem(end, strlen(end), lines, end + 1 - lines))
			fwrite(lines, 1, end + 1 - lines, out);
}

/* Each has its own include guard, so that headers made at different times can overlap. */
static bool put_wrapper(const struct tapline_probe *probe, FILE *out)
{
	struct text body_text, forwards_text;
	struct wrapper wrapper = { probe, probe->site.prototype, text_open(&body_text),
				   text_open(&forwards_text), false };
	bool is_tracepoint = probe->plan->source == TAPLINE_SOURCE_TRACEPOINT;
	AUTO_FREE char *body = NULL;
	AUTO_FREE char *forwards = NULL;

	if (wrapper.body && wrapper.forwards)
		(is_tracepoint ? put_tracepoint : put_function)(&wrapper);
	body = text_close(&body_text);
	forwards = text_close(&forwards_text);
	if (!body || !forwards || wrapper.failed)
		return false;
	fprintf(out, "\n/* %s */\n#ifndef TAPLINE_HOOK_%s\n#define TAPLINE_HOOK_%s\n",
		probe->site.prototype->text, probe->event, probe->event);
	put_lines_once(forwards, out);
	fprintf(out, "\n%s#endif\n", body);
	return true;
}

int tapline_probes_generate(const struct tapline_probes *probes, char **header,
			    struct tapline_error **error)
{
	bool written = true;
	struct text text;
	AUTO_FREE char *whole = NULL;
	FILE *out;

	for (size_t i = 0; i < tapline_probes_count(probes); i++) {
		const struct tapline_probe *probe = tapline_probes_get(probes, i);
		int err = check_probe(probes, i, error);

		if (err) {
			error_point(error, &probe->origin, probe->target_span);
			return err;
		}
	}
	out = text_open(&text);
	if (!out)
		return error_no_memory(error);
	fputs("/*\n * Made by \"tapline gen\" for one kernel; make it again for another. Include it after\n"
	      " * the definition of any struct that is passed by value.\n */\n"
	      "#include <tapline/kernel.h>\n",
	      out);
	for (size_t i = 0; written && i < tapline_probes_count(probes); i++)
		written = put_wrapper(tapline_probes_get(probes, i), out);
	whole = text_close(&text);
	if (!whole || !written)
		return error_no_memory(error);
	*header = TAKE(whole);
	return 0;
}
