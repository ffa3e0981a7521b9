# SPDX-License-Identifier: GPL-2.0
# Kernel modules. Those of directory DIR end up in $(MODULE_BUILD)/DIR/out/.

MODULE_BUILD ?= $(BUILD)/modules
# Variables for Kbuild, such as CROSS_COMPILE=, or W=1 C=2.
KBUILD_FLAGS ?=
KERNEL_RELEASE = $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	'$(KDIR)/include/generated/utsrelease.h')

LAB_MODULE_DIRS := $(patsubst %/Kbuild,%, \
	$(wildcard tests/modules/*/Kbuild examples/*/Kbuild bench/*/Kbuild))
# Only tests need this one, and they install clang. It is for kernels that gcc built.
ifneq ($(if $(shell command -v clang),$(filter LLVM=%,$(KBUILD_FLAGS)),missing),)
LAB_MODULE_DIRS := $(filter-out %/demo_clang,$(LAB_MODULE_DIRS))
endif
built = $(patsubst %,$(MODULE_BUILD)/%/built,$(1))
uses_tapline = $(shell grep -rqsE 'tapline/kernel\.h|tapline\.mk' $(1) && echo yes)
# For a kernel that tapline.ko does not go on.
ifdef NO_KMOD
LAB_MODULE_DIRS := $(foreach dir,$(LAB_MODULE_DIRS),$(if $(call uses_tapline,$(dir)),,$(dir)))
endif
kbuild = +$(Q)mk/kbuild '$(KDIR)' $(@D) $(1) $(KBUILD_FLAGS) $(if $(WERROR),KCFLAGS=-Werror)

$(call built,tests/modules/demo_clang): $(wildcard tests/modules/demo_lines/*.c)

.PHONY: kmod
kmod: $(call built,kmod) ## Only tapline.ko (KDIR=)
	$(Q)mkdir -p $(BUILD) && cp -p $(MODULE_BUILD)/kmod/out/*.ko $(BUILD)/

$(MODULE_BUILD)/flags: FORCE
	$(call remember,$(KDIR) $(KBUILD_FLAGS) $(WERROR))

$(call built,kmod): $(call files_under,abi kmod include,*) $(MODULE_BUILD)/flags
	$(call say,KBUILD,kmod)
	$(call kbuild,kmod)
	@touch $@

$(call built,$(LAB_MODULE_DIRS)): $(MODULE_BUILD)/%/built: $(MODULE_BUILD)/flags \
		$$(call files_under,$$*,*) $$(call files_under,$$(dir $$*),*.h) \
		$$(if $$(call uses_tapline,$$*),$(call built,kmod))
	$(call say,KBUILD,$*)
	$(Q)rm -f $(@D)/extra.symvers $(if $(call uses_tapline,$*), && mkdir -p $(@D) && \
		cp $(MODULE_BUILD)/kmod/out/Module.symvers $(@D)/extra.symvers)
	$(call kbuild,$*)
	@touch $@
