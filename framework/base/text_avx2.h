/* The kernels behind text.h. */
#pragma once

#include <batchrun/plugin.h>

size_t text_count_byte_avx2(batchrun_slice text, char byte);
size_t text_find_avx2(batchrun_slice text, batchrun_slice wanted);
size_t text_find_each_avx2(batchrun_slice text, char byte, uint32_t *places);
bool text_is_utf8_avx2(batchrun_slice text);
