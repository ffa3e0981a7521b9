/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What modprobe and modinfo do, for the modules that tracing needs. */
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
/* Whether it is loaded or installed. */
bool module_is_available(const char *module);

#endif
