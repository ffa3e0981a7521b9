/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The checks of "tapline doctor", which also explain why anything else has failed. */
#ifndef TAPLINE_TOOLS_DOCTOR_DOCTOR_H
#define TAPLINE_TOOLS_DOCTOR_DOCTOR_H

#include "util/error.h"

/* X(NAME, name), with the deepest causes first. */
#define DOCTOR_CHECKS(X)        \
	X(PRIVILEGE, privilege) \
	X(LOCKDOWN, lockdown)   \
	X(OPTIONS, options)     \
	X(CFI, cfi)             \
	X(FTRACE, ftrace)       \
	X(JIT, jit)             \
	X(KPROBES, kprobes)     \
	X(BTF, btf)             \
	X(SYMBOLS, symbols)     \
	X(TRACEFS, tracefs)     \
	X(HEADERS, headers)     \
	X(MODULE, module)       \
	X(SIGNATURE, signature) \
	X(TAINT, taint)         \
	X(LTTNG, lttng)

enum check_number {
#define CHECK_NUMBER(upper, lower) CHECK_NUMBER_##upper,
	DOCTOR_CHECKS(CHECK_NUMBER)
#undef CHECK_NUMBER
};

#define CHECK(name) (1U << CHECK_NUMBER_##name)

/*
 * If any of @checks finds fault, makes the first of the worst findings into an error, with its fix.
 * @action completes "cannot ...".
 */
bool doctor_explain(struct tapline_error **error, int code, const char *action,
		    unsigned int checks);
/* Adds whatever @checks find fault with below the error just made. Returns whether they did. */
bool doctor_add_lines(struct tapline_error **error, unsigned int checks);

#endif
