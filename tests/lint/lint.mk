# `make lint`. A file is checked again only if it, a header that it uses or the rules have changed.

C_FILES := $(sort $(shell find include framework jobs tests -name '*.[ch]' ! -path 'tests/frozen/*'))
SCRIPTS = .ci/run $(shell grep -rlE '^.!/(usr/)?bin/(env )?(ba)?sh' packaging tests)
# GLib is needed only for a benchmark, so its peer is not compiled here.
LINT_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter-out %/peer_glib.c,$(filter %.c,$(C_FILES))))

.PHONY: lint lint-format lint-scripts lint-layers format

ifneq ($(filter lint% format,$(MAKECMDGOALS)),)
DEBIAN_PACKAGES += clang-format clang-tidy shellcheck
endif

lint: lint-format lint-scripts lint-layers $(LINT_STAMPS)

lint-format: | $(FIRST)
	@clang-format --dry-run --Werror $(C_FILES)

lint-scripts: | $(FIRST)
	@shellcheck -x $(SCRIPTS)

lint-layers:
	@tests/lint/layers

# The static analyzer cannot see that a failed cmocka assertion ends a test, so tests go without.
$(BUILD)/lint/tests/%.ok: PROJECT_FLAGS += $(TEST_FLAGS)
$(BUILD)/lint/tests/%.ok: TIDY_FLAGS := '--checks=-clang-analyzer-*'

$(BUILD)/lint/%.ok: %.c .clang-tidy | $(FIRST)
	@mkdir -p $(@D)
	@echo "LINT $<"
	@$(CC) $(PROJECT_FLAGS) -O2 -Werror -MMD -MP -MT $@ -MF $(@:.ok=.d) -S -o /dev/null $<
	@clang-tidy --quiet $(TIDY_FLAGS) $< -- $(PROJECT_FLAGS) -fno-caret-diagnostics
	@touch $@

format: | $(FIRST)
	clang-format -i $(C_FILES)

-include $(LINT_STAMPS:.ok=.d)
