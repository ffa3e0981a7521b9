# SPDX-License-Identifier: GPL-2.0

SOURCE_DIRS := $(filter-out $(BUILD) build build-% LICENSES,$(patsubst %/,%,$(wildcard */))) .ci
C_FILES = $(call files_under,$(SOURCE_DIRS),*.[ch])
scripts_for = $(sort $(call files_under,$(SOURCE_DIRS),*.$(1)) \
	$(shell grep -rlIE -m1 '^\#!/.*$(2)$$' $(SOURCE_DIRS) --exclude='*.*'))
SHELL_FILES = $(call scripts_for,sh,sh) $(call files_under,$(SOURCE_DIRS),*.bash)
PYTHON_FILES = $(call scripts_for,py,python3)

TIDIED := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(USER_SOURCES) lib/util/modprobe/no_libkmod.c)
LINTS := lint-format lint-layers lint-portable lint-tidy lint-shell lint-python lint-page lint-kmod

.PHONY: lint format deps-lint $(LINTS)
lint: $(LINTS) ## The layers, musl, clang-format, clang-tidy, shellcheck, flake8, mypy, eslint, tsc, W=1, sparse
$(LINTS) $(TIDIED) format: | deps-lint

deps-lint:
	@lab/deps build lab lint

format: ## Reformat the C sources
	$(Q)clang-format -i $(C_FILES)

lint-format:
	$(Q)clang-format --dry-run -Werror $(C_FILES)

lint-layers:
	$(Q)mk/layers.py

# With clang, and with musl's headers in place of glibc's. Other libraries' are found after those.
MACHINE = $(shell uname -m)
lint-portable:
	$(Q)clang -fsyntax-only -std=gnu11 -Wall -Wextra -Werror -nostdlibinc \
		-isystem /usr/include/$(MACHINE)-linux-musl -idirafter /usr/include \
		-idirafter /usr/include/$(MACHINE)-linux-gnu $(ALL_CPPFLAGS) $(FUSE_CFLAGS) \
		-iquote cli $(LIB_SOURCES) $(CLI_SOURCES)

lint-tidy: $(TIDIED)

$(BUILD)/tidy/tests/%.ok $(BUILD)/tidy/bench/host/%.ok: OBJECT_FLAGS := -Ikmod -Itests/host
$(BUILD)/tidy/%.ok: %.c .clang-tidy $(call files_under,abi include lib cli tests/host,*.h)
	$(call say,TIDY,$<)
	$(Q)clang-tidy --quiet $< -- $(ALL_CPPFLAGS) $(OBJECT_FLAGS) -std=gnu11 \
		-fno-caret-diagnostics
	@mkdir -p $(@D) && touch $@

lint-shell:
	$(Q)shellcheck $(SHELL_FILES)

lint-python:
	$(Q)flake8 $(PYTHON_FILES)
	$(Q)mypy --strict --cache-dir=$(BUILD)/mypy --no-error-summary \
		$(filter %.py,$(filter-out tests/%,$(PYTHON_FILES)))

# Debian keeps eslint's own modules where only Debian's Node.js looks.
lint-page:
	$(Q)NODE_PATH=/usr/share/nodejs eslint --format unix lib/format/html
	$(Q)tsc --project lib/format/html

lint-kmod:
	@$(LAB) lint-kmod $(call option,--kernel,KERNEL)
