/* SPDX-License-Identifier: GPL-2.0 */
/* What the registry's own files share. registry.h gives the order of the locks. */
#ifndef TAPLINE_SINK_REGISTRY_PRIVATE_H
#define TAPLINE_SINK_REGISTRY_PRIVATE_H

#include "sink/registry/registry.h"

/* Events and probes join and leave their lists under all three, so any one serves a reader. */
extern struct mutex registry_change_lock, registry_list_lock, registry_consumer_lock;
extern struct list_head registry_events;
/* By rising serial. */
extern struct list_head registry_probes;

/* ---- events.c; under the change lock ---- */

/* With a reference to its module, or NULL. */
const struct registry_backend *registry_get_backend(enum tapline_backend which);
enum tapline_backend registry_backend_number(const struct registry_backend *backend);

/* Fills in the event's names from GROUP/EVENT. */
int registry_parse_name(const char *text, struct registry_event *event);
struct registry_event *registry_find_event(const char *group, const char *name);
/* Takes the event over, and leaves it closed and with no probe. */
void registry_insert_event(struct registry_event *event);
/* It must have no probe, and be unknown to its backend. */
void registry_destroy_event(struct registry_event *event);

/* Leaves it staged. -ENOSPC if the registry is full. */
int registry_insert_probe(struct registry_probe *probe);
/* Disarms it, and frees it. */
void registry_destroy_probe(struct registry_probe *probe);

/* ---- consumers.c ---- */

/* Makes a staged probe one of its event's, and arms it if that has consumers. */
int registry_activate(struct registry_probe *probe);
/* Keeps new consumers out, unless there is one already. */
int registry_close(struct registry_event *event, struct tapline_objection *objection);
void registry_open(struct registry_event *event);

/* ---- slots.c ---- */

/* Whether a checked plan's fields fit these slots. 0 or -EINVAL. */
int slots_check(const struct tapline_slot *slots, const struct tapline_plan *spec);
/* Whether it is NUL-terminated, and made as a C identifier is or of the characters in @more. */
bool name_is_good(const char name[TAPLINE_NAME_SIZE], const char *more);

/* ---- The ioctls ---- */

struct session;

int registry_define(struct session *session, void *argument);
int registry_undefine(struct session *session, void *argument);
int registry_next_definition(struct session *session, void *argument);

#endif
