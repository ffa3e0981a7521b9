/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/* A dry run of TAPLINE_IOC_ARM, which fails as that would but leaves the plans idle. */
#ifndef TAPLINE_UAPI_TRIAL_H
#define TAPLINE_UAPI_TRIAL_H

#include <tapline/uapi.h>

#define TAPLINE_IOC_TRY _IOWR(TAPLINE_IOCTL, 50, struct tapline_arm)

#endif
