// SPDX-License-Identifier: GPL-2.0
/* Consumers read records as the slots describe them, so slots and plans must agree. */
#include <linux/ctype.h>
#include <linux/log2.h>

#include "sink/registry/private.h"

bool name_is_good(const char name[TAPLINE_NAME_SIZE], const char *more)
{
	size_t length = strnlen(name, TAPLINE_NAME_SIZE);

	if (!length || length == TAPLINE_NAME_SIZE || isdigit(name[0]))
		return false;
	for (size_t i = 0; i < length; i++)
		if (!(isascii(name[i]) && isalnum(name[i])) && name[i] != '_' &&
		    !strchr(more, name[i]))
			return false;
	return !memchr_inv(name + length, 0, TAPLINE_NAME_SIZE - length);
}

static bool text_fits(const struct tapline_slot *slot, const struct tapline_value *value)
{
	if (slot->size || slot->bit_count || slot->bit_offset)
		return false;
	if (slot->count)
		return value->kind == TAPLINE_VALUE_STRINGS && value->length == slot->count;
	return value->kind == TAPLINE_VALUE_STRING || value->kind == TAPLINE_VALUE_SYMBOL;
}

static bool integers_fit(const struct tapline_slot *slot, const struct tapline_value *value)
{
	if (!is_power_of_2(slot->size) || slot->size > sizeof(u64) ||
	    (slot->type == TAPLINE_SLOT_CHAR && slot->size != 1) ||
	    (slot->type == TAPLINE_SLOT_SYMBOL && slot->size != sizeof(long)) ||
	    slot->bit_offset + slot->bit_count > 8 * slot->size ||
	    (slot->bit_offset && !slot->bit_count))
		return false;
	if (!slot->count)
		return value->kind == TAPLINE_VALUE_WORD && !slot->bit_count;
	return value->kind == TAPLINE_VALUE_BYTES &&
	       value->length ==
		       (slot->count == TAPLINE_SLOT_DYNAMIC ? 0 : slot->count * slot->size);
}

static bool slot_fits(const struct tapline_slot *slot, const struct tapline_value *value)
{
	if (!name_is_good(slot->name, "") || slot->type >= TAPLINE_SLOT_TYPE_COUNT ||
	    slot->reserved)
		return false;
	return slot->type == TAPLINE_SLOT_STRING ? text_fits(slot, value) :
						   integers_fit(slot, value);
}

int slots_check(const struct tapline_slot *slots, const struct tapline_plan *spec)
{
	for (unsigned int i = 0; i < spec->field_count; i++) {
		if (!slot_fits(&slots[i], &tapline_plan_fields(spec)[i]))
			return -EINVAL;
		for (unsigned int earlier = 0; earlier < i; earlier++)
			if (!strcmp(slots[earlier].name, slots[i].name))
				return -EINVAL;
	}
	return 0;
}

int tapline_registry_find_slot(const struct registry_event *event, const char *name)
{
	for (unsigned int i = 0; i < event->slot_count; i++)
		if (!strcmp(event->slots[i].name, name))
			return i;
	return -ENOENT;
}
EXPORT_SYMBOL_GPL(tapline_registry_find_slot);
