/* The kernels behind text.h. */
#pragma once

#include <batchrun/plugin.h>

size_t text_count_line_feeds_avx2(batchrun_slice text);
bool text_is_utf8_avx2(batchrun_slice text);
