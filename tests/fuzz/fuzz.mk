# `make fuzz`, and the quick pass over the same targets that is part of `make test`.

FUZZ_SECONDS ?= 600
FUZZ_FLAGS := -O1 -g -fno-omit-frame-pointer -fsanitize=fuzzer-no-link,address,undefined \
	-fno-sanitize-recover=all
FUZZER := $(BUILD)/tests/fuzz/libfuzzer
SEEDED_FUZZER := $(BUILD)/tests/fuzz/seeded
FUZZ_PARTS := $(filter-out $(FUZZER) $(SEEDED_FUZZER),$(call programs,fuzz) $(call programs,fuzz/targets))

.PHONY: fuzz

ifneq ($(filter fuzz,$(MAKECMDGOALS)),)
DEBIAN_PACKAGES += clang libclang-rt-dev
endif

$(FUZZER): private LDFLAGS += -fsanitize=fuzzer
$(FUZZER) $(SEEDED_FUZZER): %: %.o $(FUZZ_PARTS:=.o) $(BUILD)/support.a $(BUILD)/core.a
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TEST_LIBRARIES)

TESTS += $(SEEDED_FUZZER)
test: $(SEEDED_FUZZER)

fuzz: | $(FIRST)
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(FUZZ_FLAGS)' $(BUILD)/fuzz/tests/fuzz/libfuzzer
	@tests/fuzz/run $(BUILD)/fuzz/tests/fuzz/libfuzzer $(BUILD)/fuzz '$(FUZZ_SECONDS)' '$(FUZZ)'

-include $(FUZZ_PARTS:=.d) $(FUZZER).d $(SEEDED_FUZZER).d
