#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# What 'make demo' runs in its guest.
# shellcheck disable=SC2016 # $retval is for tapline, not for the shell.
set -euo pipefail

LINES_AT_EACH_END=12

# Prints a command as one would type it, then runs it, and shortens a long output.
show() {
	local word line='#'
	for word; do
		[[ $word =~ ^[[:alnum:]_./-]+$ ]] || word="'$word'"
		line+=" $word"
	done
	echo "$line"
	"$@" 2>&1 | awk -v n=$LINES_AT_EACH_END '
		NR <= n { print; fflush(); next }
		{ kept[NR] = $0; delete kept[NR - n] }
		END {
			if (NR > 2 * n) print "[... " NR - 2 * n " more lines ...]"
			for (i = NR - n + 1; i <= NR; i++) if (i in kept) print kept[i]
		}'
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
