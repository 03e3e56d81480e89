/* A source in any encoding, read as a stream of UTF-8. */
#pragma once

#include "io/source.h"

/* Whether `encoding` is NULL or a spelling of UTF-8. */
bool encoding_is_utf8(const char *encoding);
/* Fails with ERROR_USAGE unless iconv knows the name. */
bool encoding_check(const char *encoding, error *err);

/* `raw` and `encoding` must outlive the decoder. NULL on failure. */
byte_source *decoder_open(byte_source *raw, const char *encoding, error *err);
