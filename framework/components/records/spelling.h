/* From a value as people type it to its plain spelling. The text has no outer spaces. */
#pragma once

#include <batchrun/plugin.h>

/* No plain spelling is longer than its text by more than this. */
#define SPELLING_GROWTH 32

/* The end of the plain spelling, or else NULL and why the text has none. */
typedef struct {
    char *end;
    const char *problem; /* follows the quoted text, as in: is not an int */
    const char *hint;    /* or NULL */
} spelling;

typedef struct {
    const char *decimal;
    const char *thousands; /* or NULL */
} number_marks;

spelling spelling_of_int(char *to, batchrun_slice text, const number_marks *marks);
spelling spelling_of_decimal(char *to, batchrun_slice text, const number_marks *marks);

/* `format` is NULL, or has passed `spelling_check_date_format`. */
spelling spelling_of_date(char *to, batchrun_slice text, const char *format);
spelling spelling_of_timestamp(char *to, batchrun_slice text, const char *format);
/* NULL, or what is wrong with it. */
const char *spelling_check_date_format(const char *format);
/* Whether the text is a date in its plain spelling. */
bool spelling_is_plain_date(batchrun_slice text);
/* True only for a timestamp in its plain spelling, and for every one that has no offset. */
bool spelling_is_plain_timestamp(batchrun_slice text);

/* 1 or 0, or -1 if the text is neither. */
int spelling_read_bool(batchrun_slice text);
