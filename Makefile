# SPDX-License-Identifier: GPL-2.0
# 'make help' lists the targets. Sources are found by wildcard: a new file needs no entry here.

BUILD ?= build
PREFIX ?= /usr/local
KDIR ?= /lib/modules/$(shell uname -r)/build

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDEXPANSION:

# V=1 shows whole commands.
Q := $(if $(V),,@)
say = @printf '  %-7s %s\n' '$(1)' '$(2)'
files_under = $(sort $(shell find $(1) -type f -name '$(2)' ! -name '.*' 2>/dev/null))

.PHONY: all help clean
all: user kmod ## The library, the CLI and tapline.ko (KDIR=); with LTTNG_DIR=, tapline_lttng.ko

include mk/user.mk mk/modules.mk mk/install.mk mk/bridge.mk mk/release.mk
include mk/lab.mk mk/fuzz.mk mk/lint.mk

clean: ## Remove the build directory (BUILD=); downloads stay
	rm -rf $(BUILD)

help: ## This list
	@sed -n 's/^\([a-z-]*\):.* ## \(.*\)/\1|\2/p' Makefile mk/*.mk | \
		awk -F'|' '{ printf "  make %-13s %s\n", $$1, $$2 }'
	@echo 'Guests for KERNEL=: $(shell lab/lab kernels). See docs/lab.md.'
