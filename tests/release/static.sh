#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage, in a guest: static.sh
# Traces with /out/tapline: first from a root that has no other file, and then with the modules.
set -eEuo pipefail
trap 'echo "static.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR
grep -qw tapline_lab=1 /proc/cmdline

read_4321=(/busybox dd if=/dev/zero of=/dev/null bs=4321 count=1)
mkdir -p /tmp/target/{dev,proc,sys}
cd /tmp/target
cp /out/tapline /lab/busybox .
for directory in dev proc sys; do
	mount --rbind /$directory $directory
done
chroot . /tapline doctor
chroot . /tapline trace --format json 'f vfs_read count if count == 4321' -- "${read_4321[@]}" >events
grep '"count":4321' events
grep '"summary".*"engine":"bpf"' events
chroot . /tapline record -o /hunt 'syscall read count if count == 4321' -- "${read_4321[@]}"
chroot . /tapline report /hunt | grep ' count=4321$'

# It has no libkmod. Still it finds a module's file, by its name and by what it exports.
[[ $(./tapline check 'f demo_a:demo_poll n' 2>&1 || true) == *--wait* ]]
[[ $(./tapline check 'f fat_search_long' 2>&1 || true) == *"module fat"* ]]
modprobe demo_a
./tapline trace 'f demo_poll n' -- sh -c 'echo poll 77 >/proc/demo_a' | grep ' n=77$'

if modinfo tapline >/dev/null 2>&1; then
	test -e /dev/tapline
	rmmod tapline
	[[ $(./tapline doctor) == *"tapline.ko is installed, and will be loaded"* ]]
	echo 1 >/sys/module/module/parameters/sig_enforce
	[[ $(./tapline trace 'f vfs_read' -d 0.1 -o /dev/null 2>&1) == *"eBPF"*"is unsigned"* ]]
fi
