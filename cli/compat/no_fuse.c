// SPDX-License-Identifier: GPL-2.0
#include "cli.h"
#include "compat/compat.h"

int serve_program(const char *dialect __attribute__((unused)), char **argv __attribute__((unused)))
{
	return fail("compat needs libfuse3, and this tapline was built without it; install "
		    "libfuse3-dev (Debian) or fuse3-devel (Fedora), and build again");
}
