# SPDX-License-Identifier: GPL-2.0
# Include this in the Kbuild of a module that uses <tapline/lttng.h>.

include $(dir $(lastword $(MAKEFILE_LIST)))tapline.mk

tapline_lttng_symbols := $(firstword $(wildcard $(tapline_share)$(tapline_release).lttng.symvers \
	/var/lib/dkms/tapline-lttng/kernel-$(tapline_release)-$(shell uname -m)/module/Module.symvers))

ifeq ($(wildcard $(tapline_lttng_symbols))$(filter __clean,$(.DEFAULT_GOAL)),)
$(error tapline_lttng.ko is not installed for $(tapline_release): run tapline's "make install" \
	with that KDIR and with LTTNG_DIR)
endif

ccflags-y += -DTAPLINE_LTTNG
override KBUILD_EXTRA_SYMBOLS += $(tapline_lttng_symbols)
