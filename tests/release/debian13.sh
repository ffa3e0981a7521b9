#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage, as root in an empty directory and in mount and PID namespaces of its own:
#     debian13.sh MIRROR
# Makes a Debian 13 with a user who has sudo, and has that user follow the README.
# shellcheck disable=SC2016 # That user's shell expands them.
set -euo pipefail
trap 'echo "debian13.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR
trap 'rm -rf --one-file-system root' EXIT

as_user() {
	chroot root runuser -l user -c "set -e; cd tapline; $1"
}

debootstrap --variant=minbase --include=sudo,ca-certificates,make trixie root "$1" >/dev/null
# The way to the mirror may need these.
cp -rT /etc/apt/apt.conf.d root/etc/apt/apt.conf.d
cp /etc/hosts root/etc
cp {,root}/etc/ssl/certs/ca-certificates.crt
chroot root useradd -m user
echo 'user ALL=(ALL) NOPASSWD: ALL' >root/etc/sudoers.d/user
mkdir root/home/user/tapline
git -c 'safe.directory=*' -C "$(dirname "$0")/../.." archive HEAD | tar -xC root/home/user/tapline
chroot root chown -R user: /home/user
mount -t proc proc root/proc
trap 'umount root/proc && rm -rf --one-file-system root' EXIT

# This machine's kernel is not Debian 13's, so the build is told of that. Nothing is loaded here.
as_user 'lab/deps build; sudo apt-get install -y linux-headers-amd64' >/dev/null
as_user 'make -j"$(nproc)" WERROR=1 KDIR="$(echo /lib/modules/*/build)"' >log
grep 'The LTTng bridge is left out: lttng-modules is not installed' log
as_user 'sudo make install KDIR="$(echo /lib/modules/*/build)"' >log
diff /dev/null <(grep 'will not' log)
as_user 'sudo tapline --version; /usr/sbin/modinfo -k "$(ls /lib/modules)" -n tapline'
as_user 'sudo make install-user PREFIX=/opt/tapline' >log
test "$(grep -c 'will not' log)" = 2

as_user 'make demo' | tee log
grep -q 'vfs_read__exit' log
