// SPDX-License-Identifier: GPL-2.0
#include "compat/open_files.h"

#ifdef HAVE_EVENT_FILE_DENTRY

struct dentry *open_files_root(const char *group, const char *name)
{
	struct trace_event_file *file = trace_get_event_file(NULL, group, name);
	struct dentry *root;

	if (IS_ERR(file))
		return NULL;
	root = file->dir ? file->dir->d_sb->s_root : NULL;
	trace_put_event_file(file);
	return root;
}

/* tracefs holds each of its entries until event_mutex lets it be removed, so none is taken. */
static struct dentry *find_child(struct dentry *parent, const char *name)
{
	struct qstr key = QSTR_INIT(name, strlen(name));
	struct dentry *child = parent ? d_hash_and_lookup(parent, &key) : NULL;
	bool exists;

	if (IS_ERR_OR_NULL(child))
		return NULL;
	exists = d_really_is_positive(child);
	dput(child);
	return exists ? child : NULL;
}

/* Readers' cursors and failed look-ups come and go in the list, so no place in it can be kept. */
static struct dentry *nth_child(struct dentry *parent, unsigned int index)
{
	struct dentry *child, *found = NULL;

	if (!parent)
		return NULL;
	spin_lock(&parent->d_lock);
	list_for_each_entry(child, &parent->d_subdirs, d_child)
		if (simple_positive(child) && !index--)
			found = child;
	spin_unlock(&parent->d_lock);
	return found;
}

static void revoke_in(struct dentry *instance, const char *group, const char *name)
{
	static const char *const files[] = { "trigger", "format" };
	struct dentry *event = find_child(find_child(find_child(instance, "events"), group), name);

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		struct dentry *file = find_child(event, files[i]);

		if (file)
			WRITE_ONCE(d_inode(file)->i_private, NULL);
	}
}

void open_files_revoke(struct dentry *root, const char *group, const char *name)
{
	struct dentry *instances = find_child(root, "instances"), *instance;

	revoke_in(root, group, name);
	for (unsigned int i = 0; (instance = nth_child(instances, i)); i++)
		revoke_in(instance, group, name);
}

#endif
