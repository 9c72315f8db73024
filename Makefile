# make            the shell and the library, in build/
# make demo       a parallel join and sort, explained, and checked against SQLite
# make test       the unit tests, the SQL scripts, and a short run of random queries
# make faults     fail every allocation, read, write and so on in turn; make test fails a sample
# make sweep      long strings, wide rows and more, under limits from 16MB to 256MB; a sample too
# make fuzz       each libFuzzer target for DURATION seconds; make fuzz-NAME runs one
# make soak       random queries, settings, cancels and shortages for DURATION seconds
# make growth     check that time and memory grow in step with a statement's size
# make coverage   the tests, failing if they run less than 90% of the library's lines
# make lint       format, layers, warnings, clang-tidy, shellcheck, ruff and mypy
# make bench      make experiments, for docs/tuning.md, and make race, for docs/performance.md
# make size       fail if the stripped library has outgrown 1.4 MB, which is less than SQLite's
# make musl       check that the library compiles with musl in place of glibc
# make install    under PREFIX, and DESTDIR if it is set; make uninstall undoes it
# make dist       a tarball of the committed source
#
# MODE picks a build, each in a folder of its own:
#   release  optimised, in build/; the default
#   check    assertions, poisoned memory and batches checked against their domains; what tests use
#   asan     check, under AddressSanitizer and UndefinedBehaviorSanitizer
#   tsan     check, under ThreadSanitizer, and with the portable kernels in place of AVX2
#   fuzz     check, by clang, for libFuzzer and under sanitizers
#   coverage check, counting the lines that run
#   measure  release, but like all the others with the settings that turn one fast path off
TEST_MODE := $(or $(MODE),check)
MODE ?= release
OUT := build$(if $(filter release,$(MODE)),,/$(MODE))
PREFIX ?= /usr/local
OBJCOPY ?= objcopy
PYTHON ?= python3

ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc) --no-print-directory
endif

FLAGS_release := -O2 -g1 -DNDEBUG
FLAGS_measure := $(FLAGS_release)
FLAGS_check := -O1 -g
FLAGS_asan := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS_tsan := -O1 -g1 -fsanitize=thread -DSHEAF_PORTABLE
# Not all of `undefined`: clang counts NULL + 0, the end of every empty list.
FLAGS_fuzz := -O1 -g1 -fno-sanitize-recover=all \
	-fsanitize=fuzzer-no-link,address,signed-integer-overflow,shift,integer-divide-by-zero
FLAGS_coverage := -Og --coverage -fprofile-update=atomic

LANGUAGE := -std=c11 -D_GNU_SOURCE -I. -Iengine -Wall -Wextra -Wshadow -Wvla -Wmissing-prototypes
COMPILE = $(LANGUAGE) $(FLAGS_$(MODE)) -ffp-contract=off -fPIC -fvisibility=hidden \
	-ffunction-sections -fdata-sections -pthread $(if $(filter release,$(MODE)),,-DSHEAF_TESTING)
LINK = $(FLAGS_$(MODE)) -pthread -Wl,--gc-sections $(LDFLAGS)
LIBS := -llz4 -lisal -lzstd -ldl -lm
SHELL_LIBS := -lreadline -lsqlite3 -lmd

VERSION := $(shell sed -n 's/^.define SHEAF_VERSION "\(.*\)"/\1/p' engine/sheaf.h)
SONAME := libsheaf.so.0
MAX_LIBRARY_BYTES := 1400000
LAYERS := shm storage exec engine

files = $(sort $(shell find $(1) -name '$(2)' $(3) 2>/dev/null))
objects = $(patsubst %.c,$(OUT)/obj/%.o,$(1))
objects_under = $(call objects,$(call files,$(1),*.c,-not -path '*/tests/*'))

LIBRARY_OBJECTS := $(call objects_under,$(LAYERS))
ORACLE_OBJECTS := $(call objects_under,repl/base repl/check)
UNIT_TESTS := $(patsubst %.c,$(OUT)/%,$(wildcard */tests/test_*.c))

.PHONY: all clean demo bench experiments race install uninstall dist
all: $(OUT)/sheaf $(OUT)/libsheaf.a $(OUT)/libsheaf.so

