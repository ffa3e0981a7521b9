# SPDX-License-Identifier: GPL-2.0
# For a Kbuild file that has set tapline_kmod to the path of kmod/. Makes features.h.

# Distributions backport, so ask the compiler what this kernel has and not its version number.
probes := $(wildcard $(tapline_kmod)/compat/probes/*.c)
quiet_cmd_probes = PROBE   $@
      cmd_probes = for probe in $(probes); do \
	! $(CC) $(filter-out -Werror -Wp$(comma)%,$(c_flags)) -fsyntax-only $$probe 2>/dev/null || \
	echo "\#define HAVE_$$(basename $$probe .c | tr a-z A-Z)"; done > $@

$(obj)/features.h: $(probes) $(objtree)/include/generated/autoconf.h FORCE
	$(call if_changed,probes)

targets += features.h
clean-files := features.h
