// SPDX-License-Identifier: GPL-2.0
/* One table of options yields both the parser and the help. */
#include <assert.h>
#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli.h"

#define OPTIONS_MAX 48
#define FIRST_LONG_CODE 256
#define HELP_COLUMN 26

struct known_option {
	const struct cli_option *option;
	void *state;
	bool seen;
};

struct parser {
	const struct command *command;
	struct known_option known[OPTIONS_MAX];
	struct option longs[OPTIONS_MAX + 1];
	char letters[2 * OPTIONS_MAX + 3];
	size_t count;
};

static const struct cli_option help_option = { "help", 'h', NULL, "Show this help", .set = NULL };

int set_flag(void *flag, const char *value __attribute__((unused)))
{
	*(bool *)flag = true;
	return STATUS_OK;
}

int set_text(void *text, const char *value)
{
	*(const char **)text = value;
	return STATUS_OK;
}

int add_word(void *state, const char *word)
{
	struct word_list *list = state;
	const char **words = reallocarray(list->words, list->count + 2, sizeof(*words));

	if (!words)
		return fail_with(NULL);
	words[list->count++] = word;
	words[list->count] = NULL;
	list->words = words;
	return STATUS_OK;
}

static void parser_add(struct parser *parser, const struct cli_option *option, void *state)
{
	char *letter = strchr(parser->letters, '\0');
	size_t index = parser->count++;

	assert(index < OPTIONS_MAX);
	parser->known[index] = (struct known_option){ .option = option, .state = state };
	parser->longs[index] = (struct option){
		.name = option->name,
		.has_arg = option->value ? required_argument : no_argument,
		.val = option->letter ? option->letter : FIRST_LONG_CODE + (int)index,
	};
	if (!option->letter)
		return;
	letter[0] = option->letter;
	letter[1] = option->value ? ':' : '\0';
}

static struct known_option *parser_find(struct parser *parser, int code)
{
	for (size_t i = 0; i < parser->count; i++)
		if (parser->longs[i].val == code)
			return &parser->known[i];
	return NULL;
}

static void print_help(const struct parser *parser)
{
	const struct command *command = parser->command;

	printf("Usage: tapline %s %s\n\n%s\n", command->name, command->synopsis, command->summary);
	if (command->description)
		printf("\n%s", command->description);
	puts("\nOptions:");
	for (size_t i = 0; i < parser->count; i++) {
		const struct cli_option *option = parser->known[i].option;
		int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");

		width += printf("--%s %s", option->name, option->value ? option->value : "");
		printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 1, "", option->help);
	}
	printf("\nExamples:\n%s", command->examples);
}

/* getopt_long() has refused something in @word, and left the option that it meant in optopt. */
static int refuse(struct parser *parser, int code, const char *word)
{
	const struct known_option *known = parser_find(parser, optopt);
	const char *name = parser->command->name;

	if (known && code == ':')
		return fail_usage("%s needs a value: %s", word, known->option->value);
	if (known)
		return fail_usage("--%s takes no value", known->option->name);
	return fail_usage("%s has no option \"%s\"; see 'tapline %s --help'", name, word, name);
}

static int apply(struct parser *parser, struct known_option *known)
{
	const struct cli_option *option = known->option;

	if (option == &help_option) {
		print_help(parser);
		exit(fflush(stdout) ? fail("cannot write the help: %m") : STATUS_OK);
	}
	if (known->seen && option->value && !option->repeats) {
		if (option->letter)
			return fail_usage("-%c (--%s) may be given only once", option->letter,
					  option->name);
		return fail_usage("--%s may be given only once", option->name);
	}
	known->seen = true;
	return option->set((char *)known->state + option->offset, optarg);
}

/* "-:EVENT" is the kernel's way to remove an event. */
static bool is_option(const char *word)
{
	return word[0] == '-' && word[1] && word[1] != ':';
}

/* Takes what follows "--". */
static int take_rest(const struct command *command, char **rest, struct arguments *arguments)
{
	if (!command->runs_program) {
		while (*rest)
			arguments->words[arguments->count++] = *rest++;
		return STATUS_OK;
	}
	if (!*rest)
		return fail_usage("a command must follow \"--\"");
	arguments->program = rest;
	return STATUS_OK;
}

