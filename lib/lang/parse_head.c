// SPDX-License-Identifier: LGPL-2.1-or-later
/* The first two words of a probe: its kind, its name and its target. */
#include "abi/plan.h"
#include "lang/parser.h"
#include "util/cleanup.h"

#define GLOB_CHARACTERS "*?[]!^"

/* The first character of @span that is neither part of a name nor in @also; empty if none is. */
static struct text_span find_bad_character(const struct parser *parser, struct text_span span,
					   const char *also)
{
	struct scanner in = { .text = parser->in.text, .at = span.start, .end = span_end(span) };

	scan_name(&in, also);
	return (struct text_span){ in.at, in.at < in.end };
}

static bool is_good_name(const struct parser *parser, struct text_span span, const char *also)
{
	return !is_digit(parser->in.text[span.start]) &&
	       !find_bad_character(parser, span, also).length;
}

/* Splits @word at the first @separator, if it has one; otherwise all of it is @after. */
static bool split(const char *text, struct text_span word, const char *separator,
		  struct text_span *before, struct text_span *after)
{
	uint32_t at = span_find(text, word, separator);
	bool found = at < span_end(word);

	*before = span_between(word.start, found ? at : word.start);
	*after = found ? span_between(at + 1, span_end(word)) : word;
	return found;
}

static bool split_group(const char *text, struct text_span word, struct text_span *group,
			struct text_span *event)
{
	return split(text, word, "/", group, event) || split(text, word, ".", group, event);
}

static int parse_event_name(struct parser *parser, struct text_span word)
{
	struct syntax *syntax = parser->syntax;
	struct report *report = parser->report;

	if (split_group(parser->in.text, word, &syntax->group, &syntax->event)) {
		if (!syntax->group.length)
			return REFUSE(report, EXPECTED_GROUP_NAME, syntax->group);
		if (syntax->group.length > LIMIT_NAME)
			return REFUSE(report, GROUP_NAME_TOO_LONG, syntax->group, LIMIT_NAME);
		if (!is_good_name(parser, syntax->group, "-"))
			return REFUSE(report, BAD_GROUP_NAME, syntax->group);
	} else if (!word.length) {
		return REFUSE(report, EXPECTED_EVENT_NAME, word);
	}
	if (syntax->event.length > LIMIT_NAME)
		return REFUSE(report, EVENT_NAME_TOO_LONG, syntax->event, LIMIT_NAME);
	if (syntax->event.length && !is_good_name(parser, syntax->event, ""))
		return REFUSE(report, BAD_EVENT_NAME, syntax->event);
	return 0;
}

static int parse_max_active(struct parser *parser, struct text_span span)
{
	wide_int number;
	int err = number_read(parser->in.text, span, &number);

	if (err == -EINVAL)
		return REFUSE(parser->report, BAD_MAX_ACTIVE, span);
	if (err || number > TAPLINE_MAX_ACTIVE)
		return REFUSE(parser->report, MAX_ACTIVE_TOO_BIG, span, TAPLINE_MAX_ACTIVE);
	parser->syntax->max_active = number;
	parser->syntax->max_active_span = span;
	return 0;
}

static int check_target_part(struct parser *parser, struct text_span part, const char *also)
{
	struct text_span bad_character = find_bad_character(parser, part, also);

	if (!part.length)
		return REFUSE(parser->report, EXPECTED_TARGET, part);
	if (part.length > LIMIT_SYMBOL)
		return REFUSE(parser->report, SYMBOL_TOO_LONG, part, LIMIT_SYMBOL);
	if (bad_character.length)
		return REFUSE(parser->report, BAD_TARGET, bad_character,
			      parser->in.text[bad_character.start]);
	parser->syntax->is_glob |= span_has(parser->in.text, part, "*?[");
	return 0;
}

static int check_event_target(struct parser *parser)
{
	return check_target_part(parser, parser->syntax->scope, "-" GLOB_CHARACTERS) ?:
		       check_target_part(parser, parser->syntax->symbol, "-" GLOB_CHARACTERS);
}

