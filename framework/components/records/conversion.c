/* Gives a field's values their declared type. Nearly all are plain already, which one look at their
 * first 16 bytes shows; the others are spelled anew, into scratch memory. */
#include "base/memory.h"
#include "base/slice.h"
#include "components/records/column_rules.h"
#include "components/records/cursor.h"
#include "components/records/fields.h"
#include "components/records/value.h"

#include <endian.h>

#define GLANCE 16

typedef struct {
    batchrun_context *context;
    const column_rules *rules;
    batchrun_batch *batch;
    const batchrun_field *field;
    batchrun_column_type type;
    char *room; /* unused scratch memory */
    size_t room_size;
} conversion;

/* A bit for each of eight bytes that is not a digit. */
static inline uint32_t other_bytes(const char *text)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, text, sizeof word);
    word = le64toh(word) ^ ones * '0';
    const uint64_t high_bits = (((word & ones * 0x7f) + ones * (0x80 - 10)) | word) & ones * 0x80;
    return (uint32_t)(high_bits * UINT64_C(0x0002040810204081) >> 56);
}

/* True only for a number in JSON's syntax, with a point only if `point` allows one. */
static inline bool is_plain_number(const batchrun_value *value, bool point)
{
    if (value->size - 1 >= GLANCE)
        return false;
    const bool negative = value->text[0] == '-';
    const char *const text = value->text + negative;
    const uint32_t size = value->size - negative, end = 1U << size;
    uint32_t others = other_bytes(text);
    if (size > 8)
        others |= other_bytes(text + 8) << 8;
    others = (others & (end - 1)) | end;
    const uint32_t whole = (uint32_t)__builtin_ctz(others);
    /* -0 is a plain decimal, but as an int it is 0. */
    if (!whole || ((text[0] == '0') & ((whole > 1) | (negative & !point))))
        return false;
    return whole == size ||
           (point && text[whole] == '.' && (others & (others - 1)) == end && whole + 1 < size);
}

static char *make_room(conversion *self, size_t index, size_t size)
{
    if (self->room_size < size) {
        self->room_size = size + size_min((self->batch->count - index - 1) * 16, 4 * KIB);
        self->room = self->context->host->scratch(self->context, self->room_size);
    }
    return self->room;
}

static spelling respell(const conversion *self, char *to, batchrun_slice text, bool from_text)
{
    /* A value that came as a number has JSON's marks, whatever the file's texts have. */
    static const number_marks json_marks = {".", ","};
    const number_marks *const marks = from_text ? &self->rules->marks : &json_marks;
    switch (self->type) {
    case BATCHRUN_COLUMN_INT:
        return spelling_of_int(to, text, marks);
    case BATCHRUN_COLUMN_DECIMAL:
        return spelling_of_decimal(to, text, marks);
    case BATCHRUN_COLUMN_DATE:
        return spelling_of_date(to, text, self->rules->date_format);
    case BATCHRUN_COLUMN_TIMESTAMP:
        return spelling_of_timestamp(to, text, self->rules->date_format);
    default:
        return (spelling){.end = mempcpy(to, text.data, text.size)};
    }
}

static void refuse(const conversion *self, size_t index, batchrun_slice text, spelling failure)
{
    fields_reject(self->context, self->batch, index, failure.hint, "column \"%s\": %s %s",
                  self->field->name, value_quote(text).text, failure.problem);
}

static void convert_to_bool(const conversion *self, size_t index, batchrun_slice text)
{
    const int truth = spelling_read_bool(text);
    if (truth >= 0)
        self->field->values[index] =
            (batchrun_value){.integer = truth, .kind = BATCHRUN_VALUE_BOOL};
    else
        refuse(self, index, text,
               (spelling){.problem = "is not a bool",
                          .hint = "a bool is true or false, yes or no, y or n, t or f, on or off, "
                                  "1 or 0"});
}

static void convert_to_spelling(conversion *self, size_t index, batchrun_slice text)
{
    batchrun_value *const value = &self->field->values[index];
    char *const to = make_room(self, index, text.size + SPELLING_GROWTH);
    const spelling plain = respell(self, to, text, value->kind == BATCHRUN_VALUE_TEXT);
    if (!plain.end) {
        refuse(self, index, text, plain);
        return;
    }
    const size_t size = (size_t)(plain.end - to);
    const batchrun_value_kind kind = self->type == BATCHRUN_COLUMN_INT ? BATCHRUN_VALUE_DIGITS
                                     : self->type == BATCHRUN_COLUMN_DECIMAL
                                         ? BATCHRUN_VALUE_DECIMAL
                                         : BATCHRUN_VALUE_TEXT;
    if (value_has_text(value) && size == text.size && memcmp(to, text.data, size) == 0) {
        *value = value_of_text(kind, text.data, size);
        return;
    }
    *value = value_of_text(kind, to, size);
    self->room += size;
    self->room_size -= size;
}

