# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0
# Process 1: runs /lab/command, or a shell if there is none, and leaves its status in /out.
# The static busybox does the work because it starts several times faster under emulation.
set -e

mkdir -p /dev/pts /dev/shm /src /out
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t devpts -o ptmxmode=666 pts /dev/pts
mount -t tmpfs shm /dev/shm
mount -t tmpfs tmp /tmp
mount -t tracefs tracefs /sys/kernel/tracing
mount -t debugfs debugfs /sys/kernel/debug
mount -t 9p -o ro,version=9p2000.L,msize=512000,cache=loose src /src
mount -t 9p -o version=9p2000.L,msize=512000 out /out
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr
ip link set lo up

# The boot is over once each CPU's timer has been seen to work.
for cpu in $(seq 0 $(($(grep -c ^processor /proc/cpuinfo) - 1))); do
	taskset -c "$cpu" sleep 0.01
done
: >/out/.booted
rm /out/.watchdog

export PATH=/usr/local/bin:/usr/bin:/usr/sbin HOME=/root LANG=C.UTF-8
# shellcheck source=/dev/null
. /lab/environment
cd /src
set +e

if [ -e /lab/command ]; then
	# A port can be opened only once, and commands expect /dev/stdout to work.
	mkfifo /lab/output
	cat /lab/output >"$(echo /dev/vport*p1)" &
	relay=$!
	setsid /bin/bash /lab/command </dev/null >/lab/output 2>&1
	status=$?
	# What the command left running would hold the relay open.
	for process in /proc/[0-9]*; do
		[ "${process#/proc/}" = $relay ] || kill -KILL "${process#/proc/}" 2>/dev/null
	done
	wait $relay
else
	setsid -c /bin/bash --rcfile /lab/bashrc 0<>/dev/hvc0 >&0 2>&0
	status=$?
fi

echo $status >/out/.status
poweroff -nf
