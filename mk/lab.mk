# SPDX-License-Identifier: GPL-2.0
# The lab's commands as make targets; docs/lab.md explains them.

# CMD reaches the guest as typed: make must not expand the $retval in it.
export LAB_COMMAND := $(value CMD)
unexport CMD

option = $(if $($(2)),$(1)='$($(2))')
LAB = lab/lab --build='$(BUILD)' $(if $(PARTIAL),--partial)
GUEST_OPTIONS = $(call option,--kernel,KERNEL) $(call option,--engine,ENGINE) \
	$(call option,--append,APPEND) $(call option,--cpus,CPUS) $(call option,--timeout,TIMEOUT) \
	$(call option,--root,GUEST_ROOT) $(call option,--out,OUT) $(if $(LTTNG),--lttng)

.PHONY: deps modules run shell demo demo-lttng test test-all test-host test-guest test-release \
	bench bench-host bench-native
deps: ## Install the Debian packages that the build, the lab and the linters need
	@lab/deps build lab cross browser clang lint package fuzz kernel rpm chroot static

.PHONY: deps-lab deps-test
deps-lab:
	@lab/deps build lab $(if $(findstring arm64,$(KERNEL)),cross) \
		$(if $(filter %-debug %-clang %-bare,$(KERNEL)),kernel)

deps-test:
	@lab/deps build lab cross browser clang

modules: deps-lab ## Build every module for a guest (KERNEL=)
	@$(LAB) modules $(call option,--kernel,KERNEL)

run: deps-lab ## Run CMD='...' in a guest (KERNEL=, ENGINE=, APPEND=, CPUS=, TIMEOUT=, OUT=)
	@$(LAB) run $(GUEST_OPTIONS) -- "$$LAB_COMMAND"

shell: deps-lab ## A root shell in a guest, with tapline ready (KERNEL=)
	@$(LAB) shell $(GUEST_OPTIONS)

demo: deps-lab ## Set up, build, and show tapline at work in a throw-away guest (KERNEL=)
	@$(LAB) run $(GUEST_OPTIONS) -- examples/demo.sh

demo-lttng: deps-lab ## Show a driver's events and a function's arguments in LTTng (KERNEL=)
	@$(LAB) run $(GUEST_OPTIONS) --lttng -- examples/lttng-demo.sh

test: deps-test ## Host tests, guest tests on 6.12, and a subset on the other kernels
	@$(LAB) test

test-all: deps-test deps-package ## Every test on every kernel, and on one with KASAN; takes hours
	@lab/deps kernel chroot rpm static
	@$(LAB) test --all

test-host: deps-test ## The tests that need no guest, under ASan and UBSan (TESTS=)
	@$(LAB) test-host $(TESTS)

test-guest: deps-lab ## The guest tests on one kernel (KERNEL=, ENGINE=, TESTS=, SLOW=1, SMOKE=1)
	@lab/deps clang
	@$(LAB) test-guest $(GUEST_OPTIONS) $(if $(SLOW),--slow) $(if $(SMOKE),--smoke) $(TESTS)

test-release: deps-lab deps-package ## Install from source, and the packages in a guest (TESTS=)
	@lab/deps chroot rpm static
	@$(LAB) test-release $(TESTS)

BENCH_OPTIONS = $(call option,--rows,ROWS) $(call option,--peers,PEERS)

bench: deps-lab ## Count the instructions of tapline and other tracers in a guest (ROWS=, PEERS=)
	@$(LAB) bench $(GUEST_OPTIONS) -- $(BENCH_OPTIONS)

bench-native: $(BUILD)/bench/programs/everyday
# As in the kernel, loops stay loops, of plain words.
bench-host: ## Time the hit path in ns, as an ordinary program
	$(Q)$(MAKE) BUILD=$(BUILD)/host-bench CPPFLAGS=-DSHIM_AT_FULL_SPEED \
		CFLAGS='-O2 -g -fno-tree-vectorize -fno-tree-loop-distribute-patterns' \
		$(BUILD)/host-bench/bench-host
	$(Q)$(BUILD)/host-bench/bench-host

bench-native: all $(call built,bench/yardstick) ## The same in ns, in this machine's own kernel
	$(if $(filter 0,$(shell id -u)),,sudo) \
		env PATH="$(abspath $(BUILD)):$(abspath $(BUILD))/bench/programs:$$PATH:/usr/sbin" \
		python3 -Bu -m bench $(BENCH_OPTIONS) --native $(BUILD)/tapline.ko \
		$(MODULE_BUILD)/bench/yardstick/out/yardstick.ko
