/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Every way to refuse a probe. */
#ifndef TAPLINE_LANG_DIAGNOSTIC_H
#define TAPLINE_LANG_DIAGNOSTIC_H

#include <errno.h>

#include "util/error.h"

/* X(NAME, its format). Where the target refuses a name, its own message takes the place of this. */
/* clang-format off */
#define DIAGNOSTICS(X) \
	/* The line */ \
	X(LINE_TOO_LONG, "the probe is longer than %d bytes") \
	X(LOOKALIKE, "this is %s; %s") \
	X(BAD_CHARACTER, "a probe cannot hold this character (byte 0x%02x) outside quotes") \
	X(NUL_BYTE, "there is a NUL byte here; a probe file is plain text") \
	X(EMPTY_PROBE, "the probe is empty; one looks like 'f vfs_read count'") \
	X(TOO_DEEP, "this is nested more than %d deep") \
	X(TOO_MANY_PROBES, "there are more than %d probes") \
	/* The kind, the name and the target */ \
	X(UNKNOWN_KIND, "\"%.*s\" is no kind of probe; start with f, t, p, r, e, syscall, usdt, profile or SYSTEM:EVENT, and quote the whole probe") \
	X(OTHER_EVENT_KIND, "this is %s; tapline takes only the kernel's f, t, p, r and e probes") \
	X(FOREIGN_SPELLING, "this is another tracer's spelling; write '%s%.*s%s'") \
	X(BAD_MAX_ACTIVE, "only a number, MAXACTIVE, can come between the kind and the colon") \
	X(MAX_ACTIVE_TOO_BIG, "MAXACTIVE is at most %d") \
	X(MAX_ACTIVE_NOT_AT_EXIT, "MAXACTIVE is only for a function's exit") \
	X(EXPECTED_GROUP_NAME, "a group name must come before the separator") \
	X(GROUP_NAME_TOO_LONG, "a group name has at most %d characters") \
	X(BAD_GROUP_NAME, "a group name is made of letters, digits, _ and -, and starts with no digit") \
	X(EXPECTED_EVENT_NAME, "an event name must follow the colon") \
	X(EVENT_NAME_TOO_LONG, "an event name has at most %d characters") \
	X(BAD_EVENT_NAME, "an event name is made of letters, digits and _, and starts with no digit") \
	X(EXPECTED_TARGET, "the name of what to probe is missing; quote the whole probe, as in 'f vfs_read count'") \
	X(SYMBOL_TOO_LONG, "no name in the kernel has more than %d characters") \
	X(BAD_TARGET, "the name of what to probe cannot hold \"%c\"") \
	X(EXPECTED_SYSTEM, "e takes SYSTEM.EVENT, such as sched.sched_switch") \
	X(EXPECTED_SYSTEM_CALL, "the system call's name is missing; quote the whole probe, as in 'syscall openat'") \
	X(EXPECTED_PATH, "this takes %s, with a / in PATH") \
	X(PATH_NEEDS_UPROBE, "for a function of a program, write p PATH:SYMBOL, or r for its return") \
	X(LINE_OF_PROGRAM, "only the kernel and its modules can be probed by line; in a program, write PATH:SYMBOL+OFFSET") \
	X(BAD_SEMAPHORE, "a semaphore is its offset in the file, in parentheses at the end") \
	X(BAD_HZ, "profile takes the samples per second, from 1 to %d, as in 'profile 99'") \
	X(MAX_ACTIVE_IN_PROGRAM, "MAXACTIVE is only for the kernel's functions") \
	X(STACK_ARGUMENT_AT_RETURN, "at a program's return, only the arguments in the %u registers are known; read the others with p, and --until") \
	X(BAD_SUFFIX, "the only suffix is %%return") \
	X(TRACEPOINT_RETURN, "a tracepoint does not return; %%return is for f and p") \
	X(OFFSET_NEEDS_KPROBE, "f hooks a function's entry or exit; for an offset, use p") \
	X(ADDRESS_NEEDS_KPROBE, "f takes a function's name; for an address, use p") \
	X(BAD_OFFSET, "an offset is a number of bytes past the symbol, such as +0x10") \
	X(LINE_NEEDS_KPROBE, "only p can hook a line of source") \
	X(BAD_LINE_NUMBER, "no file has such a line; they count from 1") \
	X(BAD_LINE_SUFFIX, "only @all can follow a line's number") \
	X(RETURN_AT_OFFSET, "a return probe must be at the start of a function") \
	X(LAST_FUNCTION, "%s ends the code of module %s, and the kernel can crash as it puts a kprobe there; %s") \
	X(FIELDS_ON_WHOLE_EVENT, "SYSTEM:EVENT records every field; to choose some, write 'e %.*s.%.*s $FIELD...'") \
	X(NO_SUCH_TARGET, "there is nothing of that name to probe") \
	X(WAIT_FOR_EVENT, "%s.%s is in module %s, which this probe would pin, so --wait cannot follow it; use 't %s'") \
	/* The syntax of fetches */ \
	X(TOO_MANY_FIELDS, "a probe has at most %d fields") \
	X(EXPECTED_FIELD_NAME, "a name must come before \"=\"; to compare, write \"if\" and \"==\"") \
	X(FIELD_NAME_TOO_LONG, "a field name has at most %d characters") \
	X(BAD_FIELD_NAME, "a field name is made of letters, digits and _, and starts with no digit") \
	X(ALL_ARGUMENTS_NOT_ALONE, "$arg* stands alone among the fields, with no name or type") \
	X(EXPECTED_VALUE, "a value is missing here; if the shell ate a $NAME, put the probe in single quotes") \
	X(EXPECTED_OPERAND, "a value must follow \"%s\"; in a field, blanks need parentheses, as in (a + b)") \
	X(BLANKS_IN_FIELD, "a blank ends a field; write a+b, or put it in parentheses, as in (a + b)") \
	X(EXPECTED_NAME, "a name must follow \"%c\"") \
	X(EXPECTED_MEMBER, "a member's name is missing here") \
	X(EXPECTED_NUMBER, "a number is missing here") \
	X(EXPECTED_OPEN, "an offset needs an address in parentheses, as in +8($arg1)") \
	X(EXPECTED_CLOSE, "\"%c\" is missing here") \
	X(BAD_NUMBER, "\"%.*s\" is not a number") \
	X(NUMBER_TOO_BIG, "this number does not fit in 64 bits") \
	X(BARE_NUMBER, "a constant among the fields takes a backslash, as in \\42") \
	X(UNCLOSED_STRING, "this string has no closing %c") \
	X(FILE_OFFSET, "@+OFFSET is only for uprobes") \
	X(EXPECTED_LENGTH, "a comma and a length are missing here, as in %.*s(buf,count)") \
	X(BAD_CAST, "a cast is written (NAME)VALUE->MEMBER, with no \"struct\" and no \"*\"") \
	X(ARROW_IN_CAST, "the member in a cast must lie within the struct, so only \".\" can lead to it") \
	X(CAST_NEEDS_MEMBER, "a cast must be followed by ->MEMBER; to convert a number, write VALUE:TYPE") \
	X(BAD_HYPHEN, "a hyphen here must start \"->\" or have a value right after it; if the shell ate the \">\", quote the probe") \
	X(COMMA_BETWEEN_FIELDS, "fields are separated by spaces, not commas") \
	X(FORGOTTEN_IF, "this looks like a filter, which must follow the word \"if\"") \
	X(TRAILING_TEXT, "\"%.*s\" cannot follow this value") \
	X(UNKNOWN_TYPE, "there is no type \"%.*s\"") \
	X(BAD_BITFIELD, "a bitfield is bWIDTH@OFFSET/SIZE in bits, and lies within a SIZE of 8, 16, 32 or 64") \
	X(BAD_ARRAY_LENGTH, "an array's length is a number from 1 up") \
	X(ARRAY_TOO_LONG, "such an array has at most %d elements") \
	X(BAD_ARRAY_TYPE, "there are no arrays of %.*s") \
	X(EMPTY_TERM, "--%s \"%s\" lacks an expression") \
	X(BAD_MATCH, "--match takes EXPRESSION or START=END, not \"%.*s\"") \
	/* The syntax of filters */ \
	X(EXPECTED_FILTER, "a filter must follow \"if\"") \
	X(EXPECTED_OPERATOR, "\"%.*s\" cannot come here; the operators are == != < <= > >= & ~ && ||") \
	X(SINGLE_EQUALS, "to compare, write \"==\"") \
	X(UNOPENED_PARENTHESIS, "this parenthesis closes nothing") \
	X(LOOSE_OPERATOR, "in C, \"%c\" binds less tightly than a comparison; put it in parentheses with its operands") \
	X(CONDITION_AS_VALUE, "this is a condition, not a value; only && and || can follow it") \
	X(BAD_CPU_LIST, "a list of CPUs looks like 0,2-5, and ends by %d") \
	X(TOO_BIG_TO_SWAP, "this takes a number from 0 that fits in %d bits") \
	X(TOO_MANY_TESTS, "a filter has at most %d comparisons") \
	/* Names */ \
	X(NO_SUCH_ARGUMENT, "%s has no argument \"%s\"") \
	X(NO_SUCH_LOCAL, "%s has no variable \"%s\"") \
	X(FIELD_OF_EVENT, "\"%s\" is not an argument of the tracepoint but a field of its event; use 'e %s.%s $%s'") \
	X(NO_SUCH_EVENT_FIELD, "%s.%s has no field \"%s\"") \
	X(NO_SUCH_VARIABLE, "there is no variable \"%s\"") \
	X(FOREIGN_VARIABLE, "tapline has no variable \"%.*s\"; use %s") \
	X(NO_SUCH_CONSTANT, "\"%s\" is no argument, field or constant") \
	X(AMBIGUOUS_CONSTANT, "enums disagree about the value of %s; write the number") \
	X(NO_SUCH_REGISTER, "%s has no register \"%s\"") \
	X(NO_SUCH_SYMBOL, "there is no such symbol") \
	X(UNTYPED_VARIABLE, "%.*s is there, but its type is not known, so neither are its members") \
	X(NO_SUCH_STRUCT, "there is no such struct") \
	X(NO_SUCH_MEMBER, "%s has no member \"%s\"") \
	X(NO_PROTOTYPE, "the arguments of %s have no names or types: %s") \
	X(BAD_ARGUMENT_NUMBER, "arguments count from $arg1 to $arg%d") \
	X(TOO_FEW_ARGUMENTS, "%s has %zu argument%s") \
	X(BAD_STACK_NUMBER, "the stack's words count from $stack0 to $stack%d") \
	X(UNREADABLE, "cannot read %.*s: %s") \
	X(NOT_AT_ENTRY, "%.*s is only known at the start of a function, not %llu bytes into it; use a %%REGISTER") \
	X(NOT_AT_LINE, "%.*s is only known at the start of a function; for a line, use --stack") \
	X(NOT_AT_EXIT, "%.*s is only known at a function's exit; use f FUNCTION%%return, syscall NAME%%return, or r") \
	X(NOT_IN_EVENT, "%.*s is not known in an event, which has only its fields; use t for the tracepoint") \
	X(NOT_IN_SYSTEM_CALL, "%.*s is not known in a system call; use f for a function that serves it") \
	X(NOT_IN_WAIT, "%.*s is not known in %s, which has %s, and the task's own values such as $current") \
	X(REGISTER_NEEDS_KPROBE, "only p and r can read registers; use an argument's name or $argN") \
	X(NO_RETURN_VALUE, "%s returns nothing") \
	X(DUPLICATE_FIELD, "there is already a field called \"%s\"; give this one another, as in NAME=VALUE") \
	/* Types */ \
	X(NOT_A_POINTER, "\"%.*s\" is %s, not a pointer to a struct") \
	X(UNTYPED_POINTER, "what \"%.*s\" points to is not known; say so with a cast, as in (STRUCT)VALUE->MEMBER") \
	X(NEEDS_ARROW, "\"%.*s\" is a pointer; use \"->\"") \
	X(NEEDS_DOT, "\"%.*s\" is a struct, not a pointer; use \".\"") \
	X(NOT_A_STRUCT, "\"%.*s\" is %s, which has no members") \
	X(NOT_AN_ARRAY, "\"%.*s\" is %s, not an array") \
	X(INDEX_OUT_OF_RANGE, "\"%.*s\" has %u elements, from 0") \
	X(NOT_AN_ADDRESS, "\"%.*s\" is %s, which cannot serve as an address") \
	X(CAST_TO_BITFIELD, "a bitfield has no address to cast from") \
	X(NOT_TEXT, "\"%.*s\" is %s, not text; to read text there anyway, write +0(%.*s):string") \
	X(WRONG_POINTER, "\"%.*s\" is %s, not a pointer to a struct %s") \
	X(ONLY_TEXT, "\"%.*s\" is text, so its type can only be string") \
	X(ARRAY_NOT_IN_MEMORY, "an array must be in memory; for one at this address, write +0(%.*s):TYPE[%u]") \
	X(NOT_ONE_VALUE, "\"%.*s\" is %s, not a single value; pick a part of it, or give it a :TYPE") \
	X(NOT_A_NET_ADDRESS, "\"%.*s\" is %s, which neither holds nor points to a value of type :%s") \
	X(HAS_NO_PATH, "\"%.*s\" is %s; :path takes a struct file, path or dentry, or a cast to one, as in *(file)VALUE:path") \
	X(NOT_A_LIST, "\"%.*s\" is %s, not a pointer to pointers to text; for an array of N of them, use :string[N]") \
	X(NEGATIVE_LENGTH, "a length is a number from 0 up") \
	X(NOTHING_POINTED_TO, "\"%.*s\" is %s, so \"*\" has nothing to read; for a struct there, write *(STRUCT)(VALUE)") \
	X(STRUCT_TOO_BIG, "\"%.*s\" is %s, whose %llu bytes do not fit in a record of %d; name its members") \
	X(STRUCT_TOO_COMPLEX, "\"%.*s\" is %s, which has over %d members or nests over %d deep; name its members") \
	X(STRUCT_IN_EVENT, "a field of an event cannot be a struct; name its members") \
	X(RECORD_TOO_BIG, "the fields take more than the %d bytes of a record") \
	X(PLAN_TOO_BIG, "the probe needs more than %d %s; split it in two") \
	/* Arithmetic */ \
	X(NOT_AN_OPERAND, "\"%.*s\" is %s, not a number or a pointer") \
	X(NO_ADDRESS, "\"%.*s\" %s, so it has no address") \
	X(UNKNOWN_STRIDE, "\"%.*s\" is %s, and the size of what it points to is not known; to count in bytes, write (VALUE:u64)") \
	X(UNLIKE_POINTERS, "these point to things of %llu and %llu bytes; for the bytes between them, write A:u64-B:u64") \
	X(POINTER_NOT_A_COUNT, "\"%.*s\" is a pointer, which cannot be %s; for its address as a number, write (VALUE:u64)") \
	X(TOO_MANY_STEPS, "this value takes more than %d steps to compute; record its parts as fields of their own") \
	X(TOO_MANY_OPERANDS, "this value keeps more than %d operands waiting at once; move its deepest parentheses to the left") \
	/* Comparisons */ \
	X(TWO_CONSTANTS, "this compares nothing that the probe can read") \
	X(CONSTANT_OUT_OF_RANGE, "\"%.*s\" is %s %u-bit value, which cannot hold %.*s; a :TYPE such as :%s changes that") \
	X(TEXT_AGAINST_NUMBER, "\"%.*s\" is text, which can only be compared with text in quotes") \
	X(NUMBER_AGAINST_TEXT, "\"%.*s\" is %s, not text") \
	X(BAD_OPERATOR, "%s can only be compared with %s") \
	X(PATTERN_TOO_LONG, "text in a filter has at most %d bytes") \
	X(MASK_NOT_CONSTANT, "in (VALUE & MASK) == BITS, MASK and BITS must be numbers") \
	X(BITS_OUTSIDE_MASK, "these bits are not all in the mask, so they can never match") \
	X(NEVER_AN_ERROR, "\"%.*s\" is %s, which cannot hold a negative error number") \
	X(SWAPPED_OTHER_SIZE, "\"%.*s\" has %u bits, but %.*s swaps %u") \
	X(BAD_NET_ADDRESS, "\"%.*s\" is not an address such as 192.0.2.7, 192.0.2.0/24, 2001:db8::1, [::1]:80 or 02:00:5e:00:53:01") \
	X(NEEDS_ADDRESS_TYPE, "\"%.*s\" is %s; to compare it with this address, give it a type such as :%s") \
	X(OTHER_ADDRESS_TYPE, "%.*s can be compared with a value of type :%s, and \"%.*s\" has another") \
	X(NEEDS_ADDRESS_LITERAL, "\"%.*s\" is an address; compare it with one that is written out, such as 192.0.2.7 or ::1") \
	X(NO_SUCH_CPU, "the CPUs of this machine count from 0 to %u") \
	X(NOT_A_FUNCTION, "\"%.*s\" is not a function whose extent is known")
