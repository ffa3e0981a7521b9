// SPDX-License-Identifier: LGPL-2.1-or-later
/* The type :path. */
#include "compile/compiler.h"
#include "kernel/find/user_sites.h"
#include "util/cleanup.h"

static int find_offset(struct compiler *c, struct type type, const char *name,
		       struct text_span span, uint16_t *offset)
{
	struct member member;

	if (!type_find_member(type, name, &member))
		return FAIL(c, NO_SUCH_MEMBER, span, type_name(type), name);
	*offset = member.bit_offset / 8;
	return 0;
}

static int describe_mounts(struct compiler *c, struct text_span span)
{
	struct tapline_mount_layout *layout = &c->builder.header.mount;
	struct type mount;
	int err = find_kernel_struct(c, "mount", span, &mount);

	if (!err)
		err = find_offset(c, mount, "mnt", span, &layout->mnt);
	if (!err)
		err = find_offset(c, mount, "mnt_parent", span, &layout->mnt_parent);
	return err ?: find_offset(c, mount, "mnt_mountpoint", span, &layout->mnt_mountpoint);
}

static int select_path_of_file(struct compiler *c, struct text_span span, struct datum *datum)
{
	uint16_t offset = 0;
	struct type file;
	int err = find_kernel_struct(c, "file", span, &file) ?:
			  find_offset(c, file, "f_path", span, &offset);

	datum->offset += offset;
	return err;
}

int finish_path(struct compiler *c, struct text_span span, struct value *value)
{
	struct datum *datum = &value->datum;
	bool is_pointer = datum->shape.kind == SHAPE_POINTER;
	const char *name = type_name(is_pointer ? datum->shape.inner : datum->shape.type);
	bool is_file = !strcmp(name, "file"), is_dentry = !strcmp(name, "dentry");
	int err = 0;

	if ((!is_file && !is_dentry && strcmp(name, "path") != 0) ||
	    target_user_file_of(c->target, is_pointer ? datum->shape.inner : datum->shape.type) ||
	    (!is_pointer && datum->storage != STORAGE_MEMORY))
		return FAIL_SHAPE(c, HAS_NO_PATH, span, &datum->shape);
	if (is_pointer)
		err = follow_pointer(c, span, shape_word(), datum);
	if (!err && is_file)
		err = select_path_of_file(c, span, datum);
	if (!err && !is_dentry)
		err = describe_mounts(c, span);
	if (err)
		return err;
	datum_take_address(datum);
	value->form.kind = TAPLINE_VALUE_STRING;
	value->form.flags = is_dentry ? TAPLINE_VALUE_DENTRY : TAPLINE_VALUE_PATH;
	value->format = FIELD_STRING;
	return 0;
}
