/* The kernels behind text.h. */
#pragma once

#include <batchrun/plugin.h>

size_t text_count_byte_avx2(batchrun_slice text, char byte);
bool text_is_utf8_avx2(batchrun_slice text);
