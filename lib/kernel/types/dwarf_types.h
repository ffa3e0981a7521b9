/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Turns the types of one DWARF compilation unit into BTF. */
#ifndef TAPLINE_KERNEL_TYPES_DWARF_TYPES_H
#define TAPLINE_KERNEL_TYPES_DWARF_TYPES_H

#include <elfutils/libdw.h>

#include "kernel/types/type.h"

struct unit_types;

#define SCOPE_DEPTH_MAX 256

#define for_each_child(child, parent) \
	for (int more = !dwarf_child(parent, child); more; more = !dwarf_siblingof(child, child))

int unit_types_create(Dwarf_Die *unit, struct unit_types **types);
void unit_types_destroy(struct unit_types *types);
bool unit_types_holds(const struct unit_types *types, struct type type);
/* The type that a child of the unit defines or, for a function or variable, has. Else void. */
struct type unit_types_find(const struct unit_types *types, Dwarf_Die *die);
/* That of any variable or parameter of the unit, even one that it only declares. */
struct type unit_types_find_variable(const struct unit_types *types, Dwarf_Die *variable);

/* The entry that an inlined or cloned one is an instance of, or else itself. */
Dwarf_Die die_origin(Dwarf_Die *die);
/* "" if it has none. */
const char *die_name(Dwarf_Die *die);

#endif
