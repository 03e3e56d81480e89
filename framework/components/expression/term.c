#include "components/expression/term.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

/* The fast path recurses with a few vectors in each frame. */
#define MAX_FAST_DEPTH 64
#define MAX_FAST_COST 4096
/* It tries each item of a list, where SQLite searches an index. */
#define MAX_FAST_LIST 32

bool term_is_text(const term *item)
{
    return item->type == BATCHRUN_COLUMN_TEXT || item->type == BATCHRUN_COLUMN_DATE ||
           item->type == BATCHRUN_COLUMN_TIMESTAMP;
}

static bool is_whole(const term *item)
{
    return item->type == BATCHRUN_COLUMN_INT || item->type == BATCHRUN_COLUMN_BOOL;
}

static bool is_number(const term *item)
{
    return is_whole(item) || item->type == BATCHRUN_COLUMN_DECIMAL;
}

static batchrun_column_type arithmetic_type(const term *left, const term *right)
{
    if (left->type == BATCHRUN_COLUMN_DECIMAL || right->type == BATCHRUN_COLUMN_DECIMAL)
        return BATCHRUN_COLUMN_DECIMAL;
    return is_whole(left) && is_whole(right) ? BATCHRUN_COLUMN_INT : BATCHRUN_COLUMN_ANY;
}

static bool may_be_result(const term *choice, size_t operand)
{
    if (choice->kind == TERM_CASE)
        return operand % 2 == 1 || operand + 1 == choice->count;
    return choice->kind == TERM_COALESCE || operand == 0;
}

/* The type that all possible results have, nulls aside. */
static batchrun_column_type common_type(const term *choice)
{
    const term *first = NULL;
    bool alike = true;
    bool texts = true;
    bool wholes = true;
    for (size_t i = 0; i < choice->count; i++) {
        const term *const result = choice->operands[i];
        if (!may_be_result(choice, i) ||
            (result->kind == TERM_CONSTANT && result->constant.kind == BATCHRUN_VALUE_NULL))
            continue;
        first = first ?: result;
        alike &= result->type == first->type;
        texts &= term_is_text(result);
        wholes &= is_whole(result);
    }
    if (!first)
        return BATCHRUN_COLUMN_ANY;
    if (wholes)
        return BATCHRUN_COLUMN_INT;
    return alike ? first->type : texts ? BATCHRUN_COLUMN_TEXT : BATCHRUN_COLUMN_ANY;
}

static batchrun_column_type type_of(const term *made)
{
    static const batchrun_column_type of_constants[] = {
        [BATCHRUN_VALUE_INTEGER] = BATCHRUN_COLUMN_INT,
        [BATCHRUN_VALUE_REAL] = BATCHRUN_COLUMN_DECIMAL,
        [BATCHRUN_VALUE_TEXT] = BATCHRUN_COLUMN_TEXT};
    switch (made->kind) {
    case TERM_OTHER:
    case TERM_FIELD:
        return made->type;
    case TERM_CONSTANT:
        return of_constants[made->constant.kind];
    case TERM_ADD ... TERM_ABS:
        return arithmetic_type(made->operands[0], made->operands[made->count - 1]);
    case TERM_ROUND:
        return BATCHRUN_COLUMN_DECIMAL;
    case TERM_CASE ... TERM_NULLIF:
        return common_type(made);
    case TERM_CONCATENATE:
    case TERM_LOWER ... TERM_SUBSTR:
        return BATCHRUN_COLUMN_TEXT;
    default:
        return BATCHRUN_COLUMN_INT;
    }
}

void term_complete(term *made)
{
    made->type = type_of(made);
    made->fast =
        made->kind == TERM_IN ? made->count <= 1 + MAX_FAST_LIST : made->kind != TERM_OTHER;
    made->depth = made->cost = 1;
    for (size_t i = 0; i < made->count; i++) {
        const term *const operand = made->operands[i];
        made->fast &= operand->fast;
        made->depth = size_max(made->depth, operand->depth + 1);
        made->cost = size_min(made->cost + operand->cost, MAX_FAST_COST);
    }
    made->fast &= made->depth < MAX_FAST_DEPTH && made->cost < MAX_FAST_COST;
}

static bool is_listed(const char *name, const char *const *list)
{
    while (*list && strcasecmp(name, *list) != 0)
        list++;
    return *list;
}

static batchrun_column_type function_type(const char *name)
{
    static const char *const texts[] = {"char",     "date",   "datetime", "format",  "hex",
                                        "ltrim",    "printf", "quote",    "replace", "rtrim",
                                        "strftime", "time",   "trim",     "typeof",  NULL};
    static const char *const wholes[] = {"instr", "json_array_length", "json_valid",
                                         "sign",  "unicode",           NULL};
    static const char *const reals[] = {"exp", "julianday", "ln",   "log", "log10",
                                        "pow", "power",     "sqrt", NULL};
    return is_listed(name, texts)    ? BATCHRUN_COLUMN_TEXT
           : is_listed(name, wholes) ? BATCHRUN_COLUMN_INT
           : is_listed(name, reals)  ? BATCHRUN_COLUMN_DECIMAL
                                     : BATCHRUN_COLUMN_ANY;
}

void term_name_function(term *call, const char *name)
{
    static const struct {
        const char *name;
        term_kind kind;
        size_t least, most;
    } functions[] = {
        {"abs", TERM_ABS, 1, 1},         {"coalesce", TERM_COALESCE, 2, SIZE_MAX},
        {"ifnull", TERM_COALESCE, 2, 2}, {"iif", TERM_CASE, 3, 3},
        {"length", TERM_LENGTH, 1, 1},   {"lower", TERM_LOWER, 1, 1},
        {"nullif", TERM_NULLIF, 2, 2},   {"round", TERM_ROUND, 1, 2},
        {"substr", TERM_SUBSTR, 2, 3},   {"substring", TERM_SUBSTR, 2, 3},
        {"trim", TERM_TRIM, 1, 1},       {"upper", TERM_UPPER, 1, 1},
    };
    call->type = function_type(name);
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcasecmp(name, functions[i].name) == 0 && call->count >= functions[i].least &&
            call->count <= functions[i].most)
            call->kind = functions[i].kind;
}

static bool spells_number(const char *text)
{
    static const char digits[] = "0123456789";
    text += *text == '-' || *text == '+';
    const size_t whole = strspn(text, digits);
    const char *const rest = text + whole + (text[whole] == '.');
    const size_t fraction = strspn(rest, digits);
    return whole + fraction > 0 && !rest[fraction];
}

/* A numeric field's affinity turns '5' into 5. Any other number has no affinity. */
static bool number_meets_text(const term *number, const term *text)
{
    return is_number(number) && term_is_text(text) &&
           !(number->kind == TERM_FIELD && text->kind == TERM_CONSTANT &&
             spells_number(text->constant.text));
}

bool term_mismatch(const term *left, const term *right)
{
    return number_meets_text(left, right) || number_meets_text(right, left);
}