static bool spells_null(const column_rules *rules, batchrun_slice text)
{
    for (size_t i = 0; i < rules->null_count; i++)
        if (slice_equal(rules->nulls[i], text))
            return true;
    return false;
}

__attribute__((noinline)) static void convert_value(conversion *self, size_t index)
{
    batchrun_value *const value = &self->field->values[index];
    if (value->kind == BATCHRUN_VALUE_NULL)
        return;
    value_spelling room;
    const batchrun_slice text = cursor_trim(value_text(value, &room));
    if (self->type != BATCHRUN_COLUMN_TEXT && (!text.size || spells_null(self->rules, text)))
        *value = (batchrun_value){.kind = BATCHRUN_VALUE_NULL};
    else if (self->type == BATCHRUN_COLUMN_BOOL)
        convert_to_bool(self, index, text);
    else
        convert_to_spelling(self, index, text);
}

static void apply_nulls(const conversion *self)
{
    for (size_t i = 0; i < self->batch->count; i++) {
        batchrun_value *const value = &self->field->values[i];
        if (self->batch->fates[i] == BATCHRUN_KEPT && value_has_text(value) &&
            spells_null(self->rules, (batchrun_slice){value->text, value->size}))
            *value = (batchrun_value){.kind = BATCHRUN_VALUE_NULL};
    }
}

typedef bool plain_test(const batchrun_value *value);

static inline bool any_text(const batchrun_value *value)
{
    (void)value;
    return true;
}

static inline bool plain_int(const batchrun_value *value)
{
    return is_plain_number(value, false);
}

static inline bool plain_decimal(const batchrun_value *value)
{
    return is_plain_number(value, true);
}

static inline bool plain_date(const batchrun_value *value)
{
    return spelling_is_plain_date((batchrun_slice){value->text, value->size});
}

static inline bool plain_timestamp(const batchrun_value *value)
{
    return spelling_is_plain_timestamp((batchrun_slice){value->text, value->size});
}

/* Inlined, so that each test gets a loop of its own. `is_plain` may be NULL. */
__attribute__((always_inline)) static inline void
convert_all(conversion *self, plain_test *is_plain, batchrun_value_kind kind)
{
    batchrun_value *const values = self->field->values;
    const uint8_t *const fates = self->batch->fates;
    const size_t count = self->batch->count;
    for (size_t i = 0; i < count; i++) {
        if (fates[i] != BATCHRUN_KEPT)
            continue;
        if (is_plain && value_has_text(&values[i]) && is_plain(&values[i]))
            values[i].kind = kind;
        else
            convert_value(self, i);
    }
}

void columns_convert(batchrun_context *context, const column_rules *rules, batchrun_batch *batch,
                     size_t field, batchrun_column_type type)
{
    conversion self = {.context = context,
                       .rules = rules,
                       .batch = batch,
                       .field = &batch->fields[field],
                       .type = type};
    if (rules->null_count)
        apply_nulls(&self);
    if (type == BATCHRUN_COLUMN_TEXT)
        convert_all(&self, any_text, BATCHRUN_VALUE_TEXT);
    else if (type == BATCHRUN_COLUMN_INT)
        convert_all(&self, plain_int, BATCHRUN_VALUE_DIGITS);
    else if (type == BATCHRUN_COLUMN_DECIMAL && rules->marks.decimal[0] == '.')
        convert_all(&self, plain_decimal, BATCHRUN_VALUE_DECIMAL);
    else if (type == BATCHRUN_COLUMN_DATE && !rules->date_format)
        convert_all(&self, plain_date, BATCHRUN_VALUE_TEXT);
    else if (type == BATCHRUN_COLUMN_TIMESTAMP && !rules->date_format)
        convert_all(&self, plain_timestamp, BATCHRUN_VALUE_TEXT);
    else if (type != BATCHRUN_COLUMN_ANY)
        convert_all(&self, NULL, BATCHRUN_VALUE_NULL);
}
