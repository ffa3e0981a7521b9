// SPDX-License-Identifier: GPL-2.0
/*
 * The events of modules that were built with <tapline/lttng.h>. LTTng gets copies of their names
 * and types, and no pointer into the module, which can therefore go at any time.
 */
#include <linux/log2.h>
#include <linux/tracepoint.h>
#include <tapline/lttng/tapline_abi.h>

#include "lttng/bridge.h"

struct driver_event {
	struct producer producer;
	const struct module *module;
	const struct tapline_lttng_event *event;
	const struct tapline_lttng_field *fields;
	struct list_head node;
};

/* The kernel calls its notifiers one at a time. */
static LIST_HEAD(driver_events);

static int refuse_value(const char *value, const struct kernel_param *parameter)
{
	return -EPERM;
}

const struct kernel_param_ops tapline_lttng_event_ops = { .set = refuse_value };
EXPORT_SYMBOL_GPL(tapline_lttng_event_ops);

static noinline void lose_hit(const struct driver_event *self)
{
	descriptor_write(self->producer.descriptor, NULL, NULL);
	scratch_leave();
	preempt_enable_notrace();
}

void *tapline_lttng_reserve(void *data, size_t size)
{
	struct scratch *scratch;

	/* Not all kernels turn it off for a probe. */
	preempt_disable_notrace();
	scratch = scratch_enter();
	if (likely(scratch && size <= ENTRY_SIZE))
		return scratch->entry;
	lose_hit(data);
	return NULL;
}
EXPORT_SYMBOL_GPL(tapline_lttng_reserve);

/* Context: any. Returns as pack_text() does. */
static noinline char *pack_elements(struct scratch *scratch, char *end, size_t entry_size,
				    const struct tapline_lttng_field *field,
				    const struct tapline_slot *slot)
{
	const char *entry = (const char *)scratch->entry;
	size_t offset = field->offset, size = field->size * field->count;

	if (field->layout >= TAPLINE_LTTNG_DATA_LOC) {
		u32 location = *(const u32 *)(entry + offset);

		offset = (field->layout == TAPLINE_LTTNG_REL_LOC ? offset + sizeof(location) : 0) +
			 (u16)location;
		size = location >> 16;
	}
	if (offset + size > entry_size)
		return NULL;
	return slot->type == TAPLINE_SLOT_STRING ?
		       pack_text(scratch, end, entry + offset, size) :
		       pack_array(scratch, end, slot, entry + offset, size);
}

void tapline_lttng_commit(void *data, void *entry, size_t size)
{
	const struct driver_event *self = data;
	const struct descriptor *descriptor = self->producer.descriptor;
	const struct tapline_slot *slot = descriptor->slots;
	struct scratch *scratch = entry - offsetof(struct scratch, entry);
	char *end = scratch->payload;

	for (const struct tapline_lttng_field *field = self->fields; field->name; field++, slot++) {
		u64 word;

		if (likely(slot->size && !slot->count)) {
			__builtin_memcpy(&word, entry + field->offset, sizeof(word));
			end = pack_integer(end, word, slot->size);
			continue;
		}
		end = pack_elements(scratch, end, size, field, slot);
		if (!end)
			break;
	}
	descriptor_write(descriptor, scratch, end);
	scratch_leave();
	preempt_enable_notrace();
}
EXPORT_SYMBOL_GPL(tapline_lttng_commit);

static int start_driver_event(struct producer *producer)
{
	struct driver_event *self = container_of(producer, struct driver_event, producer);

	return tracepoint_probe_register(self->event->tracepoint, self->event->probe, self);
}

static void stop_driver_event(struct producer *producer)
{
	struct driver_event *self = container_of(producer, struct driver_event, producer);

	tracepoint_probe_unregister(self->event->tracepoint, self->event->probe, self);
}