# ---- Building

# GCC vectorises loops at -O3, which pays only where the rows flow. Code that runs once a statement,
# a file or a batch is cold, and is built to be small: these folders and files.
sources_in = $(patsubst %,$(1)/%.c,$(2))
COLD := engine exec/basic exec/copy exec/function/analytic exec/profile shm/base
COLD += storage/disk storage/file storage/source
COLD += $(call sources_in,exec,allowance operator pipeline pool query query_size)
COLD += $(call sources_in,exec/aggregate,aggregate aggregate_inputs bare_columns distinct group_heap \
	group_memory group_spill hash_aggregation fast/table_bounds functions/aggregate_function)
COLD += $(call sources_in,exec/expr,evaluator infer prepare repeatable)
COLD += $(call sources_in,exec/json,document document_cache each edit functions json5 patch)
COLD += $(call sources_in,exec/join,build join runtime_filters spec spill)
COLD += $(call sources_in,exec/row_value,partial_match)
COLD += $(call sources_in,exec/scan,scan scan_lookup scan_pins)
COLD += $(call sources_in,exec/sort,sort tuple_format external/external_sort)
COLD += $(call sources_in,exec/source,cached calls file_union files path_columns registry source_scan)
COLD += $(call sources_in,storage/column,amend huge_segment paging)
COLD += $(call sources_in,storage/feed,excerpt feed)
COLD += $(call sources_in,storage/formats,markup signature)
COLD += $(call sources_in,storage/formats/csv,dialect options titles infer/infer source/confirm source/format)
COLD += $(call sources_in,storage/formats/json,fault keys scan source survey writer)
COLD += $(call sources_in,storage/formats/parquet/write,chunk column footer group statistics \
	writer encoding/thrift_write)
COLD += storage/formats/parquet/source $(call sources_in,storage/formats/parquet,file footer leaf schema \
	snappy thrift read/calendar read/nested read/page_stream read/pages)
COLD += $(call sources_in,storage/formats/sqlite,connection format layout sample scan snapshot step \
	decode/btree decode/pages decode/wal)
COLD += $(call sources_in,storage/io,compression file input output path pipe sqlite_locks)
COLD += $(call sources_in,storage/table/write,alter compact graft owned writer)

# The hot loops of these cannot be vectorised, so -O3 would only make them larger.
SCALAR := exec/cte exec/json exec/paged exec/window storage/json storage/spill storage/table
SCALAR += storage/formats/json storage/formats/parquet/write
SCALAR += $(call sources_in,exec/function,date encoding match moment moment_read printf)

# Left alone, GCC writes out each step of the loop that takes the few rows after a vectorised one,
# and pads the targets of jumps. Neither is measurably faster, and together they take 60 kB.
# Nothing unwinds through the library, and a debugger finds its frames in the debug information.
ifneq ($(filter release measure,$(MODE)),)
COLD_OBJECTS := $(call objects_under,$(COLD))
$(COLD_OBJECTS): COMPILE += -Os
$(filter-out $(COLD_OBJECTS) $(call objects_under,$(SCALAR)),$(call objects_under,exec storage)): \
	COMPILE += -O3 --param max-peel-branches=0
$(filter-out $(COLD_OBJECTS),$(LIBRARY_OBJECTS)): COMPILE += -fno-align-jumps
$(LIBRARY_OBJECTS): COMPILE += -fno-asynchronous-unwind-tables -fno-unwind-tables
endif

$(OUT)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(COMPILE) $(CFLAGS) -MMD -MP -c $< -o $@

# One object in which only sheaf_* is global, so that no other name can clash with a program's.
$(OUT)/libsheaf.a: $(LIBRARY_OBJECTS)
	@$(CC) -r -nostdlib $^ -o $(OUT)/obj/sheaf.o
	@$(OBJCOPY) --localize-hidden $(OUT)/obj/sheaf.o
	@$(RM) $@
	@$(AR) qcs $@ $(OUT)/obj/sheaf.o

# The library with all its names, for the unit tests of its layers.
$(OUT)/internals.a: $(LIBRARY_OBJECTS)
	@$(RM) $@
	@$(AR) qcs $@ $^

