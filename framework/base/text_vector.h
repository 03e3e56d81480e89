/* The kernels behind text.h, from text_avx2.c or text_neon.c. */
#pragma once

#include <batchrun/plugin.h>

size_t text_count_byte_vector(batchrun_slice text, char byte);
size_t text_find_vector(batchrun_slice text, batchrun_slice wanted);
size_t text_find_each_vector(batchrun_slice text, char byte, uint32_t *places);
bool text_is_utf8_vector(batchrun_slice text);
