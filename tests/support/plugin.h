/* Builds plugins in the scratch folder, each with one compiler command. */
#pragma once

/* Builds NAME.so from NAME.c, with the project's headers and no warnings. */
void plugin_build(const char *name);
/* Writes NAME.c, which includes batchrun/simple.h and then has `code`, and builds it. */
void plugin_write(const char *name, const char *code);
/* Copies examples/plugins/ and builds all that is in it. */
void plugin_build_examples(void);
