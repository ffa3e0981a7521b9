#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage, in a guest: packages.sh DIRECTORY
# Installs the packages in /out, uses them and removes them. The kernel's headers are in
# /out/headers.img, and expect to be in DIRECTORY.
set -eEuo pipefail
trap 'echo "packages.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR
grep -qw tapline_lab=1 /proc/cmdline

modules=/lib/modules/$(uname -r)
packages=(tapline tapline-dkms libtapline0 libtapline-dev)

step() {
	echo "== $1 (at $SECONDS s)"
}

trace_a_read() {
	tapline trace -o events 'f vfs_read count if count == 4321' -- \
		dd if=/dev/zero of=/dev/null bs=4321 count=1
	grep ' dd-.* vfs_read__entry: count=4321$' events
}

# The guest becomes a Debian with headers and a package database.
modprobe loop
mkdir -p "$1" /var/lib/{dkms,dpkg/{info,updates}} /var/log /run /usr/src
mount -o ro,loop /out/headers.img "$1"
ln -s "$1/usr/src/linux-headers-$(uname -r)" /usr/src
ln -s "/usr/src/linux-headers-$(uname -r)" "$modules/build"
mount -t securityfs securityfs /sys/kernel/security
cp /out/status /var/lib/dpkg
sed -n 's|^Package: \(.*\)|/var/lib/dpkg/info/\1.list|p' /out/status | xargs touch
# Under emulation depmod would take minutes over them.
mount -t tmpfs none "$modules/kernel"
# Debug information would only be stripped again.
export KCFLAGS=-g0 DEBIAN_FRONTEND=noninteractive
cd /tmp

step "before DKMS"
dpkg -i /out/tapline_*.deb
[[ $(tapline doctor) == *"neither loaded nor installed"*"Install tapline-dkms"* ]]
trace_a_read
test ! -e /sys/module/tapline

step "installing"
dpkg -i /out/{tapline-dkms,libtapline0,libtapline-dev}_*.deb ||
	{ cat /var/lib/dkms/tapline/*/build/make.log && false; }
[[ $(dkms status tapline) == *": installed" ]]
test "$(modinfo -F signer tapline)" = "DKMS module signing key"
tapline doctor

step "tracing"
trace_a_read
test -e /sys/module/tapline

step "a client of the library"
# shellcheck disable=SC2046 # A list of words.
gcc /usr/share/doc/libtapline-dev/examples/failed_opens.c $(pkgconf --cflags --libs libtapline)
mkfifo notices
./a.out >opens 2>notices &
read -r <notices
cat /no/such/file 2>/dev/null || kill -INT $!
wait $!
grep ' /no/such/file: No such file' opens

step "a client of the module"
cp -r /usr/share/doc/tapline-dkms/examples/last_irq .
make -s -C "$modules/build" M=/tmp/last_irq modules
insmod last_irq/last_irq.ko
[[ $(tapline status) == *"module last_irq"* ]]
rmmod last_irq tapline

step "a key that is not enrolled"
echo integrity >/sys/kernel/security/lockdown
[[ $(tapline trace --engine module 'f vfs_read' -- true 2>&1 || true) == \
	*'does not know the key "DKMS module signing key"'*"mokutil --import"* ]]
trace_a_read

step "removing"
test -s /usr/share/man/man1/tapline-trace.1.gz
test -s /usr/share/bash-completion/completions/tapline
dpkg --purge "${packages[@]}"
left=$(find /etc /usr/{bin,include,share,src,lib/x86_64-linux-gnu} "$modules" /var/lib/dkms \
	-iname '*tapline*')
diff /dev/null <(printf %s "$left")
