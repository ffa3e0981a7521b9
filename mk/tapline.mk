# SPDX-License-Identifier: GPL-2.0
# Include this in the Kbuild of a module that uses <tapline/kernel.h>.

# lttng.mk includes it too.
ifndef tapline_share
tapline_share := $(dir $(lastword $(MAKEFILE_LIST)))
# Not KERNELRELEASE, which in some distributions' headers is not what "uname -r" says.
tapline_release := $(shell sed -n 's/.*UTS_RELEASE "\(.*\)"/\1/p' \
	$(objtree)/include/generated/utsrelease.h)
# From "make install", or else from DKMS.
tapline_symbols := $(firstword $(wildcard $(tapline_share)$(tapline_release).symvers \
	/var/lib/dkms/tapline/kernel-$(tapline_release)-$(shell uname -m)/module/Module.symvers))

ifeq ($(tapline_symbols)$(filter __clean,$(.DEFAULT_GOAL)),)
$(error tapline is not installed for $(tapline_release): run its "make install" with that KDIR)
endif

ccflags-y += -I$(tapline_share)../../include
override KBUILD_EXTRA_SYMBOLS += $(tapline_symbols)
endif
