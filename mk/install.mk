# SPDX-License-Identifier: GPL-2.0

BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
SHAREDIR ?= $(PREFIX)/share/tapline
INCLUDEDIR ?= $(PREFIX)/include
MODULEDIR ?= /lib/modules/$(KERNEL_RELEASE)/extra

# uapi.h is private to one version of the library and the module.
PUBLIC_HEADERS := $(filter-out %/uapi.h %/kernel.h,$(wildcard include/tapline/*.h))
VERSION = $(or $(shell sed -n 's/^\#define TAPLINE_VERSION[ \t]*"\(.*\)"/\1/p' \
	include/tapline/*.h),0)

.PHONY: install install-cli install-lib install-kmod
install: install-cli install-lib install-kmod ## Install them all (PREFIX=, DESTDIR=, KDIR=)

install-cli: $(BUILD)/tapline
	$(Q)install -D -t '$(DESTDIR)$(BINDIR)' $<

install-lib: $(BUILD)/libtapline.a $(BUILD)/$(SONAME)
	$(Q)install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $^
	$(Q)ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libtapline.so'
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/tapline' $(PUBLIC_HEADERS)
	$(Q)sed -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@INCLUDEDIR@|$(INCLUDEDIR)|' \
		-e 's|@VERSION@|$(VERSION)|' -e 's|@LIBRARIES@|$(LIBRARIES)|' mk/libtapline.pc.in | \
		install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/libtapline.pc'
	$(if $(DESTDIR),,$(Q)[ "$$(id -u)" != 0 ] || ldconfig)

install-kmod: $(call built,kmod)
	$(Q)install -D -m 644 -t '$(DESTDIR)$(MODULEDIR)' $(MODULE_BUILD)/kmod/out/*.ko
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/tapline' include/tapline/kernel.h
	$(Q)install -D -m 644 $(<D)/out/Module.symvers \
		'$(DESTDIR)$(SHAREDIR)/$(KERNEL_RELEASE).symvers'
	$(Q)sed 's|\.\./\.\./include|$(shell realpath -ms --relative-to='$(SHAREDIR)' '$(INCLUDEDIR)')|' \
		mk/tapline.mk | install -m 644 /dev/stdin '$(DESTDIR)$(SHAREDIR)/tapline.mk'
	$(if $(DESTDIR),,$(Q)depmod $(KERNEL_RELEASE))

# What only the lab's guests get.
LAB_MODULE_INSTALLS := $(LAB_MODULE_DIRS:%=install-%)
.PHONY: install-programs install-fixtures $(LAB_MODULE_INSTALLS)
install-fixtures: $(LAB_MODULE_INSTALLS)

$(LAB_MODULE_INSTALLS): install-%: $(MODULE_BUILD)/%/built
	$(Q)install -D -m 644 -t '$(DESTDIR)$(MODULEDIR)' $(<D)/out/*.ko

install-programs: $(PROGRAMS)
	$(if $^,$(Q)install -D -t '$(DESTDIR)$(BINDIR)' $^)
