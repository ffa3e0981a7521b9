/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A small made-up kernel to compile probes for. Its structs are these, so a test can hand the
 * module's runner the address of one.
 */
#ifndef TAPLINE_TESTS_LANG_KERNEL_H
#define TAPLINE_TESTS_LANG_KERNEL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "compile/probes.h"

enum colour {
	RED,
	GREEN = 5,
	BLUE = -2,
};

struct list_head {
	struct list_head *next;
	struct list_head *prev;
};

struct dentry {
	long d_flags;
	struct qstr {
		long hash_len;
		const char *name;
	} d_name;
};

struct file {
	unsigned int f_mode;
	int f_error;
	struct path {
		void *mnt;
		struct dentry *dentry;
	} f_path;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	long mnt;
};

struct item {
	int id;
	unsigned int version : 4;
	int delta : 3;
	unsigned int wide : 20;
	char name[8];
	const char *label;
	union {
		short tag;
		long cookie;
	};
	struct list_head node;
	short scores[3];
	enum colour colour;
	struct counter {
		int value;
	} count;
	struct item *parent;
};

/* Passed in two registers, and in one. */
struct handle {
	void *pointer;
	int index;
	short low;
	signed char sign : 2;
};

struct pair {
	short first;
	short second;
};

/* A cmocka group's setup and teardown; the state is a struct tapline_target. */
int lang_kernel_create(void **state);
int lang_kernel_destroy(void **state);

/* Fails the test unless @line compiles. The probes last until the next call, or the teardown. */
const struct tapline_probes *compile_all(void **state, const char *line);
/* The same for a line that gives just one. */
const struct tapline_probe *compile_one(void **state, const char *line);

/* Fails the test unless @error has its caret where @carets does; a "|" stands for an empty span. */
void assert_carets(const char *line, const struct tapline_error *error, const char *carets);
/* All that tapline_error_print() writes. The caller frees it. */
char *error_text(const struct tapline_error *error);

#endif
