# `make lint`. A file is checked again only if it, a header that it uses or the rules have changed.

C_FILES := $(sort $(shell find include framework jobs tests -name '*.[ch]' ! -path 'tests/frozen/*'))
SCRIPTS = .ci/run $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' packaging tests)
# GLib is needed only for a benchmark, so its peer is not compiled here.
LINT_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter-out %/peer_glib.c,$(filter %.c,$(C_FILES))))
# The examples are laid out by hand, to stay short, but are checked like the rest.
LINT_STAMPS += $(patsubst %.c,$(BUILD)/lint/%.ok,$(sort $(wildcard examples/*/*.c)))

# How far the analyzer follows each function. Its own default, 225000, is much slower.
ANALYZER_NODES ?= 50000

.PHONY: lint lint-format lint-scripts lint-layers format

ifneq ($(filter lint% format,$(MAKECMDGOALS)),)
DEBIAN_PACKAGES += clang-format clang-tidy shellcheck
endif

lint: WERROR := 1
lint: lint-format lint-scripts lint-layers $(LINT_STAMPS)

lint-format: | $(FIRST)
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts: | $(FIRST)
	@shellcheck -x $(SCRIPTS)

lint-layers:
	@tests/lint/layers
	@! grep -rnE 'sqlite3_((column|value)_(text|blob)|column_name|v?mprintf|str_finish)\(' \
		framework jobs --exclude=sqlite_checked.h

# The static analyzer cannot see that a failed cmocka assertion ends a test, so tests go without.
# They also join texts in lists of arguments on purpose, as in "token=" SECRET.
$(BUILD)/lint/tests/%.ok: private PROJECT_FLAGS += $(TEST_FLAGS)
$(BUILD)/lint/tests/%.ok: TIDY_FLAGS := '--checks=-clang-analyzer-*,-bugprone-suspicious-missing-comma'

# The object stands for the headers that the file uses.
$(LINT_STAMPS): $(BUILD)/lint/%.ok: %.c $(BUILD)/%.o .clang-tidy | $(FIRST)
	@mkdir -p $(@D)
	@echo "LINT $<"
	@clang-tidy --quiet $(TIDY_FLAGS) $< -- $(PROJECT_FLAGS) -Wno-error -fno-caret-diagnostics \
		-Xclang -analyzer-config -Xclang max-nodes=$(ANALYZER_NODES)
	@touch $@

format: | $(FIRST)
	clang-format -i $(C_FILES)

-include $(LINT_STAMPS:$(BUILD)/lint/%.ok=$(BUILD)/%.d)
