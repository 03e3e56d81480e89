# Each tests/{unit,e2e,crash,services}/NAME.c is one program.

TEST_PACKAGES := cmocka libpcre2-8
TEST_FLAGS = -Itests -DPROJECT_FOLDER='"$(CURDIR)"' $(shell pkg-config --cflags $(TEST_PACKAGES))
TEST_LIBRARIES = $(LIBRARIES) $(shell pkg-config --libs $(TEST_PACKAGES))
DATA ?= ../shared/data
RELEASE ?= 1

programs = $(patsubst %.c,$(BUILD)/%,$(sort $(wildcard tests/$1/*.c)))
UNIT_TESTS := $(call programs,unit)
# The slowest come first, so that the cores finish together.
PROCESS_TESTS := $(call programs,crash) $(call programs,e2e)
TESTS := $(PROCESS_TESTS) $(UNIT_TESTS)
SERVICE_TESTS := $(call programs,services)
SUPPORT_OBJECTS := $(addsuffix .o,$(call programs,support))
FAULT_SHIM := $(BUILD)/tests/crash/shim/faults.so $(BUILD)/tests/crash/shim/allocations.so
POWER_SHIM := $(BUILD)/tests/crash/shim/power.so
GENERATOR := $(BUILD)/tests/bench/gen
LIBRARY_BENCH := $(BUILD)/tests/bench/library

.PHONY: test test-services sanitize sanitize-address sanitize-thread conformance test-large bench
.PHONY: test-debian test-sweep test-power test-sweep-postgres test-sweep-s3

$(BUILD)/tests/%.o: PROJECT_FLAGS += $(TEST_FLAGS)
# For tests that link programs with the library, which may have been built with a sanitizer.
TEST_FLAGS += -DBUILD_FLAGS='"$(filter -fsanitize=%,$(CFLAGS))"' -DBUILD_LIBRARIES='"$(LIBRARIES)"'
$(BUILD)/support.a: $(SUPPORT_OBJECTS)

$(TESTS) $(SERVICE_TESTS) $(GENERATOR): %: %.o $(BUILD)/support.a $(BUILD)/core.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TEST_LIBRARIES)

$(PROCESS_TESTS) $(SERVICE_TESTS): | $(BUILD)/batchrun $(FAULT_SHIM)
$(BUILD)/tests/crash/power_cuts $(BUILD)/tests/crash/sweep: | $(POWER_SHIM)

$(BUILD)/tests/e2e/library $(BUILD)/tests/e2e/docs: | $(LIBRARY_FILES)

$(LIBRARY_BENCH): %: %.o $(BUILD)/libbatchrun.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# Built without CFLAGS: it is loaded before a sanitizer's runtime is ready.
$(FAULT_SHIM) $(POWER_SHIM): $(BUILD)/%.so: %.c $(filter clean,$(FIRST)) | $(FIRST)
	@mkdir -p $(@D)
	@$(CC) $(PROJECT_FLAGS) -O2 -g -shared -fPIC -o $@ $< -ldl

test: $(TESTS)
	@tests/run $(TESTS)

.PHONY: test-portable
test-portable: export BATCHRUN_KERNEL := portable
test-portable: test

include tests/arm/arm.mk

# One goal for each job, so that they run side by side. Each leaves a log, and these are added up.
tests_in = $(shell sed -n 's/^TEST(\(.*\))$$/\1/p' tests/crash/$1.c)
SWEPT := $(call tests_in,sweep)
CUT := $(call tests_in,power_cuts)
SWEEP_LOGS := $(BUILD)/sweeps
sweep = @mkdir -p $(SWEEP_LOGS); FULL_SWEEP=1 POWER_SWEEP=$(or $(POWER_SWEEP),states) \
	$< $1 >$(SWEEP_LOGS)/$@ 2>&1; status=$$?; cat $(SWEEP_LOGS)/$@; exit $$status
total = @tests/crash/total $(addprefix $(SWEEP_LOGS)/,$^)

test-sweep: $(addprefix test-sweep-,$(SWEPT) $(CUT) postgres s3)
	$(total)
test-power: export SWEEP_KINDS := power
test-power: $(addprefix test-sweep-,$(SWEPT) $(CUT))
	$(total)
$(SWEPT:%=test-sweep-%): test-sweep-%: $(BUILD)/tests/crash/sweep
	$(call sweep,$*)
$(CUT:%=test-sweep-%): test-sweep-%: $(BUILD)/tests/crash/power_cuts
	$(call sweep,$*)
test-sweep-postgres: $(BUILD)/tests/services/postgres_sweep
	$(sweep)
test-sweep-s3: $(BUILD)/tests/e2e/s3_upload
	$(call sweep,'*_at_any_*')

ifneq ($(filter test-services,$(MAKECMDGOALS)),)
DEBIAN_PACKAGES += g++ chromium nginx-light openssl ca-certificates postgresql
DEBIAN_PACKAGES += dpkg-dev git groff-base zsh python3-jsonschema python3-yaml
DEBIAN_PACKAGES += munge slurm-client slurmctld slurmd
endif

test-services: $(SERVICE_TESTS)
	@tests/run $(SERVICE_TESTS)

sanitize:
	@$(MAKE) sanitize-address
	@$(MAKE) sanitize-thread

sanitize-address: SANITIZERS := address,undefined
sanitize-thread: SANITIZERS := thread
sanitize-address sanitize-thread: | $(FIRST)
	@$(MAKE) BUILD=$(BUILD)/$@ test \
		CFLAGS='-O1 -g -fno-omit-frame-pointer -fsanitize=$(SANITIZERS) -fno-sanitize-recover=all'

conformance: $(BUILD)/batchrun
	@tests/conformance/books $(BUILD)/batchrun '$(DATA)'
	@tests/conformance/cron $(BUILD)/batchrun '$(DATA)'
	@tests/conformance/csv $(BUILD)/batchrun '$(DATA)'
	@tests/conformance/spring $(BUILD)/batchrun '$(DATA)'

.PHONY: freeze
freeze: $(BUILD)/batchrun $(FAULT_SHIM)
	@tests/frozen/freeze $(BUILD) tests/frozen/$(RELEASE)/stored.tar.zst

test-large: $(BUILD)/batchrun $(GENERATOR)
	@tests/conformance/large $(BUILD)

test-debian: | $(FIRST)
	@tests/conformance/debian $(BUILD)

bench: $(BUILD)/batchrun $(GENERATOR) $(LIBRARY_BENCH)
	@DATA='$(DATA)' tests/bench/bench $(BUILD)

-include $(TESTS:=.d) $(SERVICE_TESTS:=.d) $(SUPPORT_OBJECTS:.o=.d) $(GENERATOR).d $(LIBRARY_BENCH).d
