#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Usage, in an empty directory: source.sh KDIR LTTNG_DIR LTTNG_TRACER
# Installs from a clone and from a tarball into staging directories, and builds against the result.
set -euo pipefail
trap 'echo "source.sh: line $LINENO failed: $BASH_COMMAND" >&2' ERR

kdir=$1 lttng_dir=$2 lttng_tracer=$3 top=$PWD
make=(make -s "-j$(nproc)" "KDIR=$kdir" CFLAGS=-O0 PREFIX=/opt/tapline LTTNG_DIR=
	"XDG_CONFIG_HOME=$top/config")

git clone -q "file://$(realpath "$(dirname "$0")/../..")" clone
"${make[@]}" -C clone all sign dist
"${make[@]}" -C clone install "DESTDIR=$top/from-clone"
test -z "$(git -C clone status --porcelain)"

release=tapline-$("${make[@]}" -C clone version)
tar -xf "clone/build/$release.tar.gz"
diff -r --exclude=.git --exclude=build clone "$release"
"${make[@]}" -C "$release" dist
cmp {clone,"$release"}/"build/$release.tar.gz"

# The sources are the same, so the objects need not be compiled twice.
cp -a clone/build/{obj,modules} "$release/build"
rm -rf clone
"${make[@]}" -C "$release" install "DESTDIR=$top/from-tarball"
diff <(cd from-clone && find . | sort) <(cd from-tarball && find . | sort)
"${make[@]}" -C "$release" install-lttng-dkms "DESTDIR=$top/from-tarball"
mv "$release/examples" .
rm -rf "$release"

prefix=$top/from-tarball/opt/tapline
test "$("$prefix/bin/tapline" --version)" = "${release/-/ }"
test -s "$prefix/share/man/man1/tapline-trace.1"
test "$(modinfo -F signer from-tarball/lib/modules/*/extra/tapline.ko)" = \
	"tapline module signing key"

# shellcheck disable=SC2046 # A list of words.
cc -Wall -Werror examples/programs/failed_opens.c -o failed_opens $(
	PKG_CONFIG_PATH=$prefix/lib/pkgconfig pkg-config --cflags --libs libtapline \
		"--define-variable=libdir=$prefix/lib" "--define-variable=includedir=$prefix/include")
[[ $(nm -D failed_opens) == *" U tapline_session_arm@LIBTAPLINE_0"* ]]

make -s -C "$kdir" "M=$top/examples/last_irq" "TAPLINE_MK=$prefix/share/tapline/tapline.mk" modules
test "$(modinfo -F depends examples/last_irq/last_irq.ko)" = tapline

# As DKMS would build the bridge. Building LTTng itself would take a guest hours.
cd from-tarball/usr/src/tapline-lttng-*
LTTNG_DIR=$lttng_dir LTTNG_TRACER=$lttng_tracer ./build-bridge "${kdir##*/linux-headers-}" "$kdir" \
	"TAPLINE_MK=$prefix/share/tapline/tapline.mk" -s
[[ $(modinfo -F depends kmod/lttng/tapline_lttng.ko) == *lttng-tracer* ]]
