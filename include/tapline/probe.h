/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Compiling probes. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_PROBE_H
#define TAPLINE_PROBE_H

#include <tapline/target.h>

/*
 * One compiled probe: a place to hook, the fields to record there, and a filter. A line of text
 * with a glob compiles to one probe for each match.
 */
struct tapline_probe;

/* A list of compiled probes. It owns them, so they last until it is destroyed. */
struct tapline_probes;

/* Options for tapline_probes_create(). They apply to every probe in the list. */
struct tapline_probe_options {
	size_t size;
	bool wait; /* accept a module that is installed but not loaded */
	bool stack; /* record the kernel stack too */
	/* Catch exits with kretprobes, so that eBPF and live patches can have the functions. */
	bool kretprobe;
	bool duration; /* every exit records $duration, which a recording's timeline needs */
	uint32_t unused; /* this was padding, so it is ignored */
	bool inlined; /* an f probe on a function's entry also hooks each inlined copy of it */
	bool lines; /* stacks and callers show their files, lines and inlined calls */
	bool ustack; /* record the program's stack too */
};

/* Creates an empty list of probes for @target, which must outlive it. @options may be NULL. */
TAPLINE_API int tapline_probes_create(struct tapline_target *target,
				      const struct tapline_probe_options *options,
				      struct tapline_probes **probes);

/* Frees a list and its probes. Destroy any session that has those probes first. */
TAPLINE_API void tapline_probes_destroy(struct tapline_probes *probes);

/*
 * Compiles one line of the probe language, such as "f vfs_read count", and appends the resulting
 * probes to the list. On failure the list is unchanged.
 */
TAPLINE_API int tapline_probes_add(struct tapline_probes *probes, const char *line,
				   struct tapline_error **error);

/*
 * Does what tapline_probes_add() does, and has each probe record @fields after its own. @fields is
 * an array that ends with NULL. Each element is one or more [NAME=]EXPRESSION[:TYPE] with commas
 * between them. As in a filter, an expression may use the names of the probe's own fields, and may
 * leave the $ out of $pid and the like.
 */
TAPLINE_API int tapline_probes_add_with_fields(struct tapline_probes *probes, const char *line,
					       const char *const *fields,
					       struct tapline_error **error);

/*
 * Compiles a file that has one probe on each line. A @path of "-" is the standard input. If any
 * line fails, the list is unchanged.
 */
TAPLINE_API int tapline_probes_add_file(struct tapline_probes *probes, const char *path,
					struct tapline_error **error);

/*
 * Fails if the list has a probe on the entry of a function that ftrace cannot hook. Arming finds
 * that out too, so this is only for a dry run without a session. It is slow, since it reads
 * ftrace's whole list of functions. If it cannot read that list, it succeeds.
 */
TAPLINE_API int tapline_probes_check_traceable(const struct tapline_probes *probes,
					       struct tapline_error **error);

/* Returns the number of probes in the list. */
TAPLINE_API size_t tapline_probes_count(const struct tapline_probes *probes);

/* Returns the probe at @index, counting from 0, or NULL past the last. */
TAPLINE_API const struct tapline_probe *tapline_probes_get(const struct tapline_probes *probes,
							   size_t index);

/* Returns the name of the probe's event, as GROUP/EVENT. */
TAPLINE_API const char *tapline_probe_name(const struct tapline_probe *probe);

/* Returns the line of text that the probe was compiled from. */
TAPLINE_API const char *tapline_probe_text(const struct tapline_probe *probe);

/*
 * Returns warning number @index, or NULL past the last. A warning is something that the user should
 * be told, such as that the probe hooks a copy that the compiler made of the function.
 */
TAPLINE_API const char *tapline_probe_warning(const struct tapline_probe *probe, size_t index);

/*
 * Like tapline_probe_warning(), but for a glob, whose thousands of matches may all have the same
 * warning. The first probe of a line has one warning for each kind that any probe of that line has.
 * The line's other probes have none.
 */
TAPLINE_API const char *tapline_probe_brief_warning(const struct tapline_probe *probe,
						    size_t index);

