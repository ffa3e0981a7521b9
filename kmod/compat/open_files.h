/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Before eventfs (6.6), a trigger file that is open goes on using its event's trace_event_file after
 * removal has freed that. Such a file, like a format file, gives ENODEV once its inode leads nowhere.
 */
#ifndef TAPLINE_COMPAT_OPEN_FILES_H
#define TAPLINE_COMPAT_OPEN_FILES_H

#include <linux/dcache.h>
#include <linux/trace_events.h>

#include "features.h"

static inline bool compat_event_has_directory(const struct trace_event_file *file)
{
#if defined(HAVE_EVENT_FILE_DENTRY)
	return file->dir;
#elif defined(HAVE_EVENT_FILE_EVENTFS)
	return file->ei;
#else
	return true;
#endif
}

#ifdef HAVE_EVENT_FILE_DENTRY

/* Without event_mutex. The top of tracefs, which is mounted for good, given one of its events. */
struct dentry *open_files_root(const char *group, const char *name);
/* Under event_mutex, just before the event is removed. Covers every instance. */
void open_files_revoke(struct dentry *root, const char *group, const char *name);

#else

static inline struct dentry *open_files_root(const char *group, const char *name)
{
	return NULL;
}

static inline void open_files_revoke(struct dentry *root, const char *group, const char *name)
{
}

#endif

#endif
