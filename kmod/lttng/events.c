// SPDX-License-Identifier: GPL-2.0
/*
 * The life of an event. LTTng may hold its descriptor long after its producer has gone, and a
 * session never takes up a second event of one name. So a descriptor stays for as long as it is
 * held, and serves the next producer that has its name and fields.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/tracepoint.h>
#include <linux/workqueue.h>

#include "lttng/bridge.h"

struct event {
	struct descriptor *descriptor;
	struct producer *producer; /* NULL once it is withdrawn */
	bool is_started;
	int start_error; /* the last, which has been logged */
	struct list_head node;
};

static DEFINE_MUTEX(bridge_lock);
static LIST_HEAD(events);
/* Since the last settle. */
static bool has_started, has_stopped;

static void settle_in_worker(struct work_struct *work)
{
	bridge_settle();
}

static DECLARE_DELAYED_WORK(settle_work, settle_in_worker);

static void destroy_event(struct event *event)
{
	list_del(&event->node);
	descriptor_destroy(event->descriptor);
	kfree(event);
	module_put(THIS_MODULE);
}

static struct event *create_event(const char *name, const struct tapline_slot *slots,
				  unsigned int count, struct tapline_objection *objection)
{
	struct event *event = kzalloc(sizeof(*event), GFP_KERNEL);
	struct descriptor *descriptor = event ? descriptor_create(name, slots, count, objection) :
						ERR_PTR(-ENOMEM);

	if (IS_ERR(descriptor)) {
		kfree(event);
		return ERR_CAST(descriptor);
	}
	event->descriptor = descriptor;
	list_add_tail(&event->node, &events);
	__module_get(THIS_MODULE);
	return event;
}

static void stop_event(struct event *event)
{
	if (event->is_started) {
		event->producer->stop(event->producer);
		has_stopped = true;
	}
	event->is_started = false;
	event->start_error = 0;
}

static void start_event(struct event *event)
{
	int error = event->is_started ? 0 : event->producer->start(event->producer);

	/* LTTng has told its user by now that all is well. */
	if (error && error != event->start_error)
		pr_err("%s records nothing, as it could not be attached: %pe\n",
		       event->descriptor->name, ERR_PTR(error));
	has_started |= !event->is_started && !error;
	event->is_started = !error;
	event->start_error = error;
}

/* Returns whether LTTng still holds any that was withdrawn. */
static bool free_withdrawn(void)
{
	struct event *event, *next;
	bool any_left = false;

	if (has_stopped)
		tracepoint_synchronize_unregister();
	if (has_started || has_stopped)
		tapline_registry_settle();
	has_started = has_stopped = false;
	list_for_each_entry_safe(event, next, &events, node) {
		if (event->producer)
			continue;
		if (descriptor_is_held(event->descriptor))
			any_left = true;
		else
			destroy_event(event);
	}
	return any_left;
}

/* -ENOENT is an event that was being deleted, and may be spared yet. */
static bool is_passing(int error)
{
	return error == -ENOENT || error == -EINTR || error == -ENOMEM;
}

void bridge_settle(void)
{
	bool look_again = false;
	struct event *event;

	mutex_lock(&bridge_lock);
	list_for_each_entry(event, &events, node) {
		if (event->producer && rcu_access_pointer(event->descriptor->tracepoint->funcs))
			start_event(event);
		else
			stop_event(event);
		look_again |= is_passing(event->start_error);
	}
	/* Nothing tells us when LTTng lets go. */
	if (free_withdrawn() || look_again)
		queue_delayed_work(system_unbound_wq, &settle_work, HZ);
	mutex_unlock(&bridge_lock);
}

static int settle_on_release(struct inode *inode, struct file *file)
{
	bridge_settle();
	return 0;
}

/* A file's release is the one piece of task work that a module can queue. */
void bridge_settle_later(void)
{
	static const struct file_operations operations = {
		.owner = THIS_MODULE,
		.release = settle_on_release,
	};
	struct file *file = anon_inode_getfile("[tapline_lttng]", &operations, NULL, O_RDONLY);

	if (!IS_ERR(file))
		fput(file);
	else if (module_is_live(THIS_MODULE))
		queue_delayed_work(system_unbound_wq, &settle_work, HZ);
}

static struct event *find_event(const char *name)
{
	struct event *event;

	list_for_each_entry(event, &events, node)
		if (!strcmp(event->descriptor->name, name))
			return event;
	return NULL;
}

static int check_reuse(const struct event *event, const struct tapline_slot *slots,
		       unsigned int count, struct tapline_objection *objection)
{
	const struct descriptor *descriptor = event->descriptor;

	if (event->producer) {
		strscpy(objection->reason, "LTTng has another of tapline's events under that name",
			sizeof(objection->reason));
		return -EDOM;
	}
	if (descriptor->slot_count == count &&
	    !memcmp(descriptor->slots, slots, count * sizeof(*slots)))
		return 0;
	strscpy(objection->reason,
		"LTTng still knows it with other fields; destroy the sessions that had it (after a trigger, restart lttng-sessiond) or use another name",
		sizeof(objection->reason));
	return -EBUSY;
}

int bridge_publish(struct producer *producer, const char *group, const char *name,
		   const struct tapline_slot *slots, unsigned int count,
		   struct tapline_objection *objection)
{
	char full_name[TAPLINE_LTTNG_NAME_SIZE];
	struct event *event;
	int error;

	tapline_lttng_name(group, name, full_name);
	mutex_lock(&bridge_lock);
	free_withdrawn();
	event = find_event(full_name) ?: create_event(full_name, slots, count, objection);
	error = PTR_ERR_OR_ZERO(event) ?: check_reuse(event, slots, count, objection);
	if (!error)
		error = descriptor_show(event->descriptor);
	if (!error) {
		producer->descriptor = event->descriptor;
		event->producer = producer;
	}
	mutex_unlock(&bridge_lock);
	return error;
}

void bridge_withdraw(struct producer *producer)
{
	struct event *event;

	mutex_lock(&bridge_lock);
	event = find_event(producer->descriptor->name);
	descriptor_hide(event->descriptor);
	stop_event(event);
	event->producer = NULL;
	mutex_unlock(&bridge_lock);
}

void bridge_exit(void)
{
	cancel_delayed_work_sync(&settle_work);
}
