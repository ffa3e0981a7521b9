// SPDX-License-Identifier: GPL-2.0
/* Usage: event_cycles COUNT PROBE...   Adds the probes and deletes all events, COUNT times. */
#include <stdlib.h>

#include <tapline/tapline.h>

static int run(struct tapline_probes *probes, long count, char **lines,
	       struct tapline_error **error)
{
	int err = 0;

	while (!err && *lines)
		err = tapline_probes_add(probes, *lines++, error);
	while (!err && count--) {
		err = tapline_registry_add(probes, NULL, error);
		if (!err)
			err = tapline_registry_delete_all(error);
	}
	return err;
}

int main(int argc, char **argv)
{
	struct tapline_error *error = NULL;
	struct tapline_probes *probes = NULL;
	struct tapline_target *target = NULL;
	int err;

	if (argc < 3)
		return 2;
	err = tapline_target_create(NULL, &target, &error);
	if (!err)
		err = tapline_probes_create(target, NULL, &probes);
	if (!err)
		err = run(probes, strtol(argv[1], NULL, 10), argv + 2, &error);
	if (error)
		tapline_error_print(error, argv[0], stderr);
	tapline_error_destroy(error);
	tapline_probes_destroy(probes);
	tapline_target_destroy(target);
	return err != 0;
}
