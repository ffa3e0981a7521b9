/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the files of the module's engine share. */
#ifndef TAPLINE_ENGINE_MODULE_DEVICE_H
#define TAPLINE_ENGINE_MODULE_DEVICE_H

#include "abi/ioctl.h"
#include "engine/module/module.h"

/* device.c. Returns a descriptor, or -1 with errno set. It neither loads nor waits. */
int device_peek(void);
/* Loads the module if need be, and checks its ABI. Returns a descriptor or a negative errno. */
int device_open(bool needs_same_version, struct tapline_info *info, struct tapline_error **error);
/* These two ask a module that is loaded already. */
int device_read_info(struct tapline_info *info);
bool device_is_locked_down(void);
/* Returns 0 or a negative errno, and tries again after a signal. Safe in a signal handler. */
int device_call(int fd, unsigned long request, void *argument);
int device_explain(struct tapline_error **error, int code, const char *action);

/* module.c. The flags of the probe's plan, and those that say how the module is to attach it. */
uint32_t module_plan_flags(const struct tapline_probe *probe);

/* refusal.c and route.c, for struct engine_ops. */
int refusal_explain(struct tapline_error **error, int code, const struct tapline_probe *probe);
const char *refusal_reason(int code);
bool refusal_is_local(int code);
const char *route_reason(const struct tapline_plan_status *status);
const char *route_missed_reason(const struct tapline_plan_status *status);
void route_predict(const struct tapline_probe *probe, struct tapline_target *target,
		   struct tapline_plan_status *status);

#endif