/* clang-format on */

enum diagnostic {
	DIAG_NONE,
#define DIAGNOSTIC_CODE(name, text) DIAG_##name,
	DIAGNOSTICS(DIAGNOSTIC_CODE)
#undef DIAGNOSTIC_CODE
};

/* Arrays, so that the compiler checks each format against its arguments. */
#define DIAGNOSTIC_FORMAT(name, text) static const char diagnostic_format_##name[] = text;
DIAGNOSTICS(DIAGNOSTIC_FORMAT)
#undef DIAGNOSTIC_FORMAT

/* The text being read and where its errors go; after a refusal, also what was refused. */
struct report {
	const struct origin *origin;
	struct tapline_error **error;
	enum diagnostic diagnostic;
	struct text_span span;
};

/* Both give -EINVAL. @suggestion is a name or NULL. */
#define REFUSE(report, name, span, ...) REFUSE_NEAR(report, name, span, NULL, ##__VA_ARGS__)
#define REFUSE_NEAR(report, name, span, suggestion, ...)                                        \
	({                                                                                      \
		report_refusal(report, DIAG_##name, span, suggestion, diagnostic_format_##name, \
			       ##__VA_ARGS__);                                                  \
		-EINVAL;                                                                        \
	})

PRINTF_LIKE(5)
void report_refusal(struct report *report, enum diagnostic diagnostic, struct text_span span,
		    const char *suggestion, const char *format, ...);
/* Gives a caret and a code to an error that someone else has just made. */
void report_blame(struct report *report, enum diagnostic diagnostic, struct text_span span);

const char *diagnostic_name(enum diagnostic diagnostic);

#endif
