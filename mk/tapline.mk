# SPDX-License-Identifier: GPL-2.0
# Include this in the Kbuild of a module that uses <tapline/kernel.h>.

tapline_share := $(dir $(lastword $(MAKEFILE_LIST)))
tapline_symbols := $(tapline_share)$(KERNELRELEASE).symvers

# "make clean" reads this too, with no release.
ifneq ($(KERNELRELEASE),)
ifeq ($(wildcard $(tapline_symbols)),)
$(error tapline is not installed for $(KERNELRELEASE): run its "make install" with that kernel's KDIR)
endif
endif

ccflags-y += -I$(tapline_share)../../include
override KBUILD_EXTRA_SYMBOLS += $(tapline_symbols)
