# SPDX-License-Identifier: GPL-2.0
# User space: the library, the CLI and the test programs. WERROR=1 and SANITIZE=1 vary the build.

CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config
# Only "make static" sets STATIC.
LIBRARIES := $(filter-out fuse3 $(if $(STATIC),libkmod),$(shell grep -o '^[a-z0-9]*' mk/libraries))
SONAME := libtapline.so.0

SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LIBRARY_CFLAGS := $(shell $(PKG_CONFIG) --cflags $(LIBRARIES) 2>/dev/null)
LIBRARY_LIBS = $(shell $(PKG_CONFIG) $(if $(STATIC),--static) --libs $(LIBRARIES)) -pthread -lm -ldl
# Only "tapline compat" needs libfuse3. FUSE_LIBS= builds without it.
FUSE_LIBS := $(if $(STATIC),,$(shell $(PKG_CONFIG) --libs fuse3 2>/dev/null))
FUSE_CFLAGS = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags fuse3))
ALL_CPPFLAGS := -D_GNU_SOURCE -Iinclude -Ilib -iquote . $(LIBRARY_CFLAGS) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -Wall -Wextra $(if $(WERROR),-Werror) -pthread \
	$(if $(SANITIZE),$(SANITIZERS)) $(CFLAGS)

LIB_SOURCES := $(filter-out lib/util/modprobe/$(if $(STATIC),libkmod,no_libkmod).c, \
	$(call files_under,lib,*.c))
CLI_SOURCES := $(filter-out cli/compat/$(if $(FUSE_LIBS),no_fuse,fuse).c, \
	$(call files_under,cli,*.c))
