/* Helpers for short plugins: one function for one record, and a struct as the checkpoint.
 *
 *     static void mask(batchrun_record *record)
 *     {
 *         const batchrun_slice card = batchrun_get_text(record, "card");
 *         if (card.size < 4)
 *             batchrun_reject(record, "the card number is too short");
 *         else
 *             batchrun_set_format(record, "card", "****%.4s", card.data + card.size - 4);
 *     }
 *     BATCHRUN_PROCESS(process, mask)
 *
 * All of it is compiled into the plugin, on top of plugin.h. Names that end in _ are its own. */
#ifndef BATCHRUN_SIMPLE_H
#define BATCHRUN_SIMPLE_H

#include "plugin.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BATCHRUN_HOT_ static inline __attribute__((always_inline))
#define BATCHRUN_COLD_ static __attribute__((noinline, unused))

/* Where a field is in the current batch. */
typedef struct batchrun_place_ {
    const char *asked; /* the caller's name for it */
    batchrun_field *field;
    unsigned kinds; /* a bit for each kind of value that may be set; 0 until it is writable */
} batchrun_place_;

enum { BATCHRUN_PLACES_ = 16, BATCHRUN_BLOCK_ = 8192 };

typedef struct batchrun_record {
    batchrun_context *context;
    size_t index; /* in its batch */

    const batchrun_batch *given_;
    batchrun_batch *batch_;
    bool failed_;
    char *room_;
    size_t room_size_;
    size_t place_count_;
    batchrun_place_ places_[BATCHRUN_PLACES_];
} batchrun_record;

/* ---- What becomes of a record ---- */

static inline bool batchrun_is_kept(const batchrun_record *record)
{
    return record->batch_->fates[record->index] == BATCHRUN_KEPT;
}

/* In a reader or a processor: leaves it out, and counts it as filtered. */
static inline void batchrun_drop(batchrun_record *record)
{
    if (batchrun_is_kept(record))
        record->batch_->fates[record->index] = BATCHRUN_DROPPED;
}

/* Reports it as a bad record, which fails the step unless `skip` allows it. */
BATCHRUN_PRINTF(2, 3)
BATCHRUN_COLD_ void batchrun_reject(batchrun_record *record, const char *format, ...)
{
    const batchrun_origin *const origins = record->batch_->origins;
    char reason[1024];
    va_list rest;
    if (!batchrun_is_kept(record))
        return;
    va_start(rest, format);
    (void)vsnprintf(reason, sizeof reason, format, rest);
    va_end(rest);
    record->batch_->fates[record->index] = BATCHRUN_REJECTED;
    record->context->host->reject(record->context, origins ? &origins[record->index] : NULL, NULL,
                                  "%s", reason);
}

/* Ends the batch with a failure that is not the record's fault. `hint` may be NULL. */
static inline void batchrun_fail(batchrun_record *record, batchrun_error_class kind,
                                 const char *hint, const char *message)
{
    record->failed_ = !record->context->host->fail(record->context, kind, hint, "%s", message);
}

/* ---- Finding fields and memory ---- */

static inline const batchrun_column *batchrun_column_(const batchrun_schema *schema,
                                                      const char *name)
{
    for (size_t i = 0; i < schema->count; i++)
        if (strcmp(schema->columns[i].name, name) == 0)
            return &schema->columns[i];
    return NULL;
}

BATCHRUN_COLD_ batchrun_place_ *batchrun_search_(batchrun_record *record, const char *name)
{
    for (size_t i = 0; i < record->batch_->field_count; i++) {
        if (strcmp(record->batch_->fields[i].name, name) != 0)
            continue;
        record->place_count_ += record->place_count_ < BATCHRUN_PLACES_;
        batchrun_place_ *const place = &record->places_[record->place_count_ - 1];
        place->asked = name;
        place->field = &record->batch_->fields[i];
        place->kinds = 0;
        return place;
    }
    return NULL;
}

/* A literal is known by its address. Any other name may have been overwritten since. */
__attribute__((nonnull)) BATCHRUN_HOT_ batchrun_place_ *batchrun_find_(batchrun_record *record,
                                                                       const char *name)
{
#pragma GCC unroll 16
    for (size_t i = 0; i < BATCHRUN_PLACES_; i++)
        if (record->places_[i].asked == name && (__builtin_constant_p(strlen(name)) ||
                                                 strcmp(record->places_[i].field->name, name) == 0))
            return &record->places_[i];
    return batchrun_search_(record, name);
}