static int parse_event_target(struct parser *parser, struct text_span word)
{
	struct syntax *syntax = parser->syntax;

	if (!split_group(parser->in.text, word, &syntax->scope, &syntax->symbol) &&
	    !split(parser->in.text, word, ":", &syntax->scope, &syntax->symbol))
		return REFUSE(parser->report, EXPECTED_SYSTEM, word);
	return check_event_target(parser);
}

static int take_return_suffix(struct parser *parser, struct text_span *word)
{
	struct syntax *syntax = parser->syntax;
	struct text_span suffix = span_between(span_find(parser->in.text, *word, "%"),
					       span_end(*word));

	if (!suffix.length)
		return 0;
	if (!span_is(parser->in.text, suffix, "%return"))
		return REFUSE(parser->report, BAD_SUFFIX, suffix);
	if (syntax->kind == PROBE_TRACEPOINT)
		return REFUSE(parser->report, TRACEPOINT_RETURN, suffix);
	syntax->is_return = true;
	syntax->return_span = suffix;
	word->length -= suffix.length;
	return 0;
}

static int take_offset(struct parser *parser, struct text_span *symbol)
{
	struct syntax *syntax = parser->syntax;
	const char *signs = span_has(parser->in.text, *symbol, "[") ? "+" : "+-";
	struct text_span span = span_between(span_find(parser->in.text, *symbol, signs),
					     span_end(*symbol));
	wide_int offset;

	if (!span.length)
		return 0;
	if (syntax->kind != PROBE_KPROBE && syntax->kind != PROBE_UPROBE)
		return REFUSE(parser->report, OFFSET_NEEDS_KPROBE, span);
	if (number_read(parser->in.text, span, &offset) || offset < 0 || offset > UINT32_MAX)
		return REFUSE(parser->report, BAD_OFFSET, span);
	symbol->length -= span.length;
	/* perf writes a function as an offset from one of these, and only a lookup can tell which. */
	if (offset && syntax->is_return && !span_is(parser->in.text, *symbol, "_text") &&
	    !span_is(parser->in.text, *symbol, "_stext"))
		return REFUSE(parser->report, RETURN_AT_OFFSET, span);
	syntax->offset = offset;
	return 0;
}

/* Takes "PATH:" off @word. A path may have colons of its own, but what follows it has no slash. */
static int take_path(struct parser *parser, struct text_span *word, const char *form)
{
	const char *start = parser->in.text + word->start;
	const char *slash = memrchr(start, '/', word->length);
	struct text_span name = span_between(slash ? slash - parser->in.text : span_end(*word),
					     span_end(*word));
	uint32_t colon = span_find(parser->in.text, name, ":");

	if (colon == span_end(*word))
		return REFUSE(parser->report, EXPECTED_PATH, *word, form);
	parser->syntax->path = span_between(word->start, colon);
	*word = span_between(colon + 1, span_end(*word));
	return 0;
}

static int take_semaphore(struct parser *parser, struct text_span *word)
{
	const char *text = parser->in.text;
	struct text_span span = span_between(span_find(text, *word, "("), span_end(*word));
	wide_int offset;

	if (!span.length)
		return 0;
	if (span.length < strlen("(0)") || text[span_end(span) - 1] != ')' ||
	    number_read(text, span_between(span.start + 1, span_end(span) - 1), &offset) ||
	    offset < 0)
		return REFUSE(parser->report, BAD_SEMAPHORE, span);
	parser->syntax->semaphore = offset;
	word->length -= span.length;
	return 0;
}

static bool names_a_line(const char *text, struct text_span word)
{
	size_t colon = span_find(text, word, ":");

	return colon + 1 < span_end(word) && is_digit(text[colon + 1]);
}