HOST_TEST_SOURCES := $(wildcard tests/host/test_*.c)
HOST_PROGRAM_SOURCES := $(wildcard tests/host/programs/*.c)
# What a hit runs, but for the sources, the kernel's clock and its JIT.
HIT_PATH_SOURCES := $(filter-out %/clock.c %/marks.c %/native.c %/rings.c %/stats.c, \
	$(wildcard kmod/run/*.c kmod/sink/ring/*.c kmod/sink/stat/*.c))
HOST_SUPPORT_SOURCES := $(filter-out $(HOST_TEST_SOURCES),$(wildcard tests/host/*.c))
PROGRAM_SOURCES := $(wildcard tests/guest/programs/*.c bench/programs/*.c examples/programs/*.c)
HOST_BENCH_SOURCES := $(wildcard bench/host/*.c)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
USER_SOURCES := $(LIB_SOURCES) $(CLI_SOURCES) $(HOST_TEST_SOURCES) $(HOST_SUPPORT_SOURCES) \
	$(HOST_PROGRAM_SOURCES) $(PROGRAM_SOURCES) $(FUZZ_SOURCES) $(HOST_BENCH_SOURCES) \
	$(wildcard lab/*.c)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
# What runs on this machine for a test or for the build is linked with it, and so cannot trace.
GUARD := $(call objects,lab/guard.c)
HOST_TESTS := $(patsubst %.c,$(BUILD)/%,$(HOST_TEST_SOURCES) $(HOST_PROGRAM_SOURCES))
PROGRAMS := $(PROGRAM_SOURCES:%.c=$(BUILD)/%)

.PHONY: user static FORCE
user: $(BUILD)/tapline $(BUILD)/libtapline.a $(BUILD)/libtapline.so ## Only the library and the CLI
# For the man pages, so that "sudo make install" has nothing to build.
user: $(BUILD)/guarded

static: ## A statically linked tapline, in the build directory's static/
	@lab/deps build static
	$(Q)$(MAKE) BUILD=$(BUILD)/static STATIC=1 LDFLAGS='$(LDFLAGS) -static' $(BUILD)/static/tapline

# A file that changes only when $(1) does, so that new flags or a deleted source cause a rebuild.
remember = @mkdir -p $(@D); text='$(subst ','\'',$(1))'; \
	[ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@

$(BUILD)/obj/flags: FORCE
	@PKG_CONFIG='$(PKG_CONFIG)' mk/check-libraries
	$(call remember,$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS))

$(BUILD)/obj/sources: FORCE
	$(call remember,$(LIB_SOURCES) $(CLI_SOURCES) $(HOST_SUPPORT_SOURCES) $(HIT_PATH_SOURCES))

$(BUILD)/obj/lib/%.o: OBJECT_FLAGS := -fPIC -fvisibility=hidden
# The module's sources are written to the kernel's warnings, and to its rules for aliasing.
HIT_PATH_FLAGS := -Ikmod -Itests/host -Wno-unused-parameter -Wno-missing-field-initializers \
	-fno-strict-aliasing
$(BUILD)/obj/tests/%.o $(BUILD)/obj/kmod/%.o $(BUILD)/obj/bench/host/%.o: \
	OBJECT_FLAGS := $(HIT_PATH_FLAGS)
$(BUILD)/obj/cli/%.o $(BUILD)/tidy/cli/%.ok: OBJECT_FLAGS := -iquote cli
$(BUILD)/obj/cli/compat/fuse.o $(BUILD)/tidy/cli/compat/fuse.ok: \
	OBJECT_FLAGS = -iquote cli $(FUSE_CFLAGS)
# The programs that the tests and benchmarks probe keep their frame pointers and their DWARF.
PROBED := $(BUILD)/obj/tests/guest/programs/probed
PROBED_FLAGS := -O2 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls
$(PROBED).o $(PROBED)_stripped.o $(BUILD)/obj/bench/programs/everyday.o: \
	OBJECT_FLAGS := $(PROBED_FLAGS) -fpie
$(PROBED)_fixed.o: OBJECT_FLAGS := $(PROBED_FLAGS) -fno-pie
$(BUILD)/tests/guest/programs/probed_fixed: private PROGRAM_FLAGS := -no-pie
$(BUILD)/tests/guest/programs/probed_stripped: private PROGRAM_FLAGS := -s
$(BUILD)/obj/%.o: %.c $(BUILD)/obj/flags
	$(call say,CC,$<)
	@mkdir -p $(@D)
	$(Q)$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(OBJECT_FLAGS) -MMD -MP -c -o $@ $<

# The assembler includes them, so the compiler's list of dependencies has none of them.
$(BUILD)/obj/lib/format/html/page.o: $(wildcard lib/format/html/*.js lib/format/html/*.css)

$(BUILD)/libtapline.a: $(call objects,$(LIB_SOURCES))
$(BUILD)/obj/support.a: $(call objects,$(HOST_SUPPORT_SOURCES) $(HIT_PATH_SOURCES))
$(BUILD)/libtapline.a $(BUILD)/obj/support.a: $(BUILD)/obj/sources
	$(call say,AR,$@)
	$(Q)rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

link = $(Q)mkdir -p $(@D) && \
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
	-Wl,--as-needed $(LIBRARY_LIBS)

$(BUILD)/$(SONAME): $(call objects,$(LIB_SOURCES)) lib/libtapline.map $(BUILD)/obj/sources
	$(call say,LD,$@)
	$(link) -shared -Wl,-soname,$(SONAME),--version-script=lib/libtapline.map \
		-Wl,--no-undefined,--no-undefined-version

$(BUILD)/libtapline.so: $(BUILD)/$(SONAME)
	$(Q)ln -sf $(SONAME) $@

$(BUILD)/tapline: $(call objects,$(CLI_SOURCES)) $(BUILD)/libtapline.a
	$(call say,LD,$@)
	$(link) $(FUSE_LIBS)

$(HOST_TESTS): $(BUILD)/%: $(BUILD)/obj/%.o $(GUARD) $(BUILD)/obj/support.a $(BUILD)/libtapline.a
	$(call say,LD,$@)
	$(link) -lcmocka

# Only the programs that include the library's header wait for it and link with it.
$(PROGRAMS): $(BUILD)/%: $(BUILD)/obj/%.o \
		$$(shell grep -qs tapline/tapline.h $$*.c && echo $(BUILD)/libtapline.a)
	$(call say,LD,$@)
	$(link) $(PROGRAM_FLAGS)

$(BUILD)/guarded: $(call objects,lab/guarded.c) $(GUARD)
	$(call say,LD,$@)
	$(link)

$(BUILD)/bench-host: $(GUARD) \
		$(call objects,$(HOST_BENCH_SOURCES) $(HIT_PATH_SOURCES) tests/host/kernel_shim.c)
	$(call say,LD,$@)
	$(link)

-include $(patsubst %.o,%.d,$(call objects,$(USER_SOURCES) $(HIT_PATH_SOURCES)))