/* At least `size` free bytes, followed by padding. They stay free until they are taken. */
BATCHRUN_HOT_ char *batchrun_room_(batchrun_record *record, size_t size)
{
    if (size >= record->room_size_) {
        record->room_size_ = size + BATCHRUN_BLOCK_;
        record->room_ = (char *)record->context->host->scratch(record->context, record->room_size_);
    }
    return record->room_;
}

BATCHRUN_HOT_ batchrun_slice batchrun_take_(batchrun_record *record, size_t size)
{
    const batchrun_slice taken = {record->room_, size};
    record->room_ += size;
    record->room_size_ -= size;
    return taken;
}

/* ---- Getting ----
 *
 * A field that is declared but absent is null. Any other that the record lacks rejects it. */

BATCHRUN_COLD_ const batchrun_value *batchrun_lacks_(batchrun_record *record, const char *name)
{
    static const batchrun_value null = {{NULL}, 0, BATCHRUN_VALUE_NULL};
    if (!batchrun_column_(record->context->schema, name))
        batchrun_reject(record, "the record has no field \"%s\"", name);
    return &null;
}

BATCHRUN_HOT_ const batchrun_value *batchrun_get(batchrun_record *record, const char *name)
{
    const batchrun_place_ *const place = batchrun_find_(record, name);
    return place ? &place->field->values[record->index] : batchrun_lacks_(record, name);
}

BATCHRUN_HOT_ bool batchrun_is_null(batchrun_record *record, const char *name)
{
    return batchrun_get(record, name)->kind == BATCHRUN_VALUE_NULL;
}

BATCHRUN_COLD_ batchrun_slice batchrun_spell_(batchrun_record *record, const batchrun_value *value)
{
    char *const text = batchrun_room_(record, 32);
    int size = 0;
    if (value->kind == BATCHRUN_VALUE_BOOL)
        size = snprintf(text, 32, "%s", value->integer ? "true" : "false");
    if (value->kind == BATCHRUN_VALUE_INTEGER)
        size = snprintf(text, 32, "%lld", (long long)value->integer);
    for (int digits = 15; value->kind == BATCHRUN_VALUE_REAL && digits <= 17; digits++)
        if (!size || strtod(text, NULL) != value->real)
            size = snprintf(text, 32, "%.*g", digits, value->real);
    return batchrun_take_(record, (size_t)size);
}

/* Any value as text, with no terminator; null is empty. It lasts as long as the batch. */
BATCHRUN_HOT_ batchrun_slice batchrun_get_text(batchrun_record *record, const char *name)
{
    const batchrun_value *const value = batchrun_get(record, name);
    if (value->kind < BATCHRUN_VALUE_TEXT)
        return batchrun_spell_(record, value);
    const batchrun_slice text = {value->text, value->size};
    return text;
}

BATCHRUN_COLD_ int batchrun_is_not_(batchrun_record *record, const char *name, const char *what)
{
    const batchrun_slice text = batchrun_get_text(record, name);
    batchrun_reject(record, "field \"%s\": \"%.*s\" is not %s", name,
                    text.size < 60 ? (int)text.size : 60, text.data, what);
    return 0;
}

/* Whether a number's text fits a word, which `batchrun_word_` then gives with its last byte
 * highest. So there is no branch on its length. Padding allows the load. */
BATCHRUN_HOT_ bool batchrun_fits_word_(const batchrun_value *value)
{
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && value->size <= 8 && value->text[0] != '-';
}

BATCHRUN_HOT_ uint64_t batchrun_word_(const batchrun_value *value)
{
    uint64_t word = 0;
    memcpy(&word, value->text, sizeof word);
    return word << 8 * (8 - value->size);
}

