/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Network addresses, and the other values that take more than a word: bytes, lists and structs. */
#ifndef TAPLINE_FORMAT_COMPOUND_H
#define TAPLINE_FORMAT_COMPOUND_H

#include "format/value.h"

void format_ip4(struct formatter *out, uint32_t address);
/*
 * A value for which field_is_compound() holds. Bytes that cannot be such a value are shown as
 * unreadable. With @is_bare, which is for a label, the name of an AF_UNIX socket has no quotes.
 */
void format_compound(struct formatter *out, const struct field *field, struct blob value,
		     bool is_bare);

#endif