/* PATH:SYMBOL[+OFFSET] or PATH:OFFSET, and then [%return][(SEMAPHORE)] */
static int parse_program_target(struct parser *parser, struct text_span word)
{
	struct syntax *syntax = parser->syntax;
	wide_int offset;
	int err;

	if (syntax->kind != PROBE_KPROBE)
		return REFUSE(parser->report, PATH_NEEDS_UPROBE, word);
	syntax->kind = PROBE_UPROBE;
	err = take_path(parser, &word, "PATH:SYMBOL or PATH:OFFSET") ?:
		      take_semaphore(parser, &word)		     ?:
		      take_return_suffix(parser, &word);
	if (err)
		return err;
	if (word.length && is_digit(parser->in.text[word.start])) {
		if (number_read(parser->in.text, word, &offset))
			return REFUSE(parser->report, BAD_NUMBER, word,
				      SPAN_TEXT(parser->in.text, word));
		syntax->offset = offset;
		return 0;
	}
	if (names_a_line(parser->in.text, word))
		return REFUSE(parser->report, LINE_OF_PROGRAM, word);
	syntax->symbol = word;
	return take_offset(parser, &syntax->symbol) ?:
		       check_target_part(parser, syntax->symbol, ".$-" GLOB_CHARACTERS);
}

static int parse_code_target(struct parser *parser, struct text_span word)
{
	struct syntax *syntax = parser->syntax;
	bool is_tracepoint = syntax->kind == PROBE_TRACEPOINT;
	wide_int address;
	int err;

	if (!is_tracepoint && span_has(parser->in.text, word, "/"))
		return parse_program_target(parser, word);
	err = take_return_suffix(parser, &word);
	if (err)
		return err;
	if (!is_tracepoint && is_digit(parser->in.text[word.start]) &&
	    !number_read(parser->in.text, word, &address)) {
		if (syntax->kind != PROBE_KPROBE)
			return REFUSE(parser->report, ADDRESS_NEEDS_KPROBE, word);
		syntax->offset = address;
		return 0;
	}
	if (split(parser->in.text, word, ":", &syntax->scope, &syntax->symbol))
		err = check_target_part(parser, syntax->scope, "-");
	if (!err && !is_tracepoint)
		err = take_offset(parser, &syntax->symbol);
	if (err)
		return err;
	if (is_tracepoint && !span_has(parser->in.text, syntax->symbol, "["))
		return check_target_part(parser, syntax->symbol, "@" GLOB_CHARACTERS);
	return check_target_part(parser, syntax->symbol, ".$@-" GLOB_CHARACTERS);
}

bool syntax_kind_of_letter(char letter, enum probe_kind *kind)
{
	static const char letters[] = "ftpre";
	static const enum probe_kind kinds[] = { PROBE_FUNCTION, PROBE_TRACEPOINT, PROBE_KPROBE,
						 PROBE_KPROBE, PROBE_EVENT };
	const char *found = letter ? strchr(letters, letter) : NULL;

	if (found)
		*kind = kinds[found - letters];
	return found;
}

/* What else dynamic_events can hold, or NULL. */
static const char *other_event_kind(char letter)
{
	switch (letter) {
	case 's':
		return "a synthetic event";
	case 'u':
		return "a user event";
	case 'w':
		return "a watchpoint";
	case '-':
	case '!':
		return "a command to remove an event";
	default:
		return NULL;
	}
}

static bool is_target(const char *text, struct text_span word)
{
	return word.length && !span_is(text, word, "if") &&
	       strncmp(text + word.start, "if(", 3) != 0;
}

/* Systems such as f2fs and r8169 look like a kind with MAXACTIVE, but no target follows them. */
static bool is_kind(const char *text, struct text_span prefix, struct text_span next)
{
	if (prefix.length == 1)
		return true;
	return prefix.length && is_digit(text[prefix.start + 1]) && is_target(text, next);
}