$(OUT)/libsheaf.so: $(LIBRARY_OBJECTS)
	@$(CC) -shared -Wl,-soname,$(SONAME) $(LINK) $^ $(LIBS) -o $@
	@ln -sf libsheaf.so $(OUT)/$(SONAME)

$(OUT)/sheaf: $(call objects_under,repl) $(OUT)/libsheaf.a
	@$(CC) $(LINK) $^ $(LIBS) $(SHELL_LIBS) -o $@

# The shell, with the table function and the file format that CONTRIBUTING.md adds.
$(OUT)/example-registry.c: exec/source/registry.c scripts/add-example-sources
	@mkdir -p $(@D)
	@scripts/add-example-sources > $@

$(OUT)/obj/example-library.o: $(filter-out %/exec/source/registry.o,$(LIBRARY_OBJECTS)) \
	$(call objects,$(OUT)/example-registry.c) $(call objects_under,docs/examples/sources)
	@$(CC) -r -nostdlib $^ -o $@
	@$(OBJCOPY) --localize-hidden $@

$(OUT)/example-sheaf: $(call objects_under,repl) $(OUT)/obj/example-library.o
	@$(CC) $(LINK) $^ $(LIBS) $(SHELL_LIBS) -o $@

$(OUT)/sql-fuzz: $(call objects_under,sql-tests/generator) $(ORACLE_OBJECTS) $(OUT)/libsheaf.a
	@$(CC) $(LINK) $^ $(LIBS) -lsqlite3 -o $@

# The linker's flags to divert the calls that a source file defines with WRAP.
wrapped = $(shell sed -n 's/^WRAP.[^,]*, \([A-Za-z0-9_]*\),.*/-Wl,--wrap=\1/p' $(1))

