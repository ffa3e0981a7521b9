// SPDX-License-Identifier: GPL-2.0
/* No lock or reference is held, so every pointer here is read as one that may be bad. */
#include "run/walk.h"

#include "run/memory.h"

#define CUT_MARK "..."
#define DELETED_MARK " (deleted)"
/* A rename anywhere in the system spoils a try, and one that the hit is inside spoils them all. */
#define PATH_TRIES 4
#define FILE_SYSTEM_NAME_SIZE 32

static const struct walk unreadable = { .flags = TAPLINE_REF_FAULT };

/* A path grows backwards, from the end of its room. */
struct path_text {
	char *first; /* that it may use */
	char *start;
	bool is_cut;
	bool has_failed;
};

static __always_inline u64 load(struct path_text *path, u64 address, size_t size)
{
	u64 word = 0;

	path->has_failed |= !memory_read_word(&word, address, size, false);
	return word;
}

#define load_member(path, address, type, member) \
	load(path, (address) + offsetof(struct type, member), sizeof_field(struct type, member))

static bool make_room(struct path_text *path, size_t size)
{
	path->is_cut |= size > (size_t)(path->start - path->first);
	if (!path->is_cut)
		path->start -= size;
	return !path->is_cut;
}

static void prepend(struct path_text *path, const char *text)
{
	if (make_room(path, strlen(text)))
		memcpy(path->start, text, strlen(text));
}

static __always_inline void prepend_name(struct path_text *path, u64 dentry, char separator)
{
	size_t length = load_member(path, dentry, dentry, d_name.len);
	u64 name = load_member(path, dentry, dentry, d_name.name);

	if (!make_room(path, length + 1))
		return;
	*path->start = separator;
	path->has_failed |= length && !memory_read(path->start + 1, name, length, false);
}

/* Pipes, sockets and the like name themselves by a callback, which a hit must not run. */
static noinline void name_pseudo_file(struct path_text *path, u64 dentry)
{
	u64 type = load_member(path, load_member(path, dentry, dentry, d_sb), super_block, s_type);
	u64 inode = load_member(path, dentry, dentry, d_inode);
	u64 words[FILE_SYSTEM_NAME_SIZE / sizeof(u64) + 2];
	char *system = (char *)words, number[sizeof(":[18446744073709551615]")];
	long length = memory_read_text(system, load_member(path, type, file_system_type, name),
				       FILE_SYSTEM_NAME_SIZE, false);

	path->has_failed |= length < 0;
	system[length < 0 ? 0 : length] = '\0';
	if (!strcmp(system, "anon_inodefs")) {
		prepend_name(path, dentry, ':');
		prepend(path, "anon_inode");
	} else if (!strcmp(system, "pidfs")) {
		prepend(path, "anon_inode:[pidfd]");
	} else if (!strcmp(system, "aio") || !strcmp(system, "tmpfs") ||
		   !strcmp(system, "hugetlbfs")) {
		prepend(path, DELETED_MARK);
		prepend_name(path, dentry, '/');
	} else {
		snprintf(number, sizeof(number), ":[%llu]", load_member(path, inode, inode, i_ino));
		prepend(path, number);
		prepend(path, !strcmp(system, "pipefs") ? "pipe" :
			      !strcmp(system, "sockfs") ? "socket" :
							  system);
	}
}

static __always_inline bool is_pseudo_file(struct path_text *path, u64 dentry, u64 root)
{
	u64 operations;

	if (dentry == root || load_member(path, dentry, dentry, d_parent) != dentry)
		return false;
	operations = load_member(path, dentry, dentry, d_op);
	return operations && load_member(path, operations, dentry_operations, d_dname);
}

