# `make` builds build/batchrun and libbatchrun. docs/development.md describes the other targets:
# deps, demo, docs, test, lint, sanitize, fuzz, bench, conformance, test-large, format and clean.
# docs/install.md describes install, uninstall, dist and deb.

BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := sqlite3 yaml-0.1 libxxhash libutf8proc jansson libpcre2-8 expat libisal libzstd libcurl libmicrohttpd libpq

DEBIAN_PACKAGES := gcc libc6-dev pkgconf libsqlite3-dev libyaml-dev libxxhash-dev \
	libisal-dev libzstd-dev zstd libpq-dev libmicrohttpd-dev \
	libutf8proc-dev libjansson-dev libcmocka-dev libpcre2-dev libexpat1-dev libcurl4-openssl-dev time tzdata

WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wcast-qual \
	-Wwrite-strings -Wstrict-prototypes -Wmissing-prototypes
# Expanded only when used, so that `make deps` works before the packages exist.
PROJECT_FLAGS = -std=gnu17 -D_GNU_SOURCE -pthread -Iinclude -Iframework -Ijobs $(WARNINGS) \
	$(if $(WERROR),-Werror) $(shell pkg-config --cflags $(PACKAGES))
LIBRARIES = -pthread -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -lm

SOURCES := $(sort $(shell find framework jobs -name '*.c'))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
MAIN_OBJECT := $(filter %/framework/cli/main.o,$(OBJECTS))
LIBRARY_OBJECTS := $(filter-out $(BUILD)/framework/cli/% $(BUILD)/framework/modules/web/%,$(OBJECTS))
SONAME := libbatchrun.so.0
LIBRARY_FILES := $(addprefix $(BUILD)/,libbatchrun.a $(SONAME) libbatchrun.so)
OBJCOPY ?= objcopy

ifeq ($(MAKELEVEL),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
# Goals run side by side, so whatever is built waits for these two if they were asked for.
FIRST := $(filter deps clean,$(MAKECMDGOALS))

.PHONY: all library deps demo docs clean
.DELETE_ON_ERROR:
all: $(BUILD)/batchrun library
library: $(LIBRARY_FILES)

# The program and both libraries are made from the same objects.
$(OBJECTS): PROJECT_FLAGS += -fPIC -fvisibility=hidden

$(BUILD)/%.o: %.c $(filter clean,$(FIRST)) | $(FIRST)
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(PROJECT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# The compiler does not list the files that the assembler includes.
$(BUILD)/framework/modules/web/assets.o: $(wildcard framework/modules/web/assets/*)

$(BUILD)/core.a: $(filter-out $(MAIN_OBJECT),$(OBJECTS))

$(BUILD)/%.a:
	@rm -f $@
	@$(AR) rcs $@ $^

$(BUILD)/batchrun: $(MAIN_OBJECT) $(BUILD)/core.a
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBRARIES)

# One object whose inner names are local, so that they cannot clash with a program's own.
$(BUILD)/libbatchrun.o: $(LIBRARY_OBJECTS)
	@$(CC) -r -nostdlib -o $@ $^
	@$(OBJCOPY) --localize-hidden $@

$(BUILD)/libbatchrun.a: $(BUILD)/libbatchrun.o

$(BUILD)/$(SONAME): $(BUILD)/libbatchrun.o
	@echo "LINK $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,defs -o $@ $^ $(LIBRARIES)

$(BUILD)/libbatchrun.so: $(BUILD)/$(SONAME)
	@ln -sf $(SONAME) $@

deps:
	@command -v dpkg-query >/dev/null || { \
		echo "This is not Debian or Ubuntu: docs/development.md names the packages." >&2; exit 1; }
	@missing=; for package in $(DEBIAN_PACKAGES); do \
		dpkg-query -W -f '$${Status}\n' $$package 2>/dev/null | grep -q 'ok installed' || \
			missing="$$missing $$package"; \
	done; \
	[ -n "$$missing" ] || exit 0; \
	[ "$$(id -u)" = 0 ] || sudo=sudo; \
	echo "Installing$$missing"; \
	$$sudo apt-get update -q && \
	$$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $$missing

demo: $(BUILD)/batchrun
	$(BUILD)/batchrun jobs.yaml wordsort
	@head -n 10 out/words.txt
	@echo "... $$(wc -l <out/words.txt) words in out/words.txt"

docs: $(BUILD)/batchrun
	$(BUILD)/batchrun components --markdown >docs/components.md

clean:
	rm -rf $(BUILD)

include packaging/packaging.mk tests/tests.mk tests/fuzz/fuzz.mk tests/lint/lint.mk
-include $(OBJECTS:.o=.d)