BATCHRUN_HOT_ int64_t batchrun_word_digits_(uint64_t word)
{
    word &= UINT64_C(0x0F0F0F0F0F0F0F0F);
    word = (word * 10 + (word >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    word = (word * 100 + (word >> 16)) & UINT64_C(0x0000FFFF0000FFFF);
    return (int64_t)((word * 10000 + (word >> 32)) & UINT32_MAX);
}

/* Null is 0. So is anything but an integer or its digits, which also rejects the record. */
BATCHRUN_HOT_ int64_t batchrun_get_integer(batchrun_record *record, const char *name)
{
    const batchrun_value *const value = batchrun_get(record, name);
    if (value->kind == BATCHRUN_VALUE_DIGITS && batchrun_fits_word_(value))
        return batchrun_word_digits_(batchrun_word_(value));
    if (value->kind < BATCHRUN_VALUE_TEXT && value->kind != BATCHRUN_VALUE_REAL)
        return value->kind == BATCHRUN_VALUE_NULL ? 0 : value->integer;
    bool sound = value->kind != BATCHRUN_VALUE_REAL && value->size;
    const bool negative = sound && value->size > 1 && value->text[0] == '-';
    int64_t number = 0;
    for (uint32_t i = negative; sound && i < value->size; i++) {
        const int digit = value->text[i] - '0';
        sound = digit >= 0 && digit <= 9 && !__builtin_mul_overflow(number, 10, &number) &&
                !__builtin_add_overflow(number, negative ? -digit : digit, &number);
    }
    return sound ? number : batchrun_is_not_(record, name, "an integer");
}

/* Of digits with perhaps a point, which is the only such byte that has bit 5 but not bit 4. */
BATCHRUN_HOT_ double batchrun_word_number_(uint64_t word)
{
    static const double scales[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1, 1};
    const uint64_t point = (word >> 5) & ~(word >> 4) & UINT64_C(0x0101010101010101);
    if (!point)
        return (double)batchrun_word_digits_(word);
    const uint64_t closed = (word & (point - 1)) << 8 | (word & ~((point << 8) - 1));
    return (double)batchrun_word_digits_(closed) / scales[__builtin_ctzll(point) / 8];
}

/* For a number in JSON's syntax. Up to 15 digits and their power of ten are exact as doubles, so
 * one division gives the nearest. False if it is longer or has an exponent. */
BATCHRUN_HOT_ bool batchrun_short_number_(const batchrun_value *value, double *number)
{
    const uint64_t letters = UINT64_C(0x4040404040404040);
    if (batchrun_fits_word_(value) && !(batchrun_word_(value) & letters)) {
        *number = batchrun_word_number_(batchrun_word_(value));
        return true;
    }
    const bool negative = value->text[0] == '-';
    int64_t digits = 0, scale = 0;
    if (value->size > 15)
        return false;
    for (uint32_t i = negative; i < value->size; i++) {
        const char next = value->text[i];
        if (next > '9')
            return false;
        digits = next == '.' ? digits : 10 * digits + (next - '0');
        scale = next == '.' ? 1 : 10 * scale;
    }
    *number = (negative ? -1.0 : 1.0) * (double)digits / (double)(scale ? scale : 1);
    return true;
}

/* The same for any number, to the nearest double. */
BATCHRUN_HOT_ double batchrun_get_number(batchrun_record *record, const char *name)
{
    const batchrun_value *const value = batchrun_get(record, name);
    if (value->kind == BATCHRUN_VALUE_REAL)
        return value->real;
    if (value->kind < BATCHRUN_VALUE_TEXT)
        return value->kind == BATCHRUN_VALUE_NULL ? 0 : (double)value->integer;
    double number = 0;
    if ((value->kind == BATCHRUN_VALUE_DIGITS || value->kind == BATCHRUN_VALUE_DECIMAL) &&
        batchrun_short_number_(value, &number))
        return number;
    char *const text = batchrun_room_(record, (size_t)value->size + 1), *end = NULL;
    memcpy(text, value->size ? value->text : "", value->size);
    text[value->size] = '\0';
    number = strtod(text, &end);
    return end != text && !*end && isfinite(number) ? number
                                                    : batchrun_is_not_(record, name, "a number");
}

/* ---- Setting ----
 *
 * A new field, or a new type for a declared one, needs the host's add_field in check. */

static inline unsigned batchrun_kinds_(const batchrun_column *column)
{
    const unsigned null = 1U << BATCHRUN_VALUE_NULL, integer = 1U << BATCHRUN_VALUE_INTEGER;
    if (!column || column->undeclared || column->type == BATCHRUN_COLUMN_ANY)
        return ~0U;
    return column->type == BATCHRUN_COLUMN_INT       ? null | integer
           : column->type == BATCHRUN_COLUMN_DECIMAL ? null | integer | 1U << BATCHRUN_VALUE_REAL
           : column->type == BATCHRUN_COLUMN_BOOL    ? null | 1U << BATCHRUN_VALUE_BOOL
                                                     : null | 1U << BATCHRUN_VALUE_TEXT;
}

BATCHRUN_COLD_ bool batchrun_may_set_(batchrun_record *record, batchrun_place_ *place,
                                      const char *name, unsigned kind)
{
    batchrun_context *const context = record->context;
    if (!place) {
        batchrun_reject(record, "there is no field \"%s\" to set; call add_field in check", name);
        return false;
    }
    const size_t at = (size_t)(place->field - record->batch_->fields);
    const size_t size = record->batch_->count * sizeof(batchrun_value);
    const batchrun_value *const values = place->field->values;
    if (at < record->given_->field_count && values == record->given_->fields[at].values)
        place->field->values =
            (batchrun_value *)memcpy(context->host->scratch(context, size), values, size);
    place->kinds = batchrun_kinds_(batchrun_column_(context->emitted, name));
    if (place->kinds >> kind & 1)
        return true;
    record->failed_ = true;
    return context->host->fail(context, BATCHRUN_FATAL, "give its new type to add_field, in check",
                               "the value set in field \"%s\" is not of the field's type", name);
}

/* Where the record's new value goes, with its kind set; NULL if it cannot have one. */
BATCHRUN_HOT_ batchrun_value *batchrun_set_(batchrun_record *record, const char *name,
                                            batchrun_value_kind kind)
{
    batchrun_place_ *const place = batchrun_find_(record, name);
    const bool ready = place && place->kinds >> kind & 1;
    if (!(ready || batchrun_may_set_(record, place, name, kind)) || !place)
        return NULL;
    batchrun_value *const value = &place->field->values[record->index];
    value->size = 0;
    value->kind = kind;
    return value;
}

BATCHRUN_HOT_ void batchrun_set_null(batchrun_record *record, const char *name)
{
    batchrun_set_(record, name, BATCHRUN_VALUE_NULL);
}

BATCHRUN_HOT_ void batchrun_set_integer(batchrun_record *record, const char *name, int64_t number)
{
    batchrun_value *const value = batchrun_set_(record, name, BATCHRUN_VALUE_INTEGER);
    if (value)
        value->integer = number;
}

BATCHRUN_HOT_ void batchrun_set_bool(batchrun_record *record, const char *name, bool truth)
{
    batchrun_value *const value = batchrun_set_(record, name, BATCHRUN_VALUE_BOOL);
    if (value)
        value->integer = truth;
}

/* One that is not finite rejects the record. */
BATCHRUN_HOT_ void batchrun_set_number(batchrun_record *record, const char *name, double number)
{
    batchrun_value *const value = batchrun_set_(record, name, BATCHRUN_VALUE_REAL);
    if (value)
        value->real = isfinite(number) ? number : 0;
    if (!isfinite(number))
        batchrun_reject(record, "field \"%s\": the new number is not finite", name);
}

/* `bits` are those of all the text's bytes together. */
BATCHRUN_HOT_ void batchrun_set_taken_(batchrun_record *record, const char *name,
                                       batchrun_slice text, uint64_t bits)
{
    const bool ascii = !(bits & UINT64_C(0x8080808080808080));
    if (text.size > UINT32_MAX ||
        !(ascii || record->context->host->is_utf8(record->context, text))) {
        batchrun_reject(record, "field \"%s\": the new text is not valid UTF-8", name);
        return;
    }
    batchrun_value *const value = batchrun_set_(record, name, BATCHRUN_VALUE_TEXT);
    if (value) {
        value->text = text.data;
        value->size = (uint32_t)text.size;
    }
}

/* Copies the text. If it is not valid UTF-8, as when cut inside a character, rejects the record. */
BATCHRUN_HOT_ void batchrun_set_text(batchrun_record *record, const char *name, const char *data,
                                     size_t size)
{
    char *const copy = batchrun_room_(record, size);
    uint64_t bits = 0, word = 0;
    size_t i = 0;
    for (; i + sizeof word <= size; i += sizeof word, bits |= word)
        memcpy(copy + i, memcpy(&word, data + i, sizeof word), sizeof word);
    for (; i < size; i++)
        bits |= (unsigned char)(copy[i] = data[i]);
    batchrun_set_taken_(record, name, batchrun_take_(record, size), bits);
}

/* The same for text as from printf, of any length. */
BATCHRUN_PRINTF(3, 4)
BATCHRUN_COLD_ void batchrun_set_format(batchrun_record *record, const char *name,
                                        const char *format, ...)
{
    size_t size = 0;
    for (bool fits = false; !fits;) {
        char *const text = batchrun_room_(record, size);
        va_list rest;
        va_start(rest, format);
        const int length = vsnprintf(text, record->room_size_, format, rest);
        va_end(rest);
        if (length < 0) {
            batchrun_reject(record, "field \"%s\": the new text cannot be formatted", name);
            return;
        }
        size = (size_t)length;
        fits = size < record->room_size_;
    }
    batchrun_set_taken_(record, name, batchrun_take_(record, size), UINT64_MAX);
}

/* ---- From batches to records ---- */

typedef void batchrun_record_function(batchrun_record *);

/* Calls `function` for each record, in order. Returns the changed batch, or NULL on failure. A
 * writer's process needs no more than this. */
BATCHRUN_HOT_ batchrun_batch *batchrun_visit(batchrun_context *context, const batchrun_batch *batch,
                                             batchrun_record_function *function)
{
    batchrun_record record;
    memset(&record, 0, sizeof record);
    record.context = context;
    record.given_ = batch;
    record.batch_ = context->host->edit(context, batch);
    for (const size_t count = batch->count; record.index < count && !record.failed_; record.index++)
        function(&record);
    return record.failed_ ? NULL : record.batch_;
}

/* The same, and then emits what is left. */
BATCHRUN_HOT_ bool batchrun_process(batchrun_context *context, const batchrun_batch *batch,
                                    batchrun_record_function *function)
{
    batchrun_batch *const changed = batchrun_visit(context, batch, function);
    return changed && context->host->emit(context, changed);
}

/* In a reader's parse: emits `count` new records, whose added fields `function` sets. */
BATCHRUN_HOT_ bool batchrun_produce(batchrun_context *context, size_t count,
                                    batchrun_record_function *function)
{
    batchrun_batch empty;
    memset(&empty, 0, sizeof empty);
    empty.count = count;
    return batchrun_process(context, &empty, function);
}

/* Defines `name`, a processor's process, from a function of one record. */
#define BATCHRUN_PROCESS(name, function)                                                           \
    static bool name(batchrun_context *context, batchrun_batch *batch)                             \
    {                                                                                              \
        return batchrun_process(context, batch, function);                                         \
    }

/* ---- A struct as the checkpoint ---- */

/* In open: fills `data` from what the host's save was given; at the step's start, leaves it. */
static inline bool batchrun_restore(batchrun_context *context, batchrun_slice saved, void *data,
                                    size_t size)
{
    if (saved.size && saved.size != size)
        return context->host->fail(
            context, BATCHRUN_FATAL, "raise the component's `version` when what it saves changes",
            "the checkpoint has %zu bytes, but the component expects %zu", saved.size, size);
    if (saved.size)
        memcpy(data, saved.data, size);
    return true;
}

/* Defines a component's open and save, which keep `member` of its state, a `type`, across runs.
 * The member must hold no pointers. */
#define BATCHRUN_CHECKPOINT(open_name, save_name, type, member)                                    \
    static bool open_name(batchrun_context *context, batchrun_slice saved)                         \
    {                                                                                              \
        type *const state = (type *)context->state; /* NOLINT(bugprone-macro-parentheses) */       \
        return batchrun_restore(context, saved, &state->member, sizeof state->member);             \
    }                                                                                              \
    static bool save_name(batchrun_context *context)                                               \
    {                                                                                              \
        const type *const state = (const type *)context->state;                                    \
        context->host->save(context, &state->member, sizeof state->member);                        \
        return true;                                                                               \
    }

#endif
