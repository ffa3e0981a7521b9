// SPDX-License-Identifier: GPL-2.0
/* Each file is the root of a FUSE mount of its own. One thread serves them all, and the signals. */
#define FUSE_USE_VERSION 35

#include <errno.h>
#include <fuse_lowlevel.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli.h"
#include "compat/compat.h"
#include "program.h"
#include "stop.h"

#define FILE_COUNT (TAPLINE_COMPAT_README + 1)
/* FUSE may have cut a write of this size out of a longer one, in the middle of a line. */
#define LONG_WRITE 65536

struct served_file {
	struct tapline_compat *compat;
	enum tapline_compat_file id;
	struct stat status;
	struct fuse_session *session;
	struct fuse_buf buffer;
};

/* What one open file is reading: the text as it was when that began. */
struct snapshot {
	char *text;
	size_t size;
};

static struct snapshot *snapshot_of(const struct fuse_file_info *info)
{
	return (struct snapshot *)(uintptr_t)info->fh;
}

static void get_status(fuse_req_t request, fuse_ino_t inode __attribute__((unused)),
		       struct fuse_file_info *info __attribute__((unused)))
{
	const struct served_file *file = fuse_req_userdata(request);

	fuse_reply_attr(request, &file->status, 0);
}

/* As in tracefs, truncate() and touch change nothing. */
static void set_status(fuse_req_t request, fuse_ino_t inode, struct stat *wanted, int which,
		       struct fuse_file_info *info)
{
	struct served_file *file = fuse_req_userdata(request);

	if (which & FUSE_SET_ATTR_MODE)
		file->status.st_mode = wanted->st_mode;
	if (which & FUSE_SET_ATTR_UID)
		file->status.st_uid = wanted->st_uid;
	if (which & FUSE_SET_ATTR_GID)
		file->status.st_gid = wanted->st_gid;
	get_status(request, inode, info);
}

static void open_file(fuse_req_t request, fuse_ino_t inode __attribute__((unused)),
		      struct fuse_file_info *info)
{
	const struct served_file *file = fuse_req_userdata(request);
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
	int err = snapshot ? 0 : -ENOMEM;

	if (!err && (info->flags & O_TRUNC) && (info->flags & O_ACCMODE) != O_RDONLY)
		err = tapline_compat_truncate(file->compat, file->id);
	info->fh = (uintptr_t)snapshot;
	info->direct_io = true;
	if (err)
		fuse_reply_err(request, -err);
	if (err || fuse_reply_open(request, info))
		free(snapshot);
}

static void release_file(fuse_req_t request, fuse_ino_t inode __attribute__((unused)),
			 struct fuse_file_info *info)
{
	free(snapshot_of(info)->text);
	free(snapshot_of(info));
	fuse_reply_err(request, 0);
}

static void read_file(fuse_req_t request, fuse_ino_t inode __attribute__((unused)), size_t size,
		      off_t offset, struct fuse_file_info *info)
{
	const struct served_file *file = fuse_req_userdata(request);
	struct snapshot *snapshot = snapshot_of(info);
	size_t start;

	if (!offset || !snapshot->text) {
		char *text;
		int err = tapline_compat_read(file->compat, file->id, &text);

		if (err) {
			fuse_reply_err(request, -err);
			return;
		}
		free(snapshot->text);
		*snapshot = (struct snapshot){ text, strlen(text) };
	}
	start = (size_t)offset < snapshot->size ? (size_t)offset : snapshot->size;
	fuse_reply_buf(request, snapshot->text + start,
		       size < snapshot->size - start ? size : snapshot->size - start);
}

static void write_file(fuse_req_t request, fuse_ino_t inode __attribute__((unused)),
		       const char *data, size_t size, off_t offset __attribute__((unused)),
		       struct fuse_file_info *info __attribute__((unused)))
{
	const struct served_file *file = fuse_req_userdata(request);
	const char *newline = size >= LONG_WRITE ? memrchr(data, '\n', size) : NULL;
	size_t taken = newline ? (size_t)(newline - data) + 1 : size;
	int err = tapline_compat_write(file->compat, file->id, data, taken);

	if (err)
		fuse_reply_err(request, -err);
	else
		fuse_reply_write(request, taken);
}

static const struct fuse_lowlevel_ops operations = {
	.getattr = get_status,
	.setattr = set_status,
	.open = open_file,
	.release = release_file,
	.read = read_file,
	.write = write_file,
};

