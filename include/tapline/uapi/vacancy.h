/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR LGPL-2.1-or-later */
/*
 * The memory that modules have given up since tapline.ko was loaded, oldest first. The kernel hands
 * such addresses out again, so a symbol table names an address only between two of these.
 */
#ifndef TAPLINE_UAPI_VACANCY_H
#define TAPLINE_UAPI_VACANCY_H

#include <tapline/uapi.h>

/*
 * EAGAIN if there is none with that index yet. If it is no longer kept, @index comes back as the
 * latest of those that are not, with its time, and with a range that covers them all.
 */
struct tapline_vacancy {
	__u64 index; /* in and out; from 0 */
	__u64 start;
	__u64 size;
	__u64 monotonic; /* its code had run for the last time, and was not freed yet */
};

#define TAPLINE_IOC_VACANCY _IOWR(TAPLINE_IOCTL, 49, struct tapline_vacancy)

#endif
