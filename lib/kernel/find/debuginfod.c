// SPDX-License-Identifier: LGPL-2.1-or-later
/*
 * Asks a debuginfod server for a build's DWARF. elfutils' client brings in curl and dozens of other
 * libraries, so it is loaded only when a server has been named.
 */
#include <dlfcn.h>
#include <sys/auxv.h>

#include "kernel/find/debug_files.h"
#include "util/cleanup.h"

#define CLIENT_LIBRARY "libdebuginfod.so.1"
#define SERVERS_VARIABLE "DEBUGINFOD_URLS"

struct client_calls {
	void *(*begin)(void);
	int (*find_debuginfo)(void *client, const unsigned char *id, int size, char **path);
	void (*end)(void *client);
};

/* It stays loaded, since curl does not survive being unloaded. */
static bool load_client(struct client_calls *calls)
{
	void *library = dlopen(CLIENT_LIBRARY, RTLD_LAZY);

	if (!library)
		return false;
	calls->begin = dlsym(library, "debuginfod_begin");
	calls->find_debuginfo = dlsym(library, "debuginfod_find_debuginfo");
	calls->end = dlsym(library, "debuginfod_end");
	return calls->begin && calls->find_debuginfo && calls->end;
}

static int ask(const struct client_calls *calls, const struct build_id *id, char **path)
{
	void *client = calls->begin();
	int result;

	if (!client)
		return -ENOMEM;
	result = calls->find_debuginfo(client, id->bytes, (int)id->size, path);
	calls->end(client);
	return result;
}

/*
 * The client takes its servers only from the environment, where distributions put their own. Those
 * must not be asked, and the traced command must get the variable as it was.
 */
static int ask_only(const char *servers, const struct client_calls *calls,
		    const struct build_id *id, char **path)
{
	const char *usual = getenv(SERVERS_VARIABLE);
	AUTO_FREE char *saved = usual ? strdup(usual) : NULL;
	int result;

	if ((usual && !saved) || setenv(SERVERS_VARIABLE, servers, true))
		return -ENOMEM;
	result = ask(calls, id, path);
	if (saved)
		setenv(SERVERS_VARIABLE, saved, true);
	else
		unsetenv(SERVERS_VARIABLE);
	return result;
}

char *debuginfod_fetch(const char *servers, const struct build_id *id, const char **trouble)
{
	struct client_calls calls;
	char *path = NULL;
	int fd;

	/* In a static program, the client would bring a second libc, with an environment of its own. */
	if (!getauxval(AT_BASE)) {
		*trouble = "a static build cannot load elfutils' client";
		return NULL;
	}
	if (!load_client(&calls)) {
		*trouble = "elfutils' client, " CLIENT_LIBRARY ", is not installed";
		return NULL;
	}
	fd = ask_only(servers, &calls, id, &path);
	if (fd < 0) {
		*trouble = fd == -ENOENT ? "it has no such build" : strerror(-fd);
		return NULL;
	}
	close(fd);
	return path;
}
