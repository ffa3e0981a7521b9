#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What 'make demo-lttng' runs in its guest.
# shellcheck disable=SC2016 # $retval is for tapline, not for the shell.
set -euo pipefail

# Prints a command line, then runs it.
show() {
	echo "# $1"
	eval "$1"
}

cd /tmp
printf '\n== A driver that was built with CONFIG_WIDGET_LTTNG=y (examples/driver)\n\n'
show 'lttng-sessiond --daemonize --quiet'
show 'modprobe widget'
show 'lttng list -k | grep widget'

printf "\n== With no rebuild: events that LTTng lacks, and a function's arguments and result\n\n"
show "tapline add --lttng 'io_uring:*'"
show "tapline add --lttng 'f:widget/reset widget_reset%return label=job->label:string ret=\$retval'"
show "lttng list -k | grep -E 'io_uring_c|widget'"

printf '\n== They are recorded and read like any other\n\n'
show 'lttng -q create demo --output /tmp/trace'
show "lttng -q enable-event -k 'widget_*'"
show 'lttng -q add-context -k -t procname'
show 'lttng -q start'
show 'echo page-1 >/dev/widget; echo jam >/dev/widget'
show 'lttng -q destroy'
show 'babeltrace2 --no-delta /tmp/trace'

printf "\n'make shell LTTNG=1' opens this guest; docs/guides/lttng.md is the guide.\n"
