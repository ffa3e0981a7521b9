# SPDX-License-Identifier: GPL-2.0

BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
SHAREDIR ?= $(PREFIX)/share/tapline
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
UNITDIR ?= $(PREFIX)/lib/systemd/system
MODULEDIR ?= /lib/modules/$(KERNEL_RELEASE)/extra

# The others are for modules, and are installed with what they need.
PUBLIC_HEADERS := $(filter-out %/kernel.h %/lttng.h,$(wildcard include/tapline/*.h))
VERSION = $(or $(shell sed -n 's/^\#define TAPLINE_VERSION[ \t]*"\(.*\)"/\1/p' \
	include/tapline/*.h),0)

# These become man pages; the others are for tapline's developers.
MANUAL := $(wildcard docs/guides/*.md docs/reference/*.md) docs/performance.md

.PHONY: install install-user install-cli install-man install-shared-lib install-dev install-kmod \
	install-kernel-api
install: install-user install-kmod ## Install them all (PREFIX=, DESTDIR=, KDIR=)
install-user: install-cli install-shared-lib install-dev ## Install all but the module (PREFIX=, DESTDIR=)
install-user: $(if $(MANDIR),install-man)

install-cli: $(BUILD)/tapline
	$(Q)install -D -t '$(DESTDIR)$(BINDIR)' $<
	$(Q)install -D -m 644 packaging/completion.bash \
		'$(DESTDIR)$(PREFIX)/share/bash-completion/completions/tapline'
	$(Q)install -D -t '$(DESTDIR)$(SHAREDIR)' $(addprefix packaging/boot/,tapline-boot initramfs-hook)
	$(Q)sed -e 's|@BINDIR@|$(BINDIR)|' -e 's|@SHAREDIR@|$(SHAREDIR)|' \
		packaging/boot/tapline.service.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(UNITDIR)/tapline.service'
	$(if $(DESTDIR),,$(Q)mk/check-paths command '$(BINDIR)')

# Made afresh, so that "sudo make install" leaves nothing of root's in the build directory.
install-man: $(BUILD)/tapline $(BUILD)/guarded
	$(Q)umask 022 && packaging/man/generate $^ '$(DESTDIR)$(MANDIR)' $(MANUAL)

# The page is committed, so that it can be read without a build. test_install fails if it is stale.
.PHONY: reference
reference: ## Rewrite docs/reference/library.md from the comments in the public headers
	$(Q)page=$$(packaging/man/library.py include/tapline) && \
		printf '%s\n' "$$page" >docs/reference/library.md

install-shared-lib: $(BUILD)/$(SONAME)
	$(Q)install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $<
	$(if $(DESTDIR),,$(Q)[ "$$(id -u)" != 0 ] || ldconfig)
	$(if $(DESTDIR),,$(Q)mk/check-paths library '$(LIBDIR)' $(SONAME))

install-dev: $(BUILD)/libtapline.a
	$(Q)install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $<
	$(Q)ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libtapline.so'
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/tapline' $(PUBLIC_HEADERS)
	$(Q)sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' -e 's|@LIBRARIES@|$(LIBRARIES)|' mk/libtapline.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/libtapline.pc'

install-kmod: $(call built,kmod) install-kernel-api
	$(Q)install -D -m 644 -t '$(DESTDIR)$(MODULEDIR)' $(MODULE_BUILD)/kmod/out/*.ko
	$(Q)install -D -m 644 $(<D)/out/Module.symvers \
		'$(DESTDIR)$(SHAREDIR)/$(KERNEL_RELEASE).symvers'
	$(if $(DESTDIR),,$(Q)depmod $(KERNEL_RELEASE))

install-kernel-api:
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/tapline' include/tapline/kernel.h
	$(Q)sed 's|\.\./\.\./include|$(shell realpath -ms --relative-to='$(SHAREDIR)' '$(INCLUDEDIR)')|' \
		mk/tapline.mk | install -D -m 644 /dev/stdin '$(DESTDIR)$(SHAREDIR)/tapline.mk'

# What only the lab's guests get.
LAB_MODULE_INSTALLS := $(LAB_MODULE_DIRS:%=install-%)
.PHONY: install-programs install-fixtures $(LAB_MODULE_INSTALLS)
install-fixtures: $(LAB_MODULE_INSTALLS)

$(LAB_MODULE_INSTALLS): install-%: $(MODULE_BUILD)/%/built
	$(Q)install -D -m 644 -t '$(DESTDIR)$(MODULEDIR)' $(<D)/out/*.ko

install-programs: $(PROGRAMS)
	$(if $^,$(Q)install -D -t '$(DESTDIR)$(BINDIR)' $^)
