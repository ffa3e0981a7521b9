/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What modprobe and modinfo do, through libkmod or, in a static build, without it. */
#ifndef TAPLINE_UTIL_MODPROBE_H
#define TAPLINE_UTIL_MODPROBE_H

#include <stdbool.h>

/* Also loads what it depends on. Returns 0 or a negative errno: -ENOENT if it is not installed. */
int module_load(const char *module);
/* Whether the kernel gives that @code for a signature that it does not trust. */
bool module_may_be_untrusted(int code);

#define UNTRUSTED_MODULE_HINT "The kernel may not trust its signature; see tapline-install(7)."

/* What modinfo would say of the file that modprobe would load. Each is "" if it says nothing. */
struct module_facts {
	char path[512];
	char version[64];
	char vermagic[256];
	char signature_kind[32];
	char signer[256];
	char lttng[64]; /* the version of lttng-modules that the bridge was built for */
};

/* False if it is not installed for the running kernel. */
bool module_facts_read(const char *module, struct module_facts *facts);
/* Keeps one of modinfo's lines, if it is among the facts. */
void module_facts_note(struct module_facts *facts, const char *key, const char *value);
/* Whether it is loaded or installed. */
bool module_is_available(const char *module);

/* What depmod has written for the running kernel. */
struct module_index;

typedef int (*module_name_fn)(const char *module, void *context);

/* NULL for lack of memory. */
struct module_index *module_index_open(void);
void module_index_close(struct module_index *index);
const char *module_index_directory(struct module_index *index);
/* The file that modprobe would load, or NULL. The caller frees it. */
char *module_index_path(struct module_index *index, const char *module);
bool module_index_is_builtin(struct module_index *index, const char *module);
/* A result other than 0 ends it, and is returned. */
int module_index_visit_exporters(struct module_index *index, const char *symbol,
				 module_name_fn visit, void *context);

#endif
