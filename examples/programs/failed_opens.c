// SPDX-License-Identifier: GPL-2.0
/*
 * A client of libtapline: prints each file that a process fails to open, until Ctrl-C.
 *
 *   cc failed_opens.c $(pkg-config --cflags --libs libtapline) -o failed_opens
 */
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include <tapline/tapline.h>

#define PROBE "f do_sys_openat2%return filename:ustring $retval if $retval < 0"

enum {
	FILENAME,
	RETVAL
};

static volatile sig_atomic_t is_stopping;

static void stop(int signal_number)
{
	is_stopping = signal_number;
}

static int print_event(void *context __attribute__((unused)), const struct tapline_event *event)
{
	char name[4096] = "(unreadable)";
	const void *bytes;
	uint64_t result;
	size_t size;

	if (tapline_event_bytes(event, FILENAME, &bytes, &size) >= 0)
		snprintf(name, sizeof(name), "%.*s", (int)size, (const char *)bytes);
	if (tapline_event_integer(event, RETVAL, &result))
		return 0;
	printf("%" PRIu32 " ", tapline_event_pid(event));
	/* A file's name could hold escape sequences. */
	tapline_print_text(name, stdout);
	printf(": %s\n", strerror((int)-result));
	return 0;
}

static int print_gap(void *context __attribute__((unused)), const struct tapline_gap *gap)
{
	printf("lost %" PRIu64 " (%s)\n", tapline_gap_count(gap), tapline_gap_cause(gap));
	return 0;
}

static int read_until_stopped(struct tapline_session *session, struct tapline_error **error)
{
	const struct tapline_handlers handlers = {
		.size = sizeof(handlers),
		.event = print_event,
		.gap = print_gap,
	};

	signal(SIGINT, stop);
	fputs("tracing; Ctrl-C ends it\n", stderr);
	while (!is_stopping) {
		int result = tapline_session_read(session, &handlers, error);

		if (result)
			return result;
		fflush(stdout);
		usleep(tapline_session_pause(session) / 1000);
	}
	return tapline_session_drain(session, &handlers, error);
}

int main(void)
{
	struct tapline_session *session = NULL;
	struct tapline_probes *probes = NULL;
	struct tapline_target *target = NULL;
	struct tapline_error *error = NULL;
	bool has_failed = tapline_target_create(NULL, &target, &error) ||
			  tapline_probes_create(target, NULL, &probes) ||
			  tapline_probes_add(probes, PROBE, &error) ||
			  tapline_session_create(NULL, &session, &error) ||
			  tapline_session_add(session, tapline_probes_get(probes, 0), &error) ||
			  tapline_session_arm(session, &error) ||
			  read_until_stopped(session, &error);

	if (has_failed)
		tapline_error_print(error, "failed_opens", stderr);
	tapline_error_destroy(error);
	tapline_session_destroy(session);
	tapline_probes_destroy(probes);
	tapline_target_destroy(target);
	return has_failed;
}