/* What is neither text nor integers of a usual size is shown as bytes. */
static void type_slot(const struct tapline_lttng_field *field, struct tapline_slot *slot)
{
	bool is_scalar = field->layout == TAPLINE_LTTNG_SCALAR;
	bool is_usual = is_power_of_2(field->size) && field->size <= sizeof(u64);
	size_t count;

	if (field->is_char && !is_scalar) {
		slot->type = TAPLINE_SLOT_STRING;
		return;
	}
	if (field->is_pointer)
		slot->type = TAPLINE_SLOT_HEX;
	else if (field->is_signed && is_usual)
		slot->type = TAPLINE_SLOT_SIGNED;
	slot->size = is_usual ? field->size : 1;
	if (is_scalar && is_usual)
		return;
	/* An entry with more than a slot can count is too big ever to be recorded. */
	count = min_t(size_t, field->count * field->size / slot->size, TAPLINE_SLOT_DYNAMIC);
	slot->count = count ?: TAPLINE_SLOT_DYNAMIC;
}

static int publish(struct driver_event *self, struct tapline_objection *objection)
{
	struct tapline_slot *slots = kvcalloc(MOST_FIELDS, sizeof(*slots), GFP_KERNEL);
	unsigned int count = 0;
	int error = -EDOM;

	if (!slots)
		return -ENOMEM;
	for (; self->fields[count].name; count++) {
		if (count == TAPLINE_MAX_FIELDS ||
		    strscpy_pad(slots[count].name, self->fields[count].name, TAPLINE_NAME_SIZE) <
			    0) {
			snprintf(objection->reason, sizeof(objection->reason),
				 "an event may have %d fields, with names of up to %d characters",
				 TAPLINE_MAX_FIELDS, TAPLINE_NAME_SIZE - 1);
			goto free_slots;
		}
		type_slot(&self->fields[count], &slots[count]);
	}
	error = bridge_publish(&self->producer, self->event->system, self->event->tracepoint->name,
			       slots, count, objection);
free_slots:
	kvfree(slots);
	return error;
}

/* The module loads all the same: it has a job to do, traced or not. */
static void add_driver_event(const struct module *module, const struct tapline_lttng_event *event)
{
	struct tapline_objection objection = { .reason = "there is not enough memory" };
	struct driver_event *self = kmalloc(sizeof(*self), GFP_KERNEL);

	if (self)
		*self = (struct driver_event){
			.producer = { start_driver_event, stop_driver_event },
			.module = module,
			.event = event,
			.fields = event->fields(),
		};
	if (self && !publish(self, &objection)) {
		list_add_tail(&self->node, &driver_events);
		return;
	}
	pr_err("%s:%s is not in LTTng: %s\n", event->system, event->tracepoint->name,
	       objection.reason);
	kfree(self);
}

static void module_comes(const struct module *module)
{
	bool has_events = false;

	for (unsigned int i = 0; i < module->num_kp; i++) {
		const struct tapline_lttng_event *event = module->kp[i].arg;

		if (module->kp[i].ops != &tapline_lttng_event_ops)
			continue;
		if (event->abi != TAPLINE_LTTNG_ABI) {
			pr_err("%s was built for another version of tapline; rebuild it\n",
			       module->name);
			break;
		}
		add_driver_event(module, event);
		has_events = true;
	}
	/* Now, so that running sessions get the hits of its init function. */
	if (has_events)
		bridge_settle();
}

static void module_goes(const struct module *module)
{
	struct driver_event *self, *next;
	LIST_HEAD(gone);

	list_for_each_entry_safe(self, next, &driver_events, node) {
		if (self->module != module)
			continue;
		bridge_withdraw(&self->producer);
		list_move(&self->node, &gone);
	}
	if (!list_empty(&gone))
		bridge_settle();
	list_for_each_entry_safe(self, next, &gone, node)
		kfree(self);
}

static int module_changes(struct notifier_block *block, unsigned long state, void *data)
{
	const struct module *module = ((struct tp_module *)data)->mod;

	if (state == MODULE_STATE_COMING)
		module_comes(module);
	else if (state == MODULE_STATE_GOING)
		module_goes(module);
	return NOTIFY_OK;
}

/* Not the modules' own notifier: the kernel wants a tracepoint bare by the time that one ends. */
static struct notifier_block notifier = { .notifier_call = module_changes };

int drivers_init(void)
{
	return register_tracepoint_module_notifier(&notifier);
}

void drivers_exit(void)
{
	unregister_tracepoint_module_notifier(&notifier);
}