int parse_arguments(const struct command *command, const struct option_group *groups, int argc,
		    char **argv, struct arguments *arguments)
{
	struct parser parser = { .command = command, .letters = "+:" };
	int status = STATUS_OK;

	for (; groups->options; groups++)
		for (const struct cli_option *option = groups->options; option->name; option++)
			parser_add(&parser, option, groups->state);
	parser_add(&parser, &help_option, NULL);

	/* The words are gathered at the front of argv, over what has been parsed. */
	*arguments = (struct arguments){ .words = argv };
	while (!status && optind < argc) {
		char *word = argv[optind];
		struct known_option *known;
		int code;

		if (!strcmp(word, "--")) {
			status = take_rest(command, argv + optind + 1, arguments);
			break;
		}
		if (!is_option(word)) {
			arguments->words[arguments->count++] = argv[optind++];
			continue;
		}
		code = getopt_long(argc, argv, parser.letters, parser.longs, NULL);
		known = parser_find(&parser, code);
		status = known ? apply(&parser, known) : refuse(&parser, code, word);
	}
	arguments->words[arguments->count] = NULL;
	return status;
}

int parse_only_options(const struct command *command, const struct option_group *groups, int argc,
		       char **argv)
{
	struct arguments arguments;
	int status = parse_arguments(command, groups, argc, argv, &arguments);

	if (status || !arguments.count)
		return status;
	return fail_usage("%s takes no arguments, but was given \"%s\"", command->name,
			  arguments.words[0]);
}

/* ---- Numbers in options ---- */

#define SECONDS_MAX INT32_MAX

/* Unlike strtoull(), it takes no sign, space or prefix. Returns the rest, or NULL on overflow. */
static const char *take_digits(const char *text, uint64_t *value)
{
	for (*value = 0; isdigit((unsigned char)*text); text++)
		if (__builtin_mul_overflow(*value, 10, value) ||
		    __builtin_add_overflow(*value, *text - '0', value))
			return NULL;
	return text;
}

int parse_count(const char *option, const char *text, uint64_t most, uint64_t *count)
{
	const char *rest = take_digits(text, count);

	if (!rest || *rest || !*count || *count > most)
		return fail_usage("%s needs a whole number from 1 to %" PRIu64 ", not \"%s\"",
				  option, most, text);
	return STATUS_OK;
}

int parse_size(const char *option, const char *text, uint64_t *bytes)
{
	static const char units[] = "KMG";
	const char *rest = take_digits(text, bytes);
	const char *unit = rest && *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;

	if (unit && !__builtin_mul_overflow(*bytes, 1ULL << 10 * (unit - units + 1), bytes))
		rest++;
	if (!rest || *rest || !*bytes)
		return fail_usage("%s needs a size such as 64K or 8M, not \"%s\"", option, text);
	return STATUS_OK;
}

/* In ns. A number with no unit is in seconds. 0 if @name is no unit. */
static uint64_t length_of_unit(const char *name)
{
	static const struct {
		const char *name;
		uint64_t ns;
	} units[] = {
		{ "", NS_PER_SECOND },
		{ "ns", 1 },
		{ "us", 1000 },
		{ "ms", 1000000 },
		{ "s", NS_PER_SECOND },
		{ "m", 60 * NS_PER_SECOND },
		{ "h", 3600 * NS_PER_SECOND },
	};

	for (size_t i = 0; i < ARRAY_SIZE(units); i++)
		if (!strcmp(name, units[i].name))
			return units[i].ns;
	return 0;
}

int parse_seconds(const char *option, const char *text, uint64_t *ns)
{
	uint64_t whole, weight = length_of_unit(text + strspn(text, "0123456789."));
	const char *rest = take_digits(text, &whole);

	if (!rest || __builtin_mul_overflow(whole, weight, ns) || *ns / NS_PER_SECOND > SECONDS_MAX)
		return fail_usage("%s takes at most %d seconds", option, SECONDS_MAX);
	if (*rest == '.')
		for (rest++; isdigit((unsigned char)*rest); rest++) {
			weight /= 10;
			*ns += weight * (*rest - '0');
		}
	if (*rest == '.' || !*ns)
		return fail_usage(
			"%s needs a number of seconds above 0, such as 10 or 0.5, or a time such as 500ms, 2m or 1h, not \"%s\"",
			option, text);
	return STATUS_OK;
}
