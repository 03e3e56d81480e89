/* Values as text and as numbers. Nothing here depends on the locale. */
#pragma once

#include <batchrun/plugin.h>

/* Room for any number's spelling, and its padding. */
typedef struct {
    char bytes[32 + BATCHRUN_PADDING];
} value_spelling;

static inline bool value_has_text(const batchrun_value *value)
{
    return value->kind >= BATCHRUN_VALUE_TEXT;
}

static inline batchrun_value value_of_text(batchrun_value_kind kind, const char *text, size_t size)
{
    return (batchrun_value){.text = text, .size = (uint32_t)size, .kind = kind};
}

/* Each writes at most 32 bytes and returns their end. A real gets the fewest digits that read back
 * as the same number, in JSON's syntax, and always a point or an exponent: 12.0, 0.1, 1e+21. */
char *value_spell_integer(char *to, int64_t integer);
char *value_spell_real(char *to, double real);

/* The value as plain text, with padding: null is empty, and a bool is true or false. */
batchrun_slice value_text(const batchrun_value *value, value_spelling *room);

/* Of a value of kind DIGITS. */
int64_t value_digits_to_integer(const batchrun_value *value);
/* The real nearest to a value of kind DIGITS or DECIMAL. False if that would lose digits: if the
 * real's own spelling is another number. */
bool value_decimal_to_real(const batchrun_value *value, double *real);

/* For a message: in double quotes, escaped, and cut short after about 60 bytes. */
typedef struct {
    char text[160];
} value_quotation;
value_quotation value_quote(batchrun_slice text);
