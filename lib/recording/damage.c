// SPDX-License-Identifier: LGPL-2.1-or-later
#include "recording/damage.h"

#include <errno.h>
#include <stdarg.h>

void damage_note(struct damage *damage, const char *format, ...)
{
	size_t index = damage->count++;
	va_list arguments;

	if (index >= DAMAGE_LINES)
		return;
	va_start(arguments, format);
	vsnprintf(damage->lines[index], sizeof(damage->lines[index]), format, arguments);
	va_end(arguments);
}

int damage_explain(const struct damage *damage, const char *path, struct tapline_error **error)
{
	if (!damage->count)
		return 0;
	error_system(error, -EBADMSG, "%s is damaged, and only the intact part was read", path);
	for (size_t i = 0; i < damage->count && i < DAMAGE_LINES; i++)
		error_add_line(error, "%s", damage->lines[i]);
	if (damage->count > DAMAGE_LINES)
		error_add_line(error, "and %zu more", damage->count - DAMAGE_LINES);
	return -EBADMSG;
}
