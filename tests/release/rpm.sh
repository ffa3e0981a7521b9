#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage, in a directory with the RPM packages: rpm.sh KDIR
# Installs them under a root of their own, without their scripts, and uses what they put there.
set -euo pipefail
trap 'echo "rpm.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

# Only the directories that rpm adds for build ids may be in two packages.
mkdir root
for package in ./*.rpm; do
	rpm2archive - <"$package" | tar -xzC root
	rpm -qlp "$package"
done | sed /^.usr.lib..build-id/d | sort | uniq -d | diff /dev/null -

version=$(rpm -qp --qf '%{version}' tapline-dkms-*.rpm)
test "$(root/usr/bin/tapline --version)" = "tapline $version"
grep -qx ExecStart=/usr/share/tapline/tapline-boot.start root/usr/lib/systemd/system/tapline.service
[[ $(rpm -qp --requires tapline-"$version"-*.rpm) == *libbpf.so.1* ]]
for name in tapline tapline-lttng; do
	[[ $(rpm -qp --scripts $name-dkms-*.rpm) == *"dkms remove --all $name/$version"* ]]
	[[ $(rpm -qp --scripts $name-dkms-*.rpm) == *"dkms install $name/$version"* ]]
	grep -qx "PACKAGE_VERSION=.$version." "root/usr/src/$name-$version/dkms.conf"
done
make -s "-j$(nproc)" -C "$1" "M=$PWD/root/usr/src/tapline-$version/kmod" KCFLAGS=-g0 modules
test "$(modinfo -F version "root/usr/src/tapline-$version/kmod/tapline.ko")" = "$version"
