// SPDX-License-Identifier: LGPL-2.1-or-later
#include "user/usdt.h"

#include <ctype.h>

#include "util/cleanup.h"
#include "util/units.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3
#define OPERAND_MAX 600
#define REGISTER_NAME_MAX 8

/* Moves past a string and its NUL. NULL if it has none. */
static const char *take_string(const char **at, const char *end)
{
	const char *start = *at, *nul = memchr(start, '\0', end - start);

	*at = nul ? nul + 1 : end;
	return nul ? start : NULL;
}

static bool read_note(const struct user_file *file, const char *at, const char *end,
		      struct usdt_note *note)
{
	struct {
		uint64_t address, base, semaphore;
	} head;
	uint64_t shift;

	if ((size_t)(end - at) < sizeof(head))
		return false;
	memcpy(&head, at, sizeof(head));
	at += sizeof(head);
	/* prelink moves the sections, and leaves the notes as they were. */
	shift = file->usdt_base && head.base ? file->usdt_base - head.base : 0;
	note->address = head.address + shift;
	note->semaphore = head.semaphore ? head.semaphore + shift : 0;
	note->provider = take_string(&at, end);
	note->name = take_string(&at, end);
	note->arguments = take_string(&at, end);
	return note->arguments && note->name[0];
}

bool usdt_next_note(const struct user_file *file, size_t *at, struct usdt_note *note)
{
	const char *notes = file->usdt_notes.data;
	Elf64_Nhdr header;

	while (*at + sizeof(header) <= file->usdt_notes.size) {
		size_t owner = *at + sizeof(header), start;

		memcpy(&header, notes + *at, sizeof(header));
		start = owner + round_up_to(header.n_namesz, 4);
		if (start + header.n_descsz > file->usdt_notes.size)
			return false;
		*at = start + round_up_to(header.n_descsz, 4);
		if (header.n_type == NOTE_TYPE && header.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(notes + owner, NOTE_OWNER, sizeof(NOTE_OWNER)) &&
		    read_note(file, notes + start, notes + start + header.n_descsz, note))
			return true;
	}
	return false;
}

static bool take(const char **at, char wanted)
{
	*at += strspn(*at, " ");
	if (**at != wanted)
		return false;
	++*at;
	return true;
}

static bool take_number(const char **at, int64_t *sum)
{
	const char *digits = *at + strspn(*at, " ");
	char *end;

	if (!isdigit((unsigned char)digits[*digits == '-' || *digits == '+']))
		return false;
	*sum = (int64_t)((uint64_t)*sum + strtoull(digits, &end, 0));
	*at = end;
	return true;
}

/* pt_regs calls %rax, %eax and %al "ax", %sil "si", and %r8d "r8". */
static int x86_64_register(const char *name, uint8_t *shift)
{
	size_t length = strlen(name);
	char plain[REGISTER_NAME_MAX];

	if (name[0] == 'r' && isdigit((unsigned char)name[1]))
		snprintf(plain, sizeof(plain), "%.*s", 1 + (int)strspn(name + 1, "0123456789"),
			 name);
	else if (length == 3)
		snprintf(plain, sizeof(plain), "%.2s", name + (name[0] == 'r' || name[0] == 'e'));
	else if (length == 2 && (name[1] == 'l' || name[1] == 'h'))
		snprintf(plain, sizeof(plain), "%cx", name[0]);
	else
		snprintf(plain, sizeof(plain), "%s", name);
	*shift = length == 2 && name[1] == 'h' ? 8 : 0;
	return abi_find_register(ARCH_X86_64, plain);
}

static bool take_register(const char **at, enum arch arch, int *word, uint8_t *shift)
{
	char name[REGISTER_NAME_MAX];
	size_t length;

	if (arch == ARCH_X86_64 && !take(at, '%'))
		return false;
	*at += strspn(*at, " ");
	length = strspn(*at, "abcdefghijklmnopqrstuvwxyz0123456789");
	if (!length || length >= sizeof(name))
		return false;
	snprintf(name, sizeof(name), "%.*s", (int)length, *at);
	*at += length;
	if (arch == ARCH_ARM64 && name[0] == 'w')
		name[0] = 'x';
	*word = arch == ARCH_X86_64 ? x86_64_register(name, shift) : abi_find_register(arch, name);
	return *word >= 0;
}

/* [NUMBER+]SYMBOL[+NUMBER], or only a number, or nothing. */
static bool take_displacement(const struct user_file *file, const char **at,
			      struct usdt_argument *argument)
{
	const struct user_symbol *symbol;
	char name[USER_NAME_MAX + 1];
	size_t length;

