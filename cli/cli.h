/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What every command shares. A function that returns int returns an exit status, and has printed a
 * message if that is a failure.
 */
#ifndef TAPLINE_CLI_H
#define TAPLINE_CLI_H

#include <errno.h>
#include <tapline/tapline.h>

/* The only private headers that the CLI uses. They have no place in a tracer's public API. */
#include "util/json.h"
#include "util/macros.h"

#define NS_PER_SECOND ((uint64_t)1000000000)

enum exit_status {
	STATUS_OK,
	STATUS_FAILED,
	STATUS_USAGE,
	STATUS_LOST,
};

/* ---- Commands: a file each, and a line in main.c's table ---- */

struct command {
	const char *name;
	const char *synopsis; /* what follows "tapline NAME" */
	const char *summary; /* one line */
	const char *description; /* whole lines, or NULL */
	const char *examples; /* whole lines, indented by two spaces */
	bool runs_program; /* "--" starts a COMMAND, rather than just ending the options */
	/* argv[0] is the command's name. main() flushes standard output and checks it. */
	int (*run)(int argc, char **argv);
};

extern const struct command bench_command;
extern const struct command calls_command;
extern const struct command check_command;
extern const struct command list_command;
extern const struct command add_command;
extern const struct command del_command;
extern const struct command doctor_command;
extern const struct command events_command;
extern const struct command explain_command;
extern const struct command compat_command;
extern const struct command record_command;
extern const struct command report_command;
extern const struct command stat_command;
extern const struct command gen_command;
extern const struct command status_command;
extern const struct command trace_command;

/* ---- Messages (messages.c) ---- */

/* Each writes "tapline: " and one escaped line to standard error. */
PRINTF_LIKE(1) void say(const char *format, ...);
PRINTF_LIKE(1) int fail(const char *format, ...);
PRINTF_LIKE(1) int fail_usage(const char *format, ...);
/* Each prints the error and destroys it. */
int fail_with(struct tapline_error *error);
void warn_with(struct tapline_error *error);
/* A callback for the library's warnings. */
void print_warning(const char *warning, void *context);

/* ---- Options (options.c) ---- */

struct cli_option {
	const char *name; /* the long form; NULL ends a table */
	char letter; /* 0 for none */
	const char *value; /* its name in the help; NULL for a flag */
	const char *help;
	int (*set)(void *state, const char *value);
	bool repeats; /* otherwise a second value is an error */
	size_t offset; /* into its group's state, of what set() is given */
};

struct word_list {
	const char **words; /* they end with NULL, as the library's lists do */
	size_t count;
};

int set_flag(void *flag, const char *value);
int set_text(void *text, const char *value);
int add_word(void *list, const char *word);

/* For an option that only stores its value: in a bool, a const char * or, if it repeats, a list. */
/* clang-format off */
#define STORED_IN(type, member)                                                              \
	.set = _Generic(((type *)NULL)->member,                                              \
			bool: set_flag, const char *: set_text, struct word_list: add_word), \
	.repeats = _Generic(((type *)NULL)->member, struct word_list: true, default: false), \
	.offset = offsetof(type, member)
/* clang-format on */

struct option_group {
	const struct cli_option *options; /* NULL ends a list of groups */
	void *state; /* for their set() */
};

/* Both point into argv, and end with NULL. */
struct arguments {
	char **words; /* whatever is not an option */
	size_t count;
	char **program; /* COMMAND, or NULL */
};

/* Options and words may come in any order. For --help, it prints the help and exits. */
int parse_arguments(const struct command *command, const struct option_group *groups, int argc,
		    char **argv, struct arguments *arguments);
/* The same for a command that takes no words. */
int parse_only_options(const struct command *command, const struct option_group *groups, int argc,
		       char **argv);

/* In these, @option is for the message, such as "-d". None of them takes 0. */
int parse_count(const char *option, const char *text, uint64_t most, uint64_t *count);
/* Bytes, or a whole number of K, M or G. */
int parse_size(const char *option, const char *text, uint64_t *bytes);
/* Seconds, such as 10 or 0.5, or a number with a unit, such as 500ms or 2m. */
int parse_seconds(const char *option, const char *text, uint64_t *ns);

/* ---- Loading probes (probes.c) ---- */

