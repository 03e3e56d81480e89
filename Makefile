# `make` builds build/batchrun. The other targets: deps, demo, test, lint, bench, conformance, clean.

BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := sqlite3 yaml-0.1 libxxhash libutf8proc jansson
TEST_PACKAGES := cmocka libpcre2-8

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wcast-qual \
	-Wwrite-strings -Wstrict-prototypes -Wmissing-prototypes
# Expanded only when used, so that `make deps` works before the packages exist.
PROJECT_FLAGS = -std=gnu17 -D_GNU_SOURCE -pthread -Iinclude -Iframework -Ijobs $(WARNINGS) \
	$(shell pkg-config --cflags $(PACKAGES))
LIBRARIES = -pthread -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm

SOURCES := $(sort $(shell find framework jobs -name '*.c'))
CLI_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter framework/cli/%,$(SOURCES)))
CORE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(filter-out framework/cli/%,$(SOURCES)))

.PHONY: all clean
all: $(BUILD)/batchrun

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/core.a: $(CORE_OBJECTS)
	rm -f $@
	$(AR) rcs $@ $^

$(BUILD)/batchrun: $(CLI_OBJECTS) $(BUILD)/core.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

clean:
	rm -rf $(BUILD)

-include $(CLI_OBJECTS:.o=.d) $(CORE_OBJECTS:.o=.d)
