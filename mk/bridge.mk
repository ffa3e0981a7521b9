# SPDX-License-Identifier: GPL-2.0
# tapline_lttng.ko, which is built and installed with tapline.ko if LTTNG_DIR is set.

# By default, the source that DKMS built this kernel's LTTng from. An answer that is no path says
# why there is none.
ifeq ($(origin LTTNG_DIR),undefined)
LTTNG_ANSWER := $(if $(wildcard $(KDIR)/Makefile),$(shell mk/lttng-check find '$(KERNEL_RELEASE)'))
LTTNG_DIR := $(filter /%,$(firstword $(LTTNG_ANSWER)))

.PHONY: no-bridge
kmod: $(if $(LTTNG_DIR),,no-bridge)
no-bridge: $(call built,kmod)
	@echo 'The LTTng bridge is left out: $(LTTNG_ANSWER)'
endif

.PHONY: install-lttng-api
install-lttng-api:
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/tapline' include/tapline/lttng.h
	$(Q)install -D -m 644 -t '$(DESTDIR)$(INCLUDEDIR)/tapline/lttng' include/tapline/lttng/*.h
	$(Q)install -D -m 644 -t '$(DESTDIR)$(SHAREDIR)' mk/lttng.mk

ifneq ($(LTTNG_DIR),)
# The module whose symbols the bridge is linked against.
LTTNG_TRACER ?= $(or $(wildcard $(LTTNG_DIR)/src/lttng-tracer.ko),$(shell \
	PATH="$$PATH:/usr/sbin:/sbin" modinfo -k '$(KERNEL_RELEASE)' -n lttng-tracer 2>/dev/null))

BRIDGE := $(MODULE_BUILD)/kmod/lttng
LTTNG_FLAG = LTTNG_DIR='$(abspath $(LTTNG_DIR))'

$(BRIDGE)/extra.symvers: $(call built,kmod) FORCE
	$(Q)mkdir -p $(@D)
	$(Q)mk/lttng-check symbols '$(LTTNG_DIR)' '$(LTTNG_TRACER)' '$(KERNEL_RELEASE)' >$@.new
	$(Q)cat $(<D)/out/Module.symvers >>$@.new
	$(Q)cmp -s $@.new $@ || cp $@.new $@

$(BRIDGE)/built: $(BRIDGE)/extra.symvers $(call built,kmod) \
		$(wildcard $(LTTNG_DIR)/include/lttng/*.h)
	$(call say,KBUILD,kmod/lttng)
	$(call kbuild,kmod/lttng) $(LTTNG_FLAG)
	@touch $@

.PHONY: kmod-lttng install-lttng
kmod: kmod-lttng
kmod-lttng: $(BRIDGE)/built
	$(Q)mkdir -p $(BUILD) && cp -p $(BRIDGE)/out/*.ko $(BUILD)/

# Before install-kmod, which ends with depmod.
install-kmod: install-lttng
install-lttng: $(BRIDGE)/built install-lttng-api
	$(Q)install -D -m 644 -t '$(DESTDIR)$(MODULEDIR)' $(BRIDGE)/out/*.ko
	$(Q)install -m 644 $(BRIDGE)/out/Module.symvers \
		'$(DESTDIR)$(SHAREDIR)/$(KERNEL_RELEASE).lttng.symvers'

# For the lab: the directories in LTTNG_FIXTURES once more, with their CONFIG_*LTTNG on. These
# modules take the places of the plain ones, which move to without-lttng/.
WITH_LTTNG := $(LTTNG_FIXTURES:%=$(MODULE_BUILD)/with-lttng/%/built)

$(WITH_LTTNG): $(MODULE_BUILD)/with-lttng/%/built: $(BRIDGE)/built $(MODULE_BUILD)/%/built
	$(call say,KBUILD,$* with LTTng)
	$(Q)mkdir -p $(@D) && cp $(BRIDGE)/extra.symvers $(@D)
	$(Q)cp $(BRIDGE)/out/Module.symvers $(@D)/lttng.symvers
	$(call kbuild,$*) $(LTTNG_FLAG) $$(grep -om1 'CONFIG_[A-Z_]*LTTNG' $*/Kbuild)=y
	@touch $@

.PHONY: install-lttng-fixtures
install-lttng-fixtures: $(WITH_LTTNG) install-fixtures
	$(Q)install -D -m 644 -t '$(DESTDIR)$(SHAREDIR)/without-lttng' \
		$(LTTNG_FIXTURES:%=$(MODULE_BUILD)/%/out/*.ko)
	$(Q)install -m 644 -t '$(DESTDIR)$(MODULEDIR)' $(WITH_LTTNG:built=out/*.ko)
endif
