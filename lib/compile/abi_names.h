/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Names that the system call ABI fixes, so that they cannot age. */
#ifndef TAPLINE_COMPILE_ABI_NAMES_H
#define TAPLINE_COMPILE_ABI_NAMES_H

#include "kernel/types/abi.h"
#include "util/meaning.h"

enum abi_names {
	NAMES_OPEN_FLAGS,
	NAMES_DESCRIPTOR_FLAGS, /* open flags with no access mode, as pipe2() takes */
	NAMES_MODE_BITS, /* only for filters */
	NAMES_SIGNALS,
};

/* The caller drops *@meaning whatever happens. Returns 0 or -ENOMEM. */
int abi_names_create(enum arch arch, enum abi_names which, struct meaning **meaning);

#endif