static int start_session(struct served_file *file, const struct mounts *mounts)
{
	const char *name = tapline_compat_file_name(file->id);
	char *words[] = { "tapline", NULL }, path[32];
	struct fuse_args arguments = FUSE_ARGS_INIT(1, words);
	int device, status = mounts_cover(mounts, name, &device, &file->status);

	if (status)
		return status;
	file->session = fuse_session_new(&arguments, &operations, sizeof(operations), file);
	fuse_opt_free_args(&arguments);
	/* That is how libfuse takes over a device that is mounted already. */
	snprintf(path, sizeof(path), "/dev/fd/%d", device);
	if (file->session && !fuse_session_mount(file->session, path))
		return STATUS_OK;
	close(device);
	return fail("cannot serve %s", name);
}

/* What the program left running gets the kernel's own file from then on. */
static void end_session(struct served_file *file, const struct mounts *mounts)
{
	if (!file->session)
		return;
	mounts_uncover(mounts, tapline_compat_file_name(file->id));
	fuse_session_destroy(file->session);
	free(file->buffer.mem);
}

/* False once nothing more can come. */
static bool serve_request(struct served_file *file)
{
	int size = fuse_session_receive_buf(file->session, &file->buffer);

	if (size > 0)
		fuse_session_process_buf(file->session, &file->buffer);
	return size > 0 || size == -EINTR || size == -EAGAIN;
}

/* No signal ends the serving, since a script may well delete its events in a trap. */
static void pass_on_signal(int signals, const struct program *program)
{
	struct signalfd_siginfo info;
	bool has_it_already;

	if (read(signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGCHLD)
		return;
	has_it_already = info.ssi_code == SI_KERNEL && info.ssi_signo != SIGHUP &&
			 getpgid(program->pid) == getpgrp();
	if (!has_it_already)
		kill(program->pid, (int)info.ssi_signo);
}

static int serve(struct served_file *files, int signals, const struct program *program)
{
	struct pollfd waits[FILE_COUNT + 1] = { [FILE_COUNT] = { signals, POLLIN, 0 } };

	for (size_t i = 0; i < FILE_COUNT; i++)
		waits[i] = (struct pollfd){ fuse_session_fd(files[i].session), POLLIN, 0 };
	while (!program_has_exited(program)) {
		if (RETRY_ON_EINTR(poll(waits, ARRAY_SIZE(waits), -1)) < 0)
			return fail("cannot serve %s: %m", program->name);
		for (size_t i = 0; i < FILE_COUNT; i++)
			if (waits[i].revents && !serve_request(&files[i]))
				waits[i].fd = -1;
		if (waits[FILE_COUNT].revents)
			pass_on_signal(signals, program);
	}
	return STATUS_OK;
}

static int run_program(struct served_file *files, struct program *program, char **argv)
{
	static const int numbers[] = {
		SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2
	};
	int signals, status;
	sigset_t set;

	sigemptyset(&set);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		sigaddset(&set, numbers[i]);
	stop_install();
	sigprocmask(SIG_BLOCK, &set, NULL);
	signals = signalfd(-1, &set, SFD_CLOEXEC);
	if (signals < 0)
		return fail("cannot start %s: %m", argv[0]);
	status = program_fork(program, argv);
	if (!status) {
		program_start(program);
		status = serve(files, signals, program);
	}
	close(signals);
	return status;
}

static int serve_in(const struct mounts *mounts, const char *dialect, char **argv)
{
	const struct tapline_compat_options options = {
		.size = sizeof(options),
		.dialect = dialect,
		.tracefs = mounts->directories[0],
		.warn = print_warning,
	};
	struct served_file files[FILE_COUNT] = { 0 };
	struct tapline_error *error = NULL;
	struct program program = { 0 };
	struct tapline_compat *compat;
	int status = STATUS_OK, program_status;

	if (tapline_compat_create(&options, &compat, &error))
		return fail_with(error);
	for (size_t i = 0; !status && i < FILE_COUNT; i++) {
		files[i] = (struct served_file){ .compat = compat, .id = i };
		status = start_session(&files[i], mounts);
	}
	if (!status)
		status = run_program(files, &program, argv);
	for (size_t i = 0; i < FILE_COUNT; i++)
		end_session(&files[i], mounts);
	tapline_compat_destroy(compat);
	program_stop(&program);
	program_status = program_wait(&program);
	return status ?: program_status;
}

int serve_program(const char *dialect, char **argv)
{
	struct mounts mounts;
	int status = mounts_enter(&mounts);

	if (!status)
		status = serve_in(&mounts, dialect, argv);
	mounts_release(&mounts);
	return status;
}
