/* Finds the delimiters and line ends that stand outside quotes. Every text starts at a record and
 * has padding. A "line" here goes on through the line ends inside its quoted fields. */
#pragma once

#include "components/readers/csv/dialect.h"

#include "base/cpu.h"

/* Each array of an index has room for this many items more than are asked for. */
#define CSV_INDEX_SLACK ((size_t)128)

/* Where the fields at the start of a text end. The text's end counts as a line end. */
typedef struct {
    size_t most_fields, most_lines; /* indexing stops soon after either is reached */
    uint32_t *field_ends;           /* offsets in the text */
    uint32_t *line_ends;            /* for each whole line, how many fields there are so far */
    size_t lines;
    /* The numbers of the quoted fields that are more than their text between two quotes, in order,
     * and then UINT32_MAX. */
    uint32_t *knotty_fields;
} csv_index;

typedef struct {
    /* The length of the first whole line, or of all whole lines, with line ends; 0 for none. */
    size_t (*first_line)(const csv_dialect *, batchrun_slice text);
    size_t (*all_lines)(const csv_dialect *, batchrun_slice text);
    void (*index)(const csv_dialect *, batchrun_slice text, csv_index *);
} csv_kernels;

extern const csv_kernels csv_kernels_portable, csv_kernels_vector, csv_kernels_avx512;

static inline const csv_kernels *csv_kernels_for(cpu_level level)
{
#if CPU_X86
    if (level == CPU_AVX512)
        return &csv_kernels_avx512;
#endif
#if CPU_HAS_VECTORS
    if (level == CPU_VECTOR)
        return &csv_kernels_vector;
#endif
    (void)level;
    return &csv_kernels_portable;
}