/* With no @mount, it ends at the top of the file system. */
static __always_inline void climb(struct path_text *path, u64 dentry, u64 mount, u64 root,
				  const struct tapline_mount_layout *layout)
{
	for (int steps = 0; !path->has_failed && !path->is_cut; steps++) {
		u64 parent;

		if (dentry == root) {
			parent = load(path, mount + layout->mnt_parent, sizeof(u64));
			if (parent == mount)
				return;
			dentry = load(path, mount + layout->mnt_mountpoint, sizeof(u64));
			/* The mount may have been moved in between. */
			path->has_failed |= parent !=
					    load(path, mount + layout->mnt_parent, sizeof(u64));
			mount = parent;
			root = load_member(path, mount + layout->mnt, vfsmount, mnt_root);
		} else {
			parent = load_member(path, dentry, dentry, d_parent);
			if (parent == dentry) {
				/* It is cut off from its mount, so what lies above is not known. */
				path->is_cut = mount;
				return;
			}
			prepend_name(path, dentry, '/');
			dentry = parent;
		}
		path->is_cut |= steps == TAPLINE_MAX_PATH_STEPS;
	}
}

static void name_file(struct path_text *path, u64 address, bool is_dentry,
		      const struct tapline_mount_layout *layout)
{
	u64 dentry = is_dentry ? address : load_member(path, address, path, dentry);
	u64 mount = 0, root = 1;
	const char *end;

	if (!is_dentry) {
		mount = load_member(path, address, path, mnt);
		root = load_member(path, mount, vfsmount, mnt_root);
		mount -= layout->mnt;
	}
	if (unlikely(is_pseudo_file(path, dentry, root))) {
		name_pseudo_file(path, dentry);
		return;
	}
	if (unlikely(!load_member(path, dentry, dentry, d_hash.pprev)) &&
	    load_member(path, dentry, dentry, d_parent) != dentry &&
	    load_member(path, dentry, dentry, d_inode))
		prepend(path, DELETED_MARK);
	end = path->start;
	climb(path, dentry, mount, root, layout);
	if (path->start == end)
		prepend(path, "/");
}

static struct walk read_path(const struct tapline_mount_layout *layout, bool is_dentry, u64 address,
			     char *to)
{
	char *end = to + TAPLINE_MAX_STRING;

	for (int tries = 0; tries < PATH_TRIES; tries++) {
		struct path_text path = { .first = to + strlen(CUT_MARK), .start = end };
		unsigned int renames = compat_rename_count();

		/* These two pair with the barriers of write_seqlock() and write_sequnlock(). */
		smp_rmb();
		name_file(&path, address, is_dentry, layout);
		smp_rmb();
		if (unlikely(renames != compat_rename_count() || renames & 1))
			continue;
		if (path.has_failed)
			break;
		if (path.is_cut) {
			path.start -= strlen(CUT_MARK);
			memcpy(path.start, CUT_MARK, strlen(CUT_MARK));
		}
		memmove(to, path.start, end - path.start);
		return (struct walk){ end - path.start, path.is_cut ? TAPLINE_REF_CUT : 0 };
	}
	return unreadable;
}

/* Adds the text at @address, as far as it fits. False if it cannot be read. */
static bool append_text(struct walk *list, char *to, size_t room, u64 address, bool user)
{
	char *aligned = to + round_up((size_t)list->size, sizeof(u64));
	long length = memory_read_text(aligned, address, room + 1, user);

	if (length < 0)
		return false;
	if ((size_t)length > room) {
		length = room;
		list->flags = TAPLINE_REF_CUT;
	}
	memmove(to + list->size, aligned, length);
	list->size += length;
	return true;
}

static struct walk read_list(const struct tapline_value *value, u64 address, char *to,
			     size_t longest)
{
	bool user = value->flags & TAPLINE_VALUE_USER,
	     is_joined = value->kind == TAPLINE_VALUE_STRING;
	size_t step = arch_is_user_address(address) && compat_user_is_32_bit() ? sizeof(u32) :
										 sizeof(u64);
	struct walk list = {};

	for (unsigned int i = 0; !list.flags; i++) {
		size_t start = list.size, marks = is_joined ? !!i : 2;
		u64 text = 0;

		if (!memory_read(&text, address + i * step, step, user))
			return i ? (struct walk){ start, TAPLINE_REF_CUT,
						  list.unreadable_elements } :
				   unreadable;
		if (!text)
			break;
		if (i == TAPLINE_MAX_LIST || start + marks > longest) {
			list.flags = TAPLINE_REF_CUT;
			break;
		}
		if (marks)
			to[list.size++] = is_joined ? ' ' : TAPLINE_ELEMENT_TEXT;
		if (!append_text(&list, to, longest - start - marks, text,
				 user || arch_is_user_address(address))) {
			list.unreadable_elements++;
			if (is_joined)
				list.flags = TAPLINE_REF_CUT;
			else
				to[start] = TAPLINE_ELEMENT_FAULT;
		}
		if (!is_joined)
			to[list.size++] = '\0';
	}
	return list;
}

