/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Reaching tapline.ko. */
#ifndef TAPLINE_ENGINE_MODULE_DEVICE_H
#define TAPLINE_ENGINE_MODULE_DEVICE_H

#include "abi/ioctl.h"
#include "compile/probe.h"

bool device_module_is_loaded(void);
/* Loads the module if need be, and checks its version. Returns a descriptor or a negative errno. */
int device_open(struct tapline_info *info, struct tapline_error **error);
/* The same, but the ABI is enough: after an upgrade, the old module's events must be deletable. */
int device_open_to_manage(struct tapline_info *info, struct tapline_error **error);

/* These ask a module that is loaded already. */
int device_read_info(struct tapline_info *info);
bool device_is_locked_down(void);

/* Returns 0 or a negative errno, and tries again after a signal. Safe in a signal handler. */
int device_call(int fd, unsigned long request, void *argument);
/* Explains a failed call. @action completes "cannot ...". Returns @code. */
int device_explain(struct tapline_error **error, int code, const char *action);

/* Explains why the module would not add or arm @probe. Returns @code. */
int refusal_explain(struct tapline_error **error, int code, const struct tapline_probe *probe);
/* A few words on the same, for any plan. */
const char *refusal_reason(int code);
/* Whether it is about that one target, so that others may well be hooked. */
bool refusal_is_local(int code);

#endif
