/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A recording's directory: the names of its files, access to them, and reports of their faults. */
#ifndef TAPLINE_RECORDING_DIRECTORY_H
#define TAPLINE_RECORDING_DIRECTORY_H

#include "recording/format.h"
#include "util/error.h"

#define STREAM_NAME_MAX 48

/* When items of several streams have the same time, they are read in this order. */
enum stream_kind {
	STREAM_SNAPSHOTS,
	STREAM_NOTICES,
	STREAM_LOSSES, /* of one cause, on no known CPU */
	STREAM_RING,
};

struct stream_id {
	enum stream_kind kind;
	uint32_t cpu; /* of a ring */
	uint32_t number; /* a ring's level, or the cause of losses */
};

const char *stream_name(struct stream_id id, char name[STREAM_NAME_MAX]);
/* CTF's stream_instance_id, which is unique among the streams of one class. */
uint32_t stream_instance(struct stream_id id);
/* False if no stream has that name. */
bool stream_parse_name(const char *name, struct stream_id *id);

/* Start with @fd -1 and the rest zeroed. */
struct directory {
	char *path;
	int fd;
	bool is_new;
	bool is_claimed;
	bool holds_earlier; /* a recording that is to be replaced */
};

int directory_open(struct directory *directory, const char *path, struct tapline_error **error);
/* For writing: makes it if need be, and locks it. A recording that is in it stays for now. */
int directory_claim(struct directory *directory, const char *path, bool replace,
		    struct tapline_error **error);
/* After a claim, and before any write: removes that recording. */
int directory_clear(struct directory *directory, struct tapline_error **error);
/* Undoes a claim, and whatever has been written since. */
void directory_abandon(struct directory *directory);
void directory_close(struct directory *directory);

/* Whether @path is one of the recording's files, or would be taken for one once it was made. */
bool directory_owns(const struct directory *directory, const char *path);

/* Calls @visit with each entry's name, until one fails. */
int directory_visit(const struct directory *directory,
		    int (*visit)(void *context, const char *name), void *context);

/* Each returns a descriptor or a negative errno. Only a regular file is opened. */
int directory_create_file(const struct directory *directory, const char *name);
int directory_open_file(const struct directory *directory, const char *name);

/* The file appears whole or not at all. @fill returns 0 or a negative errno. */
int directory_put_file(const struct directory *directory, const char *name,
		       int (*fill)(FILE *stream, void *context), void *context,
		       struct tapline_error **error);
/* Explains a failed write. Returns @code. */
int directory_blame(const struct directory *directory, const char *name, int code,
		    struct tapline_error **error);

#define DAMAGE_LINES 8

/* What is wrong with a recording, gathered while the rest of it is read. Start with it zeroed. */
struct damage {
	size_t count;
	char lines[DAMAGE_LINES][160]; /* the first few */
};

PRINTF_LIKE(2) void damage_note(struct damage *damage, const char *format, ...);
/* Returns 0 if there is none, and else -EBADMSG. */
int damage_explain(const struct damage *damage, const char *path, struct tapline_error **error);

#endif
