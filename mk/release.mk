# SPDX-License-Identifier: GPL-2.0
# Signing, DKMS, the tarball and the packages; docs/guides/install.md explains them.

XDG_CONFIG_HOME ?= $(HOME)/.config
SIGN_KEY ?= $(XDG_CONFIG_HOME)/tapline/mok.key
SIGN_CERT ?= $(XDG_CONFIG_HOME)/tapline/mok.der
DKMSDIR ?= /usr/src

RELEASE = tapline-$(VERSION)
# The files of a tarball all have the time of its commit.
SOURCE_DATE_EPOCH ?= $(shell [ -e .git ] && git log -1 --format=%ct || stat -c %Y Makefile)
list_sources = if [ -e .git ]; then git ls-files -z; else find . -path './$(BUILD)' -prune -o \
	-path ./build -prune -o -path './build-*' -prune -o ! -type d -printf '%P\0'; fi

.PHONY: version sign install-dkms install-lttng-dkms dist deb rpm deps-package
version:
	@echo $(VERSION)

sign: $(if $(MODULES),,kmod) ## Sign tapline's modules, or MODULES= (SIGN_KEY=, SIGN_CERT=)
	$(Q)packaging/sign '$(KDIR)' '$(SIGN_KEY)' '$(SIGN_CERT)' \
		$(or $(MODULES),$(addsuffix /out/*.ko,$(MODULE_BUILD)/kmod $(BRIDGE)) $(BUILD)/*.ko)

dkms_source = $(DESTDIR)$(DKMSDIR)/$(1)-$(VERSION)

define install_dkms_source
$(Q)install -D -t '$(dkms_source)' packaging/dkms/keep-symbols $(2)
$(Q)umask 022 && cp -R --no-preserve=mode abi kmod include '$(dkms_source)'
$(Q)sed -e 's|@VERSION@|$(VERSION)|' -e 's|@SHAREDIR@|$(SHAREDIR)|' packaging/dkms/$(1).conf | \
	install -m 644 /dev/stdin '$(dkms_source)/dkms.conf'
endef

install-dkms: install-kernel-api ## Install the module's source for DKMS (DESTDIR=)
	$(call install_dkms_source,tapline)

# Apart, so that an LTTng which is missing or broken on some kernel does not cost it tapline.ko.
install-lttng-dkms: install-lttng-api
	$(call install_dkms_source,tapline-lttng,packaging/dkms/build-bridge mk/lttng-check)

dist: ## A release tarball, in the build directory
	$(call say,TAR,$(BUILD)/$(RELEASE).tar.gz)
	@mkdir -p $(BUILD)
	$(Q)$(list_sources) | LC_ALL=C sort -z | tar -czf $(BUILD)/$(RELEASE).tar.gz \
		--transform='s|^|$(RELEASE)/|S' --mtime=@$(SOURCE_DATE_EPOCH) --owner=root:0 \
		--group=root:0 --mode=go=rX,u+rw --null --files-from=-

deps-package:
	@lab/deps build package

# From the tarball, so that neither can lack a file unnoticed.
deb: SOURCE = $(BUILD)/deb/$(RELEASE)
deb: dist deps-package ## Debian packages, in the build directory's deb/
	$(Q)rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	$(Q)tar -xf $(BUILD)/$(RELEASE).tar.gz -C $(BUILD)/deb
	$(Q)cp -R $(SOURCE)/packaging/debian $(SOURCE)
	$(Q)printf 'tapline (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
		$(VERSION) $(VERSION) "$$(sed -n 's/^Maintainer: //p' $(SOURCE)/debian/control)" \
		"$$(date -uR -d @$(SOURCE_DATE_EPOCH))" >$(SOURCE)/debian/changelog
	$(Q)cd $(SOURCE) && env -u BUILD -u MAKEFLAGS -u MFLAGS dpkg-buildpackage -b --no-sign
	$(Q)rm -rf $(SOURCE) && ls $(BUILD)/deb/*.deb

# On Debian, rpm's database is empty, and lab/deps has checked for the libraries instead.
rpm: dist ## RPM packages, in the build directory's rpm/
	@lab/deps build rpm
	$(Q)rm -rf $(BUILD)/rpm
	$(Q)env -u BUILD -u MAKEFLAGS -u MFLAGS rpmbuild -bb --quiet \
		$$(rpm -q rpm >/dev/null 2>&1 || echo --nodeps) \
		--define 'tapline_version $(VERSION)' --define '_topdir $(abspath $(BUILD))/rpm/work' \
		--define '_sourcedir $(abspath $(BUILD))' packaging/tapline.spec
	$(Q)mv $(BUILD)/rpm/work/RPMS/*/*.rpm $(BUILD)/rpm
	$(Q)rm -rf $(BUILD)/rpm/work && ls $(BUILD)/rpm/*.rpm
