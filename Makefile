# MODE picks a build, each in a folder of its own:
#   release  optimised, in build/
#   check    assertions, poisoned memory and batches checked against their domains
#   asan     check, under AddressSanitizer and UndefinedBehaviorSanitizer
#   tsan     check, under ThreadSanitizer, and with the portable kernels in place of AVX2
MODE ?= release
OUT := build$(if $(filter release,$(MODE)),,/$(MODE))

FLAGS_release := -O2 -g1 -DNDEBUG
FLAGS_check := -O1 -g
FLAGS_asan := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS_tsan := -O1 -g -fsanitize=thread -DSHEAF_PORTABLE

LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -Iengine -Wall -Wextra -Wshadow -Wvla -Wmissing-prototypes
COMPILE = $(LANGUAGE) $(FLAGS_$(MODE)) -ffp-contract=off -fPIC -fvisibility=hidden \
	-ffunction-sections -fdata-sections -pthread
LINK = $(FLAGS_$(MODE)) -pthread -Wl,--gc-sections $(LDFLAGS)
LIBS := -llz4 -lz -lm

sources = $(sort $(shell find $(1) -name '*.c' -not -path '*/tests/*' 2>/dev/null))
objects = $(patsubst %.c,$(OUT)/obj/%.o,$(1))

LIBRARY_OBJECTS := $(call objects,$(call sources,shm storage exec engine))
SHELL_OBJECTS := $(call objects,$(call sources,repl))
UNIT_TESTS := $(patsubst %.c,$(OUT)/%,$(wildcard */tests/test_*.c))

.PHONY: all clean unit-tests
all: $(OUT)/sheaf $(OUT)/libsheaf.a $(OUT)/libsheaf.so

# GCC vectorises loops at -O3, which pays only where the rows flow.
ifeq ($(MODE),release)
$(OUT)/obj/exec/%.o $(OUT)/obj/storage/%.o: COMPILE += -O3
endif

$(OUT)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE) $(CFLAGS) -MMD -MP -c $< -o $@

$(OUT)/libsheaf.a: $(LIBRARY_OBJECTS)
	@$(RM) $@
	@$(AR) qcs $@ $^

$(OUT)/libsheaf.so: $(LIBRARY_OBJECTS)
	@$(CC) -shared $(LINK) $^ $(LIBS) -o $@

$(OUT)/sheaf: $(SHELL_OBJECTS) $(OUT)/libsheaf.a
	@$(CC) $(LINK) $^ $(LIBS) -lreadline -lsqlite3 -o $@

$(UNIT_TESTS): $(OUT)/%: $(OUT)/obj/%.o $(OUT)/libsheaf.a
	@mkdir -p $(@D)
	@$(CC) $(LINK) $^ $(LIBS) -lcmocka -o $@

unit-tests: $(UNIT_TESTS)
	@for test in $^; do $$test || exit 1; done

clean:
	$(RM) -r build

-include $(shell find $(OUT)/obj -name '*.d' 2>/dev/null)