/*
 * A glob leaves out the matches that cannot be probed. For the first probe of a glob, this returns
 * a line about each of them in turn, and NULL past the last.
 */
TAPLINE_API const char *tapline_probe_omission(const struct tapline_probe *probe, size_t index);

/*
 * Returns true if the compiler may have inlined the function into some callers, and no warning says
 * so. The probe misses such calls, which is worth telling the user if it has had no hit.
 */
TAPLINE_API bool tapline_probe_may_be_inlined(const struct tapline_probe *probe);

/*
 * Returns the kind of place that it hooks: "tracepoint", "entry", "exit", "kprobe", "event",
 * "syscall", "wait", "uprobe", "uretprobe", "profile", "marker" or "span".
 */
TAPLINE_API const char *tapline_probe_source(const struct tapline_probe *probe);

/*
 * Returns the kernel mechanism that would hook the probe if it were armed now, as one of the names
 * of TAPLINE_TALLY_ROUTE. @target must be the one that it was compiled for. Unless @reason is NULL,
 * it gets the reason why an exit would use a kretprobe, or NULL.
 */
TAPLINE_API const char *tapline_probe_route(const struct tapline_probe *probe,
					    struct tapline_target *target, const char **reason);

/* The same for an @engine that is named as in a session's options. */
TAPLINE_API const char *tapline_probe_route_on(const struct tapline_probe *probe,
					       struct tapline_target *target, const char *engine,
					       const char **reason);

/* Returns the kernel's name for the function, tracepoint or event that the probe hooks. */
TAPLINE_API const char *tapline_probe_symbol(const struct tapline_probe *probe);

/* Returns how many bytes into that symbol a kprobe lies. */
TAPLINE_API uint64_t tapline_probe_offset(const struct tapline_probe *probe);

/* Returns the system of a probed trace event, such as "sched". For other probes, returns NULL. */
TAPLINE_API const char *tapline_probe_system(const struct tapline_probe *probe);

/* Returns the name of the module that the probe is in, or NULL if it is not in one. */
TAPLINE_API const char *tapline_probe_module(const struct tapline_probe *probe);

/* Returns the path of the program or library that the probe is in, or NULL if it is in none. */
TAPLINE_API const char *tapline_probe_file(const struct tapline_probe *probe);

/*
 * A probe stays with the file that it was compiled for. With a @pid of 0, returns true if its path
 * has since come to lead to another file, or to none. Otherwise, returns true if that process runs
 * an earlier file of that path, and so has no hits.
 */
TAPLINE_API bool tapline_probe_file_is_replaced(const struct tapline_probe *probe, uint32_t pid);

/* Returns true if the probe's module was not loaded when the probe was compiled. */
TAPLINE_API bool tapline_probe_is_waiting(const struct tapline_probe *probe);

/* Returns the C prototype of what the probe hooks, or NULL if that is not known. */
TAPLINE_API const char *tapline_probe_prototype(const struct tapline_probe *probe);

/* Returns the number of fields that the probe records. */
TAPLINE_API size_t tapline_probe_field_count(const struct tapline_probe *probe);

/* Returns the label under which a field is printed, or NULL past the last field. */
TAPLINE_API const char *tapline_probe_field_label(const struct tapline_probe *probe, size_t index);

/* Returns a field's C type, or its :TYPE if it was given one, or NULL past the last field. */
TAPLINE_API const char *tapline_probe_field_type(const struct tapline_probe *probe, size_t index);

/* Returns where a field is read from, such as "rdx" or "+16(rdi)", or NULL past the last field. */
TAPLINE_API const char *tapline_probe_field_location(const struct tapline_probe *probe,
						     size_t index);

/*
 * Returns what sort of names a field's numbers are shown with, such as "flags", "symbol" or
 * "device". Returns NULL if they have none, or past the last field.
 */
TAPLINE_API const char *tapline_probe_field_names(const struct tapline_probe *probe, size_t index);

/*
 * Writes the probe's plan, which is what an engine would run, as "tapline check --plan" shows it.
 * The text is for people, and its form may change.
 */
TAPLINE_API void tapline_probe_print_plan(const struct tapline_probe *probe, FILE *stream);

#endif
