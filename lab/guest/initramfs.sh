#!/busybox sh
# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0
# Stacks the three disks under a writable layer in memory. Should a step fail, the kernel panics
# and QEMU exits.
set -e

/busybox mkdir -p /dev /vda /vdb /vdc /memory /root
/busybox mount -t devtmpfs dev /dev
for module in /modules/*; do
	# Some are alternatives that need a particular CPU.
	/busybox insmod "$module" 2>/dev/null || true
done
for disk in vda vdb vdc; do
	/busybox mount -t erofs -o ro /dev/$disk /$disk
done
/busybox mount -t tmpfs -o mode=755 memory /memory
/busybox mkdir /memory/upper /memory/work
/busybox mount -t overlay -o lowerdir=/vdc:/vdb:/vda,upperdir=/memory/upper,workdir=/memory/work \
	root /root
/busybox mount --move /dev /root/dev
/busybox cp /busybox /root/lab/busybox
exec /busybox switch_root /root /lab/busybox sh /lab/init