$(OUT)/sql-faults: $(call objects,$(wildcard engine/tests/faults/*.c)) $(OUT)/internals.a
	@$(CC) $(LINK) $(call wrapped,engine/tests/faults/*.c) $^ $(LIBS) -lsqlite3 -o $@

$(OUT)/sql-sweep: $(call objects,$(wildcard engine/tests/sweep/*.c)) $(OUT)/internals.a
	@$(CC) $(LINK) $^ $(LIBS) -o $@

GENERATOR_OBJECTS := $(filter-out %/main.o,$(call objects_under,sql-tests/generator))
$(OUT)/sql-soak: $(call objects_under,sql-tests/soak) $(GENERATOR_OBJECTS) $(ORACLE_OBJECTS) \
	$(OUT)/libsheaf.a
	@$(CC) $(LINK) $(call wrapped,sql-tests/soak/hardship.c) $^ $(LIBS) -lsqlite3 -o $@

FUZZERS := fuzz-sql fuzz-csv fuzz-json fuzz-parquet fuzz-settings fuzz-file fuzz-sqlite
$(FUZZERS:%=$(OUT)/%): $(OUT)/fuzz-%: $(call objects,engine/tests/fuzz/%.c \
	engine/tests/fuzz/target.c) $(OUT)/internals.a
	@$(CC) $(LINK) -fsanitize=fuzzer $(call wrapped,engine/tests/fuzz/$*.c) $^ $(LIBS) -o $@

$(OUT)/ring-speed: $(OUT)/obj/bench/ring_speed.o $(OUT)/internals.a
	@$(CC) $(LINK) $^ $(LIBS) -o $@

$(OUT)/crowd: $(OUT)/obj/bench/crowd.o $(OUT)/libsheaf.a
	@$(CC) $(LINK) $^ $(LIBS) -o $@

$(OUT)/point-reads: $(OUT)/obj/bench/point_reads.o $(OUT)/libsheaf.a
	@$(CC) $(LINK) $^ $(LIBS) -lsqlite3 -o $@

# A unit test is linked with the files beside it that are not tests themselves.
test_helpers = $(call objects,$(filter-out $(1)test_%,$(wildcard $(1)*.c)))
.SECONDEXPANSION:
$(UNIT_TESTS): $(OUT)/%: $(OUT)/obj/%.o $$(call test_helpers,$$(dir $$*))
	@mkdir -p $(@D)
	@$(CC) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka -lsqlite3 -lz -o $@

$(filter $(foreach layer,$(LAYERS),$(OUT)/$(layer)/%),$(UNIT_TESTS)): $(OUT)/internals.a
$(filter $(OUT)/repl/%,$(UNIT_TESTS)): $(ORACLE_OBJECTS) $(OUT)/libsheaf.a $(OUT)/sheaf
$(filter $(OUT)/sql-tests/%,$(UNIT_TESTS)): $(call objects,repl/base/buffer.c sql-tests/generator/shrink.c)

clean:
	$(RM) -r build

# ---- Running

demo:
	@scripts/install-packages build
	@$(MAKE) $(OUT)/sheaf
	@$(OUT)/sheaf --bail --echo < docs/examples/demo.sql
	@echo "No checked answer differed from SQLite's. Start the shell yourself with $(OUT)/sheaf"

bench: experiments
	@$(MAKE) race

experiments: all $(OUT)/ring-speed $(OUT)/point-reads $(OUT)/crowd
	python3 -B bench/experiments.py $(EXPERIMENTS)

race: all
	python3 -B bench/race.py $(RACE)

.PHONY: size
size: $(OUT)/libsheaf.so
	@strip $< -o $(OUT)/obj/stripped.so
	@bytes=$$(wc -c < $(OUT)/obj/stripped.so); \
		echo "libsheaf.so is $$bytes bytes stripped, of at most $(MAX_LIBRARY_BYTES)"; \
		test "$$bytes" -le $(MAX_LIBRARY_BYTES)

.PHONY: musl
musl:
	@scripts/install-packages build musl
	@scripts/check-musl $(LANGUAGE) $(call files,$(LAYERS),*.c,-not -path '*/tests/*')

.PHONY: test run-tests unit-tests $(UNIT_TESTS:=.run)
test:
	@scripts/install-packages build test
	@$(MAKE) MODE=$(TEST_MODE) --output-sync run-tests

FUZZ_QUERIES := 3000
FAULTS := 1
SCRIPT_OPTIONS := --config all --prove

# ThreadSanitizer is twenty times slower, so it gets the runs in which threads meet.
# It knows a lock by its address, which contexts recycle, so every lock must be destroyed.
ifeq ($(MODE),tsan)
FUZZ_QUERIES := 500
FAULTS := 1 'ORDER BY'
SCRIPT_OPTIONS := --config base,pair,tiny-spill
export TSAN_OPTIONS := atexit_sleep_ms=0

# These test storage from one thread, and would take minutes.
UNIT_TESTS := $(filter-out %/test_store %/test_table %/test_reclaim,$(UNIT_TESTS))

# It follows at most 64 held locks, and each of 100 nested subqueries holds one.
$(OUT)/engine/tests/test_limits.run: export TSAN_OPTIONS += detect_deadlocks=0
endif

run-tests: unit-tests $(OUT)/sheaf $(OUT)/sql-fuzz $(OUT)/sql-faults $(OUT)/sql-soak \
	$(OUT)/sql-sweep $(OUT)/example-sheaf
	scripts/check-promises $(OUT)
	CC="$(CC)" scripts/check-porting $(OUT)/libsheaf.a $(LINK) $(LIBS)
	$(OUT)/sql-faults $(FAULTS)
	$(OUT)/sql-soak 0
	$(OUT)/sql-sweep 1 sample
	$(OUT)/example-sheaf --test --config all docs/examples/sources/check.sql
	$(OUT)/sql-fuzz --seed 1 --queries $(FUZZ_QUERIES)
	$(OUT)/sheaf --test $(SCRIPT_OPTIONS) sql-tests

.PHONY: faults soak sweep fuzz $(FUZZERS) growth coverage
faults:
	@$(MAKE) MODE=$(TEST_MODE) build/$(TEST_MODE)/sql-faults
	build/$(TEST_MODE)/sql-faults all

DURATION := 600
SEED := 1
soak:
	@$(MAKE) MODE=$(TEST_MODE) build/$(TEST_MODE)/sql-soak
	build/$(TEST_MODE)/sql-soak $(DURATION) $(SEED)

LIMITS := 8
sweep: $(OUT)/sql-sweep
	$< $(SEED) $(LIMITS)

# The corpus grows from run to run in build/fuzz/NAME/, and an input that fails is left there too.
FUZZ_CC := clang
fuzz: $(FUZZERS)
$(FUZZERS): fuzz-%: fuzzers
	scripts/seed-fuzzer.py $* build/fuzz/$*
	cd build/fuzz/$* && ../$@ -max_total_time=$(DURATION) -timeout=60 -max_len=8192 \
		-verbosity=0 -print_final_stats=1 corpus

.PHONY: fuzzers
fuzzers:
	@scripts/install-packages build fuzz
	@$(MAKE) MODE=fuzz CC="$(FUZZ_CC)" $(FUZZERS:%=build/fuzz/%)

growth: $(OUT)/sheaf
	scripts/check-growth.py $<

# The fault sweep's trials end without exit(), and write their counts by this name.
coverage:
	@$(RM) $(call files,build/coverage,*.gcda)
	@$(MAKE) test MODE=coverage LDFLAGS=-Wl,--undefined=__gcov_dump
	scripts/check-coverage.py build/coverage $(LAYERS)

unit-tests: $(UNIT_TESTS:=.run)
$(UNIT_TESTS:=.run): %.run: %
	@$< 2>&1

# ---- Linting

C_FILES = $(call files,$(LAYERS) repl sql-tests bench docs python/extension,*.[ch])
PYTHON_FILES = setup.py $(call files,bench scripts python/sheaf,*.py) python/sheaf/_engine.pyi

.PHONY: lint lint-c lint-scripts
lint: lint-scripts
	@$(MAKE) --keep-going --output-sync lint-c

lint-c: $(patsubst %.c,build/lint/%.ok,$(filter %.c,$(C_FILES)))

build/lint/python/%.ok: LANGUAGE += -isystem \
	$(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')

build/lint/%.ok: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -Werror -fsyntax-only -MMD -MP -MT $@ -MF $(@:.ok=.d) $<
	@clang-tidy --quiet $< -- $(LANGUAGE) -fno-caret-diagnostics
	@touch $@

lint-scripts:
	@clang-format --dry-run -Werror $(C_FILES)
	scripts/check-layers
	scripts/check-structure.py
	scripts/check-directives.py
	shellcheck .ci/run $(filter-out %.py,$(wildcard scripts/*))
	ruff check --quiet $(PYTHON_FILES) $(call files,$(LAYERS) python/tests,*.py)
	mypy --strict $(PYTHON_FILES)

# ---- Installing

INSTALLED = $(DESTDIR)$(PREFIX)

install: all
	install -D -m 755 $(OUT)/sheaf "$(INSTALLED)/bin/sheaf"
	install -D -m 644 docs/sheaf.1 "$(INSTALLED)/share/man/man1/sheaf.1"
	install -D -m 644 engine/sheaf.h "$(INSTALLED)/include/sheaf.h"
	install -D -m 644 $(OUT)/libsheaf.a "$(INSTALLED)/lib/libsheaf.a"
	install -D -m 755 $(OUT)/libsheaf.so "$(INSTALLED)/lib/$(SONAME)"
	ln -sf $(SONAME) "$(INSTALLED)/lib/libsheaf.so"
	install -d "$(INSTALLED)/lib/pkgconfig"
	printf '%s\n' 'prefix=$(PREFIX)' 'Name: sheaf' 'Version: $(VERSION)' \
		'Description: An in-process parallel SQL engine' 'Cflags: -I$${prefix}/include' \
		'Libs: -L$${prefix}/lib -lsheaf' 'Libs.private: $(LIBS) -pthread' \
		> "$(INSTALLED)/lib/pkgconfig/sheaf.pc"

uninstall:
	cd "$(INSTALLED)" && $(RM) bin/sheaf include/sheaf.h lib/libsheaf.a lib/libsheaf.so \
		lib/$(SONAME) lib/pkgconfig/sheaf.pc share/man/man1/sheaf.1

dist:
	@mkdir -p build
	git archive --prefix=sheaf-$(VERSION)/ --output=build/sheaf-$(VERSION).tar.gz HEAD

-include $(call files,$(OUT)/obj build/lint,*.d)
