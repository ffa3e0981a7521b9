// SPDX-License-Identifier: GPL-2.0
/* A program as written for the first release. Usage: client BTF_FILE RECORDING */
#include <inttypes.h>
#include <unistd.h>

#include <tapline/tapline.h>

static int compile(const char *btf_file, struct tapline_error **error)
{
	struct tapline_target_options options = { .size = sizeof(options), .btf_file = btf_file };
	struct tapline_probe_options asked = { .size = sizeof(asked), .duration = true };
	const struct tapline_probe *probe;
	struct tapline_target *target;
	struct tapline_probes *probes;

	if (tapline_target_create(&options, &target, error) ||
	    tapline_probes_create(target, &asked, &probes) ||
	    tapline_probes_add(probes, "f vfs_read%return count", error))
		return 1;
	probe = tapline_probes_get(probes, 0);
	printf("%s %s", tapline_probe_source(probe), tapline_probe_name(probe));
	for (size_t i = 0; i < tapline_probe_field_count(probe); i++)
		printf(" %s", tapline_probe_field_label(probe, i));
	printf("\n");
	tapline_probes_destroy(probes);
	tapline_target_destroy(target);
	return fflush(stdout);
}

static int print_event(void *printer, const struct tapline_event *event)
{
	return tapline_printer_event(printer, event);
}

static int report(const char *path, struct tapline_error **error)
{
	struct tapline_printer_options options = { .size = sizeof(options), .json = true };
	struct tapline_handlers handlers = { .size = sizeof(handlers), .event = print_event };
	struct tapline_recording *recording;
	struct tapline_printer *printer;

	if (tapline_recording_open(path, &recording, error) ||
	    tapline_printer_create(STDOUT_FILENO, &options, &printer))
		return 1;
	tapline_printer_use_recording(printer, recording);
	handlers.context = printer;
	if (tapline_recording_read(recording, &handlers, error) || tapline_printer_flush(printer))
		return 1;
	printf("%" PRIu64 " hits\n", tapline_tally_number(tapline_recording_tally(recording),
							  TAPLINE_TALLY_ALL, TAPLINE_TALLY_HITS));
	tapline_printer_destroy(printer);
	tapline_recording_close(recording);
	return 0;
}

int main(int argc, char **argv)
{
	struct tapline_error *error = NULL;

	if (argc == 3 && !compile(argv[1], &error) && !report(argv[2], &error))
		return 0;
	tapline_error_print(error, "client", stderr);
	return 1;
}