/* Start with it zeroed, and end with probe_set_destroy() whatever happened. */
struct probe_set {
	struct word_list files;
	struct word_list modules;
	const char *btf_file;
	const char *vmlinux;
	const char *engine; /* NULL for the default */
	const char *debuginfod;
	bool inlined;
	bool lines;
	bool wait;
	bool stack;
	bool ustack;
	bool kretprobe;
	bool duration;
	bool all_warnings;
	bool may_be_empty; /* the command adds probes of its own */
	struct tapline_target *target;
	struct tapline_probes *probes;
};

/* The state of each is a struct probe_set. */
extern const struct cli_option probe_options[]; /* -f, --wait, --stack and so on */
extern const struct cli_option module_options[]; /* --module and --vmlinux */
extern const struct cli_option btf_options[]; /* --btf */
extern const struct cli_option engine_options[]; /* --engine */

/* Makes only the target, from --btf, --vmlinux and --module. */
int probe_set_open_target(struct probe_set *set);
/* Makes the target, then compiles the files and the words. No probe at all is an error. */
int probe_set_load(struct probe_set *set, const struct arguments *arguments);
void probe_set_print_warnings(const struct probe_set *set);
/* After a run: says that inlining may be why a function had no hit. */
void probe_set_explain_silence(const struct probe_set *set, const struct tapline_tally *tally);
/* Warns of probed programs that have been replaced: by now, or since one of @pids was started. */
void probe_set_check_files(const struct probe_set *set, const uint32_t *pids, size_t pid_count);
void probe_set_destroy(struct probe_set *set);

/* ---- Where and how to write (destination.c) ---- */

/* Start with it zeroed. */
struct destination {
	const char *path; /* NULL for standard output */
	struct tapline_format format; /* all zeros stands for text */
	/* Every command takes text and JSON. It also takes the formats that have one of these uses. */
	unsigned int more_uses;
	enum tapline_time_style time_style;
	bool is_redirected;
	bool is_new; /* destination_open() made the file */
};

/* -o and --format; the state is a struct destination. */
extern const struct cli_option destination_options[];
/* --time, with the same state. Check it once all options are parsed. */
extern const struct cli_option time_options[];
int destination_check_time(const struct destination *destination);
/* Only --format, for a command whose -o means something else. */
extern const struct cli_option summary_format_options[];

/* Each refuses a -o that would overwrite this file, or one that the set is read from. */
int destination_check_input(const struct destination *destination, const char *input);
int destination_check_inputs(const struct destination *destination, const struct probe_set *set);
/*
 * Empties -o's file and makes it the standard output, for a command that runs no program. Call it
 * once there is something to write. Further calls do nothing.
 */
int destination_redirect(struct destination *destination);
/* Gives a new close-on-exec descriptor for -o's file or the standard output. It empties nothing. */
int destination_open(struct destination *destination, int *fd);
/* These take that descriptor. A file that has earlier output must be emptied before any write. */
bool destination_has_earlier_output(const struct destination *destination, int fd);
int destination_empty(const struct destination *destination, int fd);
/* Removes the file if destination_open() made it and it is still empty. */
void destination_abandon(const struct destination *destination, int fd);
/* Whether it is a terminal whose cursor can be moved. */
bool takes_escapes(int fd);

/* False for a device or a pipe, which can only be written to. */
bool replace_is_possible(const char *path);
/* Tries whether a file can be made beside @path, and leaves @path alone. */
int replace_check(const char *path);
/* Whoever reads the file meanwhile sees all of the old text or all of the new. */
int replace_file(const char *path, const char *text, size_t size);

/* ---- Output that is held in memory until it is whole (capture.c) ---- */

/*
 * open_memstream() will not do: in glibc it drops what it has no memory for, while ferror() and
 * fclose() report success.
 */
struct capture {
	FILE *stream;
	char *text;
	size_t size;
	size_t room;
	bool has_lost;
};

/* Whatever happens, end a capture and then free its text. */
int capture_begin(struct capture *capture);
/* @status is that of the writing so far, and is passed on if it is a failure. */
int capture_end(struct capture *capture, int status);

/* ---- Counters, in words and in JSON (summary.c) ---- */

/* Members of an object, without its braces. For one probe they start with its event and text. */
void counters_print_json(const struct tapline_tally *tally, size_t index, struct json *json);

void summary_print_json(const struct tapline_tally *tally, FILE *stream);
/* @ring_size is for the advice on losses. */
void summary_print_text(const struct tapline_tally *tally, uint64_t ring_size, FILE *stream);

#endif