	if (take_number(at, &argument->offset) && !take(at, '+'))
		return true;
	length = strcspn(*at, "+-(");
	if (!length)
		return true;
	snprintf(name, sizeof(name), "%.*s", (int)length, *at);
	*at += length;
	symbol = user_file_variable(file, name);
	if (!symbol) {
		argument->trouble = "it is in a variable whose symbol is missing or not unique";
		return false;
	}
	argument->is_in_file = true;
	argument->offset = (int64_t)((uint64_t)argument->offset + symbol->address);
	take_number(at, &argument->offset);
	return true;
}

/* %REGISTER, $NUMBER, or DISPLACEMENT(%BASE,%INDEX,SCALE) with any part left out. */
static bool take_x86_64_operand(const struct user_file *file, const char **at,
				struct usdt_argument *argument)
{
	int64_t scale = 0;
	uint8_t shift;

	if (**at == '%')
		return take_register(at, ARCH_X86_64, &argument->base, &argument->base_shift);
	if (take(at, '$'))
		return **at && take_displacement(file, at, argument);
	argument->is_in_memory = true;
	if (!**at || !take_displacement(file, at, argument))
		return false;
	if (!take(at, '('))
		return true;
	if (**at != ',' && !take_register(at, ARCH_X86_64, &argument->base, &shift))
		return false;
	if (argument->base == abi_find_register(ARCH_X86_64, "ip")) {
		argument->base = NO_REGISTER;
		return argument->is_in_file && take(at, ')');
	}
	if (take(at, ',') && !take_register(at, ARCH_X86_64, &argument->index, &shift))
		return false;
	if (take(at, ',') && (!take_number(at, &scale) || scale < 1 || scale > 8))
		return false;
	argument->scale = scale ?: 1;
	return take(at, ')');
}

/* REGISTER, NUMBER, [REGISTER], [REGISTER, NUMBER] or [REGISTER, REGISTER]. */
static bool take_arm64_operand(const char **at, struct usdt_argument *argument)
{
	argument->is_in_memory = take(at, '[');
	if (!argument->is_in_memory) {
		take(at, '#');
		if (!strcmp(*at, "xzr") || !strcmp(*at, "wzr"))
			*at += strlen("xzr");
		else if (!take_number(at, &argument->offset))
			return take_register(at, ARCH_ARM64, &argument->base, NULL);
		return true;
	}
	if (!take_register(at, ARCH_ARM64, &argument->base, NULL))
		return false;
	if (take(at, ',')) {
		take(at, '#');
		/* A 32-bit index comes with a way to extend it, and so has no "]" next. */
		if (!take_number(at, &argument->offset) &&
		    !take_register(at, ARCH_ARM64, &argument->index, NULL))
			return false;
	}
	return take(at, ']');
}

/* [-]SIZE[f]@OPERAND. A float has only its bits to show, and the oldest notes have no SIZE. */
static struct usdt_argument parse_argument(const struct user_file *file, const char *text)
{
	struct usdt_argument argument = { .base = NO_REGISTER, .index = NO_REGISTER, .scale = 1 };
	const char *at = text + (*text == '-');
	size_t digits = strspn(at, "0123456789");
	bool is_read;

	argument.size = sizeof(uint64_t);
	if (digits == 1 && at[1 + (at[1] == 'f')] == '@') {
		argument.size = *at - '0';
		argument.is_signed = *text == '-' && at[1] != 'f';
		at = strchr(at, '@') + 1;
	} else {
		at = text;
	}
	is_read = file->arch == ARCH_X86_64 ? take_x86_64_operand(file, &at, &argument) :
					      take_arm64_operand(&at, &argument);
	if (!argument.trouble &&
	    (!is_read || *at || !argument.size || argument.size & (argument.size - 1)))
		argument.trouble = "its note puts it where a probe cannot follow";
	return argument;
}

size_t usdt_parse_arguments(const struct user_file *file, const char *text,
			    struct usdt_argument arguments[USDT_MAX_ARGUMENTS])
{
	size_t count = 0;

	for (text += strspn(text, " "); *text && count < USDT_MAX_ARGUMENTS;
	     text += strspn(text, " ")) {
		char operand[OPERAND_MAX];
		bool is_enclosed = false;
		size_t length = 0;

		for (; text[length] && (is_enclosed || text[length] != ' '); length++)
			if (strchr("[]()", text[length]))
				is_enclosed = text[length] == '[' || text[length] == '(';
		snprintf(operand, sizeof(operand), "%.*s",
			 length < sizeof(operand) ? (int)length : 0, text);
		arguments[count++] = parse_argument(file, operand);
		text += length;
	}
	return count;
}