/* A path ends at its NUL. An abstract name starts with one, and only @bound says where it ends. */
static struct walk read_unix_name(char *name, u64 address, int bound, bool user)
{
	size_t most = sizeof_field(union tapline_sockaddr, local.name);
	long length;

	if (bound >= 0)
		most = min_t(size_t, most, bound);
	length = most ? memory_read_text(name, address, most, user) : 0;
	if (length < 0)
		return unreadable;
	if (length || !most)
		return (struct walk){ length };
	if (bound < 0)
		return (struct walk){ 1, TAPLINE_REF_CUT };
	return memory_read(name, address, most, user) ? (struct walk){ most } : unreadable;
}

/* Formats the @size bytes at @to in place, and returns the length of the text. */
static noinline u32 format_sockaddr(char *to, u32 size)
{
	const size_t room = sizeof(union tapline_sockaddr);
	union tapline_sockaddr address;

	memcpy(&address, to, size);
	switch (address.family) {
	case TAPLINE_FAMILY_INET:
		return snprintf(to, room, "%pI4:%u", address.inet.address,
				ntohs(address.inet.port));
	case TAPLINE_FAMILY_INET6:
		return snprintf(to, room, "[%pI6c]:%u", address.inet6.address,
				ntohs(address.inet6.port));
	case TAPLINE_FAMILY_UNIX:
		size -= sizeof(address.family);
		for (u32 i = 0; i < size; i++)
			to[i] = address.local.name[i] ?: '@';
		return size;
	default:
		return snprintf(to, room, "family:%u", address.family);
	}
}

/* It reads no byte that the family lacks, since the address may end where its page does. */
static struct walk read_sockaddr(const struct tapline_value *value, u64 address, int bound,
				 char *to)
{
	union tapline_sockaddr *copy = (union tapline_sockaddr *)to;
	const int head = sizeof(copy->family);
	bool user = value->flags & TAPLINE_VALUE_USER;
	struct walk walk = { head };

	if ((bound >= 0 && bound < head) || !memory_read(to, address, head, user))
		return unreadable;
	if (copy->family == TAPLINE_FAMILY_UNIX) {
		char *aligned = to + sizeof(u64);

		walk = read_unix_name(aligned, address + head, bound < 0 ? -1 : bound - head, user);
		if (walk.flags & TAPLINE_REF_FAULT)
			return unreadable;
		memmove(to + head, aligned, walk.size);
		walk.size += head;
	} else if (copy->family == TAPLINE_FAMILY_INET || copy->family == TAPLINE_FAMILY_INET6) {
		walk.size = copy->family == TAPLINE_FAMILY_INET ? sizeof(copy->inet) :
								  sizeof(copy->inet6);
		if ((bound >= 0 && (u32)bound < walk.size) ||
		    !memory_read(to + head, address + head, walk.size - head, user))
			return unreadable;
		if (copy->family == TAPLINE_FAMILY_INET6)
			copy->inet6.flow = 0;
	}
	if (value->kind == TAPLINE_VALUE_STRING)
		walk.size = format_sockaddr(to, walk.size);
	return walk;
}

struct walk walk_read(const struct program *program, const struct tapline_value *value, u64 address,
		      int bound, char *to, size_t longest)
{
	struct walk walk;

	if (value->flags & TAPLINE_VALUE_LIST)
		return read_list(value, address, to, min_t(size_t, longest, TAPLINE_MAX_STRING));
	if (value->flags & TAPLINE_VALUE_SOCKADDR)
		walk = read_sockaddr(value, address, bound, to);
	else
		walk = read_path(&program->spec->mount, value->flags & TAPLINE_VALUE_DENTRY,
				 address, to);
	return walk.size > longest ? (struct walk){ longest, TAPLINE_REF_CUT } : walk;
}
