# `make test-arm`: the AArch64 build, under qemu-user.

ARM_BUILD := $(BUILD)/arm
ARM_ROOT := $(abspath $(ARM_BUILD))/sysroot
ARM_PACKAGES := $(filter lib%-dev,$(DEBIAN_PACKAGES))
# The tests of the kernels, and of the code whose results could depend on the processor.
ARM_TESTS := $(addprefix $(ARM_BUILD)/tests/unit/,text csv_kernels csv_records json_scanner words \
	words_properties values expression_numbers)

.PHONY: test-arm arm-programs

ifneq ($(filter test-arm,$(MAKECMDGOALS)),)
DEBIAN_PACKAGES += gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
endif

$(ARM_BUILD)/sysroot.ok: tests/arm/sysroot Makefile | $(FIRST)
	@tests/arm/sysroot $(ARM_ROOT) $(ARM_PACKAGES)
	@touch $@

arm-programs: $(ARM_BUILD)/sysroot.ok
	@PKG_CONFIG_SYSROOT_DIR=$(ARM_ROOT) \
		PKG_CONFIG_LIBDIR=$(ARM_ROOT)/usr/lib/aarch64-linux-gnu/pkgconfig \
		$(MAKE) BUILD=$(ARM_BUILD) CC='aarch64-linux-gnu-gcc --sysroot=$(ARM_ROOT)' \
		AR=aarch64-linux-gnu-ar CFLAGS=-O2 $(ARM_BUILD)/batchrun $(ARM_TESTS)

test-arm: export QEMU_LD_PREFIX := $(ARM_ROOT)
test-arm: arm-programs $(BUILD)/batchrun $(GENERATOR)
	@EMULATOR=qemu-aarch64 tests/run $(ARM_TESTS)
	@tests/arm/compare $(BUILD) $(ARM_BUILD)