static int parse_whole_event(struct parser *parser, struct text_span word)
{
	struct syntax *syntax = parser->syntax;

	if (!split(parser->in.text, word, ":", &syntax->scope, &syntax->symbol))
		return REFUSE(parser->report, UNKNOWN_KIND, word, SPAN_TEXT(parser->in.text, word));
	syntax->kind = PROBE_WHOLE_EVENT;
	syntax->target = word;
	return check_event_target(parser);
}

/* "syscall[:[GROUP/]EVENT] NAME[%return]", where @name is what follows the word. */
static int parse_system_call(struct parser *parser, struct text_span name, struct text_span target)
{
	struct syntax *syntax = parser->syntax;
	int err = 0;

	syntax->kind = PROBE_SYSTEM_CALL;
	if (!is_target(parser->in.text, target))
		return REFUSE(parser->report, EXPECTED_SYSTEM_CALL, target);
	if (name.length)
		err = parse_event_name(parser, span_between(name.start + 1, span_end(name)));
	parser->in.at = span_end(target);
	syntax->target = syntax->symbol = target;
	if (!err)
		err = take_return_suffix(parser, &syntax->symbol);
	return err ?: check_target_part(parser, syntax->symbol, "-" GLOB_CHARACTERS);
}

/* "usdt[:[GROUP/]EVENT] PATH:[PROVIDER:]NAME", where @name is what follows the word. */
static int parse_usdt(struct parser *parser, struct text_span name, struct text_span target)
{
	struct syntax *syntax = parser->syntax;
	int err = 0;

	syntax->kind = PROBE_USDT;
	syntax->target = target;
	parser->in.at = span_end(target);
	if (name.length)
		err = parse_event_name(parser, span_between(name.start + 1, span_end(name)));
	err = err ?: take_path(parser, &target, "PATH:NAME or PATH:PROVIDER:NAME");
	if (!err && split(parser->in.text, target, ":", &syntax->scope, &syntax->symbol))
		err = check_target_part(parser, syntax->scope, ".-" GLOB_CHARACTERS);
	return err ?: check_target_part(parser, syntax->symbol, ".-" GLOB_CHARACTERS);
}

static int parse_profile(struct parser *parser, struct text_span rate)
{
	wide_int hz;

	if (!rate.length || number_read(parser->in.text, rate, &hz) || hz < 1 ||
	    hz > TAPLINE_MAX_HZ)
		return REFUSE(parser->report, BAD_HZ, rate, TAPLINE_MAX_HZ);
	parser->syntax->kind = PROBE_PROFILE;
	parser->syntax->target = rate;
	parser->syntax->offset = hz;
	parser->in.at = span_end(rate);
	return 0;
}

/* The word is all of its head. With a colon, it would be some system's event. */
static bool parse_lone_word(struct parser *parser, struct text_span word)
{
	if (span_is(parser->in.text, word, "wakeup"))
		parser->syntax->kind = PROBE_WAKEUP;
	else if (span_is(parser->in.text, word, "offcpu"))
		parser->syntax->kind = PROBE_OFF_CPU;
	else if (span_is(parser->in.text, word, "marker"))
		parser->syntax->kind = PROBE_MARKER;
	else
		return false;
	parser->syntax->target = parser->syntax->symbol = word;
	parser->in.at = span_end(word);
	return true;
}

