# `make install`, `uninstall`, `dist` and `deb`. docs/install.md describes them.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
ZSHDIR ?= $(PREFIX)/share/zsh/site-functions
VERSION = $(shell sed -n 's/^.define \(BATCHRUN_\)*VERSION "\(.*\)"$$/\2/p' \
	include/batchrun/*.h framework/cli/main.c)
DISTRIBUTED := .ci .clang-format .clang-tidy .gitignore $(wildcard *.md LICENSE*) Makefile \
	jobs.yaml docs examples framework include jobs packaging tests

.PHONY: install uninstall dist deb

ifneq ($(filter deb,$(MAKECMDGOALS)),)
DEBIAN_PACKAGES += dpkg-dev
endif

PACKAGING = BUILD='$(BUILD)' VERSION='$(VERSION)' SONAME='$(SONAME)' \
	PRIVATE_LIBRARIES='$(LIBRARIES)'

install: all
install uninstall:
	@$(PACKAGING) DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' LIBDIR='$(LIBDIR)' ZSHDIR='$(ZSHDIR)' \
		packaging/files $@

deb: all
	@$(PACKAGING) packaging/deb

dist: | $(FIRST)
	@mkdir -p $(BUILD)
	@tar --create --gzip --file $(BUILD)/batchrun-$(VERSION).tar.gz --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go-w,a+rX \
		--exclude=out --exclude=.batchrun --exclude='*.so' \
		--transform='s,^,batchrun-$(VERSION)/,S' $(DISTRIBUTED)
	@echo $(BUILD)/batchrun-$(VERSION).tar.gz
