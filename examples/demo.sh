#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What 'make demo' runs in its guest.
# shellcheck disable=SC2016 # $retval is for tapline, not for the shell.
set -euo pipefail

LINES_PER_EVENT=5

# Prints a command as one would type it, then runs it, and shows the first few of each event.
show() {
	local word line='#'
	for word; do
		[[ $word =~ ^[[:alnum:]_./-]+$ ]] || word="'$word'"
		line+=" $word"
	done
	echo "$line"
	"$@" 2>&1 | awk -v limit=$LINES_PER_EVENT '
		$2 ~ /^\[[0-9]+\]$/ && ++seen[$4] > limit { omitted++; next }
		omitted && / hits: / { print "[" omitted " more events not shown]"; omitted = 0 }
		{ print; fflush() }'
}

cd /src/examples/driver
printf '\n== A tracepoint, a function and a return value, by name, on Linux %s\n\n' "$(uname -r)"
show tapline trace 't kfree ptr' 'f kfree object' \
	'f vfs_read%return count $retval if $retval > 0' -- ls

printf '\n== A tracepoint in your own driver (examples/driver): which of 251 jobs were slow?\n\n'
show modprobe widget
show tapline trace \
	't widget_done job->id job->label:string job->route took_ns if job->route != WIDGET_DIRECT' \
	-- sh -c 'for n in $(seq 250); do echo page-$n; done >/dev/widget; echo jam >/dev/widget'

printf "\n'make shell' opens this guest for probes of your own.\n"