int parse_head(struct parser *parser)
{
	struct syntax *syntax = parser->syntax;
	struct scanner *in = &parser->in;
	struct text_span word = scan_peek_word(in), next;
	struct text_span prefix = span_between(word.start, span_find(in->text, word, ":"));
	char letter = scan_peek(in, 0);
	int err = 0;

	if (!word.length)
		return REFUSE(parser->report, EMPTY_PROBE, word);
	if (parse_lone_word(parser, word))
		return 0;
	in->at = span_end(word);
	scan_blanks(in);
	next = scan_peek_word(in);
	if (other_event_kind(letter) &&
	    (letter == '!' || (prefix.length == 1 && prefix.length < word.length)))
		return REFUSE(parser->report, OTHER_EVENT_KIND, word, other_event_kind(letter));
	if (span_is(in->text, prefix, SYSTEM_CALL_WORD) &&
	    (prefix.length == word.length || is_target(in->text, next)))
		return parse_system_call(parser, span_between(span_end(prefix), span_end(word)),
					 next);
	if (span_is(in->text, prefix, USDT_WORD) &&
	    (prefix.length == word.length || span_has(in->text, next, "/")))
		return parse_usdt(parser, span_between(span_end(prefix), span_end(word)), next);
	if (span_is(in->text, word, "profile"))
		return parse_profile(parser, next);
	if (!is_kind(in->text, prefix, next) || !syntax_kind_of_letter(letter, &syntax->kind))
		return parse_whole_event(parser, word);

	syntax->is_return = letter == 'r';
	if (prefix.length > 1)
		err = parse_max_active(parser, span_between(prefix.start + 1, span_end(prefix)));
	if (err)
		return err;
	if (!next.length)
		return REFUSE(parser->report, EXPECTED_TARGET, next);
	if (prefix.length < word.length)
		err = parse_event_name(parser, span_between(span_end(prefix) + 1, span_end(word)));
	if (err)
		return err;

	in->at = span_end(next);
	syntax->target = next;
	if (parser_at_line(parser, next))
		return parse_line_target(parser, next);
	if (syntax->kind == PROBE_EVENT)
		return parse_event_target(parser, next);
	return parse_code_target(parser, next);
}

/* ---- Probes that are written TYPE:TARGET, as for bpftrace and perf ---- */

static const struct foreign_type {
	const char *names; /* each with a colon after it, and a space before */
	const char *before;
	const char *after;
} foreign_types[] = {
	{ " kprobe: k: probe: fentry: kfunc: f:", "f ", "" },
	{ " kretprobe: kr: fexit: kretfunc: fr:", "f ", "%return" },
	{ " rawtracepoint: rt:", "t ", "" },
	{ " tracepoint: t:", "", "" },
	{ " uprobe:", "p ", "" },
	{ " uretprobe: ur:", "r ", "" },
	{ " usdt:", "usdt ", "" },
	{ " profile:", "profile ", "" },
};

static const struct foreign_type *find_foreign_type(const char *text, struct text_span name)
{
	char key[32];

	if (snprintf(key, sizeof(key), " %.*s:", SPAN_TEXT(text, name)) >= (int)sizeof(key))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(foreign_types); i++)
		if (strstr(foreign_types[i].names, key))
			return &foreign_types[i];
	return NULL;
}

bool syntax_refuse_foreign(struct report *report)
{
	const char *text = report->origin->text;
	struct scanner in = { .text = text, .end = strnlen(text, LIMIT_LINE) };
	const struct foreign_type *type;
	struct text_span word, name, target;
	bool has_offset;

	scan_blanks(&in);
	word = scan_peek_word(&in);
	name = scan_name(&in, "");
	type = scan_literal(&in, ":") ? find_foreign_type(text, name) : NULL;
	if (span_is(text, name, "profile") && !scan_literal(&in, "hz:"))
		return false;
	target = scan_name(&in, name.length > 1 ? ":.*?+-/" : ":.*?+-");
	if (!type || !target.length || !scan_at_break(&in))
		return false;
	/* f:NAME and t:NAME are the kernel's way to name a probe, whose target comes next. */
	if (name.length == 1 && text[name.start] != 'k' &&
	    (!span_has(text, target, ":") || report->diagnostic == DIAG_NO_SUCH_TARGET))
		return false;
	has_offset = span_has(text, target, "+");
	if (report->error)
		tapline_error_destroy(TAKE(*report->error));
	REFUSE(report, FOREIGN_SPELLING, word,
	       has_offset				    ? "p " :
	       *type->before || span_has(text, target, ":") ? type->before :
							      "t ",
	       SPAN_TEXT(text, target), type->after);
	return true;
}
