# SPDX-License-Identifier: GPL-2.0
# libFuzzer; docs/lab.md explains it.

FUZZERS ?= probe plan ring
FUZZ_SECONDS ?= 60
FUZZ_BUILD = $(BUILD)/fuzz

.PHONY: fuzz fuzzers
fuzzers:
	@lab/deps build fuzz
	$(Q)$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang SANITIZE=1 CFLAGS='-O1 -g -fsanitize=fuzzer-no-link' \
		$(FUZZ_BUILD)/fuzzer

fuzz: $(FUZZERS:%=fuzz-%) ## Run the fuzzers (FUZZERS=, FUZZ_SECONDS=)

# Leaks are sought at the end: a target keeps what it has looked up, so most runs would seem to leak.
fuzz-%: fuzzers
	$(Q)mkdir -p $(FUZZ_BUILD)/$*-corpus && ln -sf fuzzer $(FUZZ_BUILD)/$*
	$(Q)$(FUZZ_BUILD)/$* -max_total_time=$(FUZZ_SECONDS) -timeout=60 -detect_leaks=0 \
		-artifact_prefix=$(FUZZ_BUILD)/$*- $(FUZZ_BUILD)/$*-corpus tests/fuzz/corpus/$*

$(BUILD)/fuzzer: $(call objects,$(FUZZ_SOURCES)) $(GUARD) $(BUILD)/obj/support.a \
		$(BUILD)/libtapline.a
	$(call say,LD,$@)
	$(link) -fsanitize=fuzzer -lcmocka

$(BUILD)/tests/host/test_fuzz: $(call objects,$(filter-out %/libfuzzer.c,$(FUZZ_SOURCES)))
