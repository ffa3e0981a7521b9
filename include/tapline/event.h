/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Events, gaps and notices. Include <tapline/tapline.h> instead. */
#ifndef TAPLINE_EVENT_H
#define TAPLINE_EVENT_H

#include <tapline/probe.h>

/* One recorded hit of a probe, with the values of its fields. */
struct tapline_event;

/* A count of hits that were lost at this point among the events. */
struct tapline_gap;

/*
 * A message about the run, such as that a traced module was unloaded or the machine was suspended.
 */
struct tapline_notice;

/*
 * The functions to which a session or a recording passes what it reads. Any of them may be NULL.
 * What a handler gets is valid only until it returns. It returns 0 to go on, or a negative errno,
 * which ends the read and becomes its result.
 */
struct tapline_handlers {
	size_t size;
	void *context; /* passed to each handler */
	int (*event)(void *context, const struct tapline_event *event);
	int (*gap)(void *context, const struct tapline_gap *gap);
	int (*notice)(void *context, const struct tapline_notice *notice);
};

/* Returns the time of the hit, in ns of CLOCK_MONOTONIC. */
TAPLINE_API uint64_t tapline_event_time(const struct tapline_event *event);

/* Returns the CPU that the hit was on. */
TAPLINE_API unsigned int tapline_event_cpu(const struct tapline_event *event);

/* Returns the process id of the task that was running. */
TAPLINE_API uint32_t tapline_event_pid(const struct tapline_event *event);

/* Returns the thread id of the task that was running. */
TAPLINE_API uint32_t tapline_event_tid(const struct tapline_event *event);

/*
 * Returns the name of that task. Tasks choose their names, so print it with tapline_print_text().
 */
TAPLINE_API const char *tapline_event_comm(const struct tapline_event *event);

/* Returns the probe that was hit. */
TAPLINE_API const struct tapline_probe *tapline_event_probe(const struct tapline_event *event);

/* Returns the label of field number @field, counting from 0, or NULL past the last. */
TAPLINE_API const char *tapline_event_label(const struct tapline_event *event, size_t field);

/*
 * Gets the value of a field that is an integer or a pointer. A signed one is extended to 64 bits
 * with its sign. Gives -EFAULT if the kernel could not read the value, and -EINVAL if there is no
 * such field or it is of another kind.
 */
TAPLINE_API int tapline_event_integer(const struct tapline_event *event, size_t field,
				      uint64_t *value);

/*
 * Gets the bytes of a field that is a string, an array of integers or a stack, and how many there
 * are. A string's @size does not count a NUL. Returns 0, or 1 if the value was cut short. Gives
 * -EFAULT if the kernel could not read the value, and -EINVAL if there is no such field or it is of
 * another kind, such as an array of strings.
 */
TAPLINE_API int tapline_event_bytes(const struct tapline_event *event, size_t field,
				    const void **bytes, size_t *size);

/*
 * Returns when the losses began, in ns of CLOCK_MONOTONIC. If the gap's CPU is not known, it is
 * when they were noticed.
 */
TAPLINE_API uint64_t tapline_gap_time(const struct tapline_gap *gap);

/* Returns how many hits were lost. */
TAPLINE_API uint64_t tapline_gap_count(const struct tapline_gap *gap);

/* Returns the CPU on which the hits were lost, or -1 if that is not known. */
TAPLINE_API int tapline_gap_cpu(const struct tapline_gap *gap);

/* Returns why the hits were lost, as one of the names that tapline_loss_name() gives. */
TAPLINE_API const char *tapline_gap_cause(const struct tapline_gap *gap);

/* Returns the time of the notice, in ns of CLOCK_MONOTONIC. */
TAPLINE_API uint64_t tapline_notice_time(const struct tapline_notice *notice);

/* Returns the notice as one line for the user. */
TAPLINE_API const char *tapline_notice_message(const struct tapline_notice *notice);

#endif
