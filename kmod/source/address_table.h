/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Finds the site of a hook that many functions share. Each chain ends in a node for address 0, and
 * not in NULL, so a hit on the first node of its chain costs a hash and one comparison.
 */
#ifndef TAPLINE_SOURCE_ADDRESS_TABLE_H
#define TAPLINE_SOURCE_ADDRESS_TABLE_H

#include <linux/hash.h>
#include <linux/rcupdate.h>

#define ADDRESS_TABLE_BITS 12

struct address_node {
	unsigned long address;
	struct address_node __rcu *next;
};

struct address_table {
	struct address_node __rcu *chains[1 << ADDRESS_TABLE_BITS];
	struct address_node end;
};

static __always_inline struct address_node __rcu **address_chain(struct address_table *table,
								 unsigned long address)
{
	/* All of the kernel's text has much the same upper half. */
	return &table->chains[hash_32(address, ADDRESS_TABLE_BITS)];
}

/*
 * Context: any, with preemption off; or under the control lock, which the others need. It does not
 * return the node, since the kernel's flags would make the compiler keep the test for NULL.
 */
static __always_inline bool address_table_find(struct address_table *table, unsigned long address,
					       struct address_node **node)
{
	*node = rcu_dereference_raw(*address_chain(table, address));
	while (unlikely((*node)->address != address)) {
		*node = rcu_dereference_raw((*node)->next);
		if (!*node)
			return false;
	}
	return true;
}

static inline void address_table_init(struct address_table *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(table->chains); i++)
		RCU_INIT_POINTER(table->chains[i], &table->end);
}

static inline void address_table_add(struct address_table *table, struct address_node *node)
{
	struct address_node __rcu **chain = address_chain(table, node->address);

	RCU_INIT_POINTER(node->next, rcu_dereference_raw(*chain));
	rcu_assign_pointer(*chain, node);
}

/* Hits may be reading the node until wait_for_hits(). */
static inline void address_table_remove(struct address_table *table, struct address_node *node)
{
	struct address_node __rcu **link = address_chain(table, node->address);

	while (rcu_access_pointer(*link) != node)
		link = &rcu_dereference_raw(*link)->next;
	rcu_assign_pointer(*link, rcu_dereference_raw(node->next));
}

#endif
