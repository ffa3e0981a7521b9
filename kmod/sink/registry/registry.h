/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The registry holds the events that `tapline add` makes. An event has a name, typed fields and one
 * or more probes. A backend shows it to another tracer, and consumers take its records. Its plans
 * are armed only while it has a consumer, and tapline.ko stays loaded while there is any event.
 *
 * Locks are taken in this order:
 *
 *   the registry's change lock     held over a backend's add(), check_removal() and remove()
 *   a backend's own locks
 *   the registry's list lock       tapline_registry_settle()
 *   tracefs's event_mutex
 *   the registry's consumer lock   tapline_registry_attach() and _detach()
 *   the control lock, and all that control.h says is taken under it
 */
#ifndef TAPLINE_SINK_REGISTRY_REGISTRY_H
#define TAPLINE_SINK_REGISTRY_REGISTRY_H

#include "control/control.h"
#include "run/hit.h"

struct registry_backend;
struct registry_consumer;

struct registry_event {
	/* These never change. */
	char group[TAPLINE_NAME_SIZE];
	char name[TAPLINE_NAME_SIZE];
	char kind; /* f, t, p, r or e, as its listing starts; 0 for SYSTEM:EVENT */
	enum tapline_source source; /* of all its plans */
	struct tapline_slot *slots;
	unsigned int slot_count;
	bool has_bitfield_arrays;
	const struct registry_backend *backend;

	void *backend_data;

	/* The registry's own. */
	struct list_head consumers; /* hits read it */
	unsigned int consumer_count;
	struct list_head probes;
	bool is_closed; /* to new consumers */
	bool is_published; /* its backend has it */
	struct owner owner;
	struct list_head node;
};

/* The sink_data of each of an event's plans. */
struct registry_probe {
	struct registry_event *event;
	struct plan *plan;
	char *line;

	/* The registry's own. */
	bool is_staged; /* it may yet be taken back, so nobody arms it */
	bool is_doomed;
	struct list_head event_node;
	struct list_head node;
};

static __always_inline const struct registry_probe *registry_probe_of(const struct program *program)
{
	return program->sink_data;
}

/* A hit counts as the highest of these that any consumer gave. */
enum registry_outcome {
	REGISTRY_FILTERED,
	REGISTRY_RECORDED,
	REGISTRY_LOST, /* as TAPLINE_LOSS_SINK */
};

struct registry_consumer {
	/* Completes "cannot delete EVENT: ", as in "module demo subscribes to it". */
	const char *reason;
	/*
	 * Context: any that RCU is watching, with preemption off, inside hit_enter(). Field N is of
	 * the type of slot N. An integer is whole: extended by its sign, with no garbage. The others
	 * are read with registry_data(). The record has no time.
	 */
	enum registry_outcome (*write)(struct registry_consumer *consumer, const struct hit *hit,
				       const struct tapline_record *record);

	/* The registry's own. */
	struct registry_event *event;
	struct list_head node;
};

/*
 * All of these may sleep. attach() arms the event's plans for its first consumer, and fails as
 * owner_arm() does, or with -ENOENT while the event is being deleted. The caller must know that
 * the event exists: its backend does from when add() is called until remove() returns. An event
 * with a consumer cannot be deleted. No hit is running the consumer once detach() has returned.
 */
int tapline_registry_attach(struct registry_event *event, struct registry_consumer *consumer);
void tapline_registry_detach(struct registry_consumer *consumer);
/*
 * The same by GROUP/EVENT, or by EVENT alone: -ENOENT if there is none, -ENOTUNIQ if there are
 * several. @prepare, if not NULL, sees the event under the consumer lock before any hit can come,
 * and may refuse it. consumer->event then lasts until detach().
 */
int tapline_registry_attach_by_name(const char *name, struct registry_consumer *consumer,
				    int (*prepare)(struct registry_consumer *consumer,
						   const struct registry_event *event));
/*
 * Call it after attaching or detaching, and without event_mutex. It starts and stops the perf
 * counters behind TAPLINE_SOURCE_EVENT; until they run, that event's hits count as missed.
 */
void tapline_registry_settle(void);

/* The index of the field of that name, or -ENOENT. */
int tapline_registry_find_slot(const struct registry_event *event, const char *name);

/* Process context. The calls that can refuse explain it in @objection's reason or conflict. */
struct registry_backend {
	const char *name; /* the owner in `tapline status` */
	struct module *module; /* pinned while it has an event */
	/* @first is the event's first probe. Consumers may attach from here on. */
	int (*add)(struct registry_event *event, const struct registry_probe *first,
		   struct tapline_objection *objection);
	/* Optional. -EBUSY to keep an event that has no consumer. It must change nothing. */
	int (*check_removal)(struct registry_event *event, struct tapline_objection *objection);
	/* It has no consumer and can get none. -EBUSY still keeps it. */
	int (*remove)(struct registry_event *event, struct tapline_objection *objection);
};

/* -EEXIST if that place is taken. */
int tapline_registry_register(enum tapline_backend which, const struct registry_backend *backend);
/* From the module's exit function, when it can have no event. */
void tapline_registry_unregister(enum tapline_backend which);

/* ---- Reading records. Context: any. ---- */

/* Of text or an array. An unreadable one has TAPLINE_REF_FAULT, and a size of 0. */
static __always_inline const struct tapline_ref *registry_ref(const struct tapline_record *record,
							      unsigned int field)
{
	return (const struct tapline_ref *)&record->field[field];
}

/* Text with its NUL, integers or, for an array of text, more refs. */
static __always_inline const void *registry_data(const struct tapline_record *record,
						 const struct tapline_ref *ref)
{
	return (const char *)record + ref->offset;
}

#endif
