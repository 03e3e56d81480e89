/* Precedence climbing over SQLite's grammar. SQLite has accepted the text, which also bounds its
 * depth, so there are no errors to report: at anything unexpected the parser declares itself lost,
 * and the expression is left to SQLite. */

#include "components/expression/parser.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "base/sqlite_checked.h"
#include "components/expression/sql_parameters.h"
#include "components/records/value.h"

#include <strings.h>

typedef enum {
    LEVEL_OR = 1,
    LEVEL_AND,
    LEVEL_NOT,
    LEVEL_EQUALITY,
    LEVEL_ORDER,
    LEVEL_BITS,
    LEVEL_SUM,
    LEVEL_PRODUCT,
    LEVEL_CONCATENATION,
    LEVEL_COLLATE,
    LEVEL_SIGN
} level;

typedef struct {
    const char *spelling;
    level binding;
    term_kind kind;
    unsigned orders;
} infix;

static const infix infixes[] = {
    {"or", LEVEL_OR, TERM_OR, 0},
    {"and", LEVEL_AND, TERM_AND, 0},
    {"=", LEVEL_EQUALITY, TERM_COMPARE, ORDER_EQUAL},
    {"==", LEVEL_EQUALITY, TERM_COMPARE, ORDER_EQUAL},
    {"!=", LEVEL_EQUALITY, TERM_COMPARE, ORDER_LESS | ORDER_GREATER},
    {"<>", LEVEL_EQUALITY, TERM_COMPARE, ORDER_LESS | ORDER_GREATER},
    {"<", LEVEL_ORDER, TERM_COMPARE, ORDER_LESS},
    {"<=", LEVEL_ORDER, TERM_COMPARE, ORDER_LESS | ORDER_EQUAL},
    {">", LEVEL_ORDER, TERM_COMPARE, ORDER_GREATER},
    {">=", LEVEL_ORDER, TERM_COMPARE, ORDER_GREATER | ORDER_EQUAL},
    {"&", LEVEL_BITS, TERM_OTHER, 0},
    {"|", LEVEL_BITS, TERM_OTHER, 0},
    {"<<", LEVEL_BITS, TERM_OTHER, 0},
    {">>", LEVEL_BITS, TERM_OTHER, 0},
    {"+", LEVEL_SUM, TERM_ADD, 0},
    {"-", LEVEL_SUM, TERM_SUBTRACT, 0},
    {"*", LEVEL_PRODUCT, TERM_MULTIPLY, 0},
    {"/", LEVEL_PRODUCT, TERM_DIVIDE, 0},
    {"%", LEVEL_PRODUCT, TERM_REMAINDER, 0},
    {"||", LEVEL_CONCATENATION, TERM_CONCATENATE, 0},
    {"->", LEVEL_CONCATENATION, TERM_OTHER, 0},
    {"->>", LEVEL_CONCATENATION, TERM_OTHER, 0},
};

static term *read_level(parser *reading, level least);

/* ---- Tokens ---- */

static bool take(parser *reading, const char *spelling)
{
    const bool found = !reading->lost && token_is(reading->next, spelling);
    reading->next += found;
    return found;
}

static void expect(parser *reading, const char *spelling)
{
    reading->lost = !take(reading, spelling);
}

static const token *take_any(parser *reading)
{
    reading->lost |= reading->next->kind == TOKEN_END;
    return reading->lost ? reading->next : reading->next++;
}

/* Passes the bracket that closes the one just taken. */
static void skip_brackets(parser *reading)
{
    for (int depth = 1; depth > 0 && !reading->lost;) {
        const token *const item = take_any(reading);
        depth += token_is(item, "(") - token_is(item, ")");
    }
}

static bool at_subquery(const parser *reading)
{
    return token_is(reading->next, "select") || token_is(reading->next, "with") ||
           token_is(reading->next, "values");
}

/* ---- Terms ---- */

static void *keep(const parser *reading, const void *data, size_t size)
{
    void *const copy = reading->context->host->allocate(reading->context, size + BATCHRUN_PADDING);
    return size ? memcpy(copy, data, size) : copy;
}

static void note_types(parser *reading, const term *made)
{
    const bool compares = made->kind >= TERM_COMPARE && made->kind <= TERM_IN;
    const bool logical = made->kind >= TERM_AND && made->kind <= TERM_NOT;
    for (size_t i = 0; i < made->count; i++) {
        const term *const operand = made->operands[i];
        if (compares && !reading->mismatched[0] && term_mismatch(made->operands[0], operand)) {
            reading->mismatched[0] = made->operands[0];
            reading->mismatched[1] = operand;
        }
        if (logical && !reading->text_condition && term_is_text(operand))
            reading->text_condition = operand;
    }
}

static term *make(parser *reading, term model)
{
    term *const made = keep(reading, &model, sizeof model);
    made->operands = keep(reading, model.operands, model.count * sizeof(term *));
    term_complete(made);
    note_types(reading, made);
    return made;
}

static term *make_other(parser *reading, batchrun_column_type type)
{
    return make(reading, (term){.kind = TERM_OTHER, .type = type});
}

static term *make_constant(parser *reading, batchrun_value value)
{
    if (value_has_text(&value))
        value.text = keep(reading, value.text, value.size);
    return make(reading, (term){.kind = TERM_CONSTANT, .constant = value});
}

static term *make_integer(parser *reading, int64_t integer)
{
    return make_constant(reading,
                         (batchrun_value){.integer = integer, .kind = BATCHRUN_VALUE_INTEGER});
}

static term *make_null(parser *reading)
{
    return make_constant(reading, (batchrun_value){0});
}

static term *make_pair(parser *reading, term_kind kind, unsigned orders, const term *left,
                       const term *right)
{
    const term *const operands[] = {left, right};
    return make(reading, (term){.kind = kind, .orders = orders, .operands = operands, .count = 2});
}

static term *negate_if(parser *reading, bool negated, term *operand)
{
    const term *const operands[] = {operand};
    return negated ? make(reading, (term){.kind = TERM_NOT, .operands = operands, .count = 1})
                   : operand;
}

static void add_operand(buffer *list, const term *operand)
{
    buffer_add(list, &operand, sizeof operand);
}

/* Frees the list. */
static term *make_listed(parser *reading, term_kind kind, const char *function, buffer *list)
{
    term model = {.kind = kind,
                  .operands = (const term *const *)(void *)list->data,
                  .count = list->size / sizeof(term *)};
    if (function)
        term_name_function(&model, function);
    term *const made = make(reading, model);
    buffer_free(list);
    return made;
}

/* ---- Operands ---- */

static term *read_number(parser *reading, const char *spelling)
{
    char *const sql = checked_mprintf("SELECT %s", spelling);
    sqlite3_stmt *row = NULL;
    sqlite3_prepare_v2(reading->connection, sql, -1, &row, NULL);
    const int type = sqlite3_step(row) == SQLITE_ROW ? sqlite3_column_type(row, 0) : SQLITE_NULL;
    const batchrun_value real = {.real = sqlite3_column_double(row, 0),
                                 .kind = BATCHRUN_VALUE_REAL};
    /* Above this are infinity, and the real that a minus sign turns into the least integer. */
    const bool ordinary = type == SQLITE_FLOAT && real.real < 0x1p63;
    term *const made = type == SQLITE_INTEGER ? make_integer(reading, sqlite3_column_int64(row, 0))
                       : ordinary             ? make_constant(reading, real)
                                              : make_other(reading, BATCHRUN_COLUMN_ANY);
    sqlite3_finalize(row);
    sqlite3_free(sql);
    return made;
}

static void read_list(parser *reading, buffer *list)
{
    if (take(reading, ")"))
        return;
    do
        add_operand(list, read_level(reading, LEVEL_OR));
    while (take(reading, ","));
    expect(reading, ")");
}

static term *read_brackets(parser *reading)
{
    if (at_subquery(reading)) {
        skip_brackets(reading);
        return make_other(reading, BATCHRUN_COLUMN_ANY);
    }
    term *const inner = read_level(reading, LEVEL_OR);
    if (take(reading, ")"))
        return inner;
    expect(reading, ",");
    skip_brackets(reading);
    return make_other(reading, BATCHRUN_COLUMN_ANY);
}

static term *read_case(parser *reading)
{
    const term *const subject =
        token_is(reading->next, "when") ? NULL : read_level(reading, LEVEL_OR);
    buffer list = {0};
    while (take(reading, "when")) {
        const term *const test = read_level(reading, LEVEL_OR);
        add_operand(&list,
                    subject ? make_pair(reading, TERM_COMPARE, ORDER_EQUAL, subject, test) : test);
        expect(reading, "then");
        add_operand(&list, read_level(reading, LEVEL_OR));
    }
    add_operand(&list, take(reading, "else") ? read_level(reading, LEVEL_OR) : make_null(reading));
    expect(reading, "end");
    return make_listed(reading, TERM_CASE, NULL, &list);
}

static term *read_cast(parser *reading)
{
    expect(reading, "(");
    read_level(reading, LEVEL_OR);
    expect(reading, "as");
    const batchrun_column_type type = take(reading, "integer") || take(reading, "int")
                                          ? BATCHRUN_COLUMN_INT
                                      : take(reading, "real") ? BATCHRUN_COLUMN_DECIMAL
                                      : take(reading, "text") ? BATCHRUN_COLUMN_TEXT
                                                              : BATCHRUN_COLUMN_ANY;
    skip_brackets(reading);
    return make_other(reading, type);
}

static term *read_name(parser *reading, const token *name)
{
    if (take(reading, "(")) {
        buffer list = {0};
        read_list(reading, &list);
        return make_listed(reading, TERM_OTHER, name->text, &list);
    }
    for (size_t i = 0; i < reading->input_count; i++)
        if (strcasecmp(name->text, reading->inputs[i].name) == 0)
            return make(reading,
                        (term){.kind = TERM_FIELD, .input = i, .type = reading->inputs[i].type});
    if (token_is(name, "true") || token_is(name, "false"))
        return make_integer(reading, token_is(name, "true"));
    return make_other(reading, BATCHRUN_COLUMN_ANY);
}

static term *read_atom(parser *reading)
{
    const token *const item = take_any(reading);
    batchrun_value value = {0};
    if (reading->lost)
        return make_other(reading, BATCHRUN_COLUMN_ANY);
    switch (item->kind) {
    case TOKEN_NUMBER:
        return read_number(reading, item->text);
    case TOKEN_STRING:
        return make_constant(reading,
                             value_of_text(BATCHRUN_VALUE_TEXT, item->text, strlen(item->text)));
    case TOKEN_PARAMETER:
        reading->lost = !sql_parameters_get(reading->context, item->text, &value);
        return make_constant(reading, value);
    default:
        reading->lost = item->kind == TOKEN_SYMBOL;
        return read_name(reading, item);
    }
}

static term *read_operand(parser *reading)
{
    if (take(reading, "("))
        return read_brackets(reading);
    if (take(reading, "not"))
        return negate_if(reading, true, read_level(reading, LEVEL_NOT));
    if (take(reading, "-"))
        return make_pair(reading, TERM_SUBTRACT, 0, make_integer(reading, 0),
                         read_level(reading, LEVEL_SIGN));
    if (take(reading, "+") || take(reading, "~") || take(reading, "exists")) {
        read_level(reading, LEVEL_SIGN);
        return make_other(reading, BATCHRUN_COLUMN_ANY);
    }
    if (take(reading, "null"))
        return make_null(reading);
    if (take(reading, "case"))
        return read_case(reading);
    return take(reading, "cast") ? read_cast(reading) : read_atom(reading);
}

/* ---- Operators ---- */

static term *read_is(parser *reading, const term *left)
{
    bool negated = take(reading, "not");
    if (take(reading, "distinct")) {
        expect(reading, "from");
        negated = !negated;
    }
    const token *first = reading->next;
    while (token_is(first, "("))
        first++;
    /* IS TRUE asks for truth, not for 1. */
    const term_kind kind =
        token_is(first, "true") || token_is(first, "false") ? TERM_OTHER : TERM_IS;
    return negate_if(reading, negated,
                     make_pair(reading, kind, 0, left, read_level(reading, LEVEL_ORDER)));
}

static term *read_in(parser *reading, const term *left)
{
    if (!take(reading, "(")) {
        read_atom(reading);
        return make_other(reading, BATCHRUN_COLUMN_INT);
    }
    if (at_subquery(reading) || token_is(reading->next, ")")) {
        skip_brackets(reading);
        return make_other(reading, BATCHRUN_COLUMN_INT);
    }
    buffer list = {0};
    add_operand(&list, left);
    read_list(reading, &list);
    return make_listed(reading, TERM_IN, NULL, &list);
}

static term *read_between(parser *reading, const term *left)
{
    const term *const low = read_level(reading, LEVEL_NOT);
    expect(reading, "and");
    const term *const high = read_level(reading, LEVEL_ORDER);
    const term *const above =
        make_pair(reading, TERM_COMPARE, ORDER_GREATER | ORDER_EQUAL, left, low);
    return make_pair(reading, TERM_AND, 0, above,
                     make_pair(reading, TERM_COMPARE, ORDER_LESS | ORDER_EQUAL, left, high));
}

static term *read_pattern(parser *reading, term_kind kind, const term *left)
{
    const term *const pattern = read_level(reading, LEVEL_ORDER);
    if (take(reading, "escape")) {
        read_level(reading, LEVEL_ORDER);
        kind = TERM_OTHER;
    }
    return kind == TERM_OTHER ? make_other(reading, BATCHRUN_COLUMN_INT)
                              : make_pair(reading, kind, 0, left, pattern);
}

/* The operators that are words and bind as = does. NULL if none is next. */
static term *read_test(parser *reading, const term *left)
{
    if (take(reading, "is"))
        return read_is(reading, left);
    const bool not_null = take(reading, "notnull");
    const bool negated = not_null || take(reading, "not");
    term *test = NULL;
    if (not_null || take(reading, negated ? "null" : "isnull"))
        test = make_pair(reading, TERM_IS, 0, left, make_null(reading));
    else if (take(reading, "in"))
        test = read_in(reading, left);
    else if (take(reading, "between"))
        test = read_between(reading, left);
    else if (take(reading, "like"))
        test = read_pattern(reading, TERM_LIKE, left);
    else if (take(reading, "glob"))
        test = read_pattern(reading, TERM_GLOB, left);
    else if (take(reading, "regexp"))
        test = read_pattern(reading, TERM_OTHER, left);
    reading->lost |= negated && !test;
    return test ? negate_if(reading, negated, test) : NULL;
}

/* NULL if no operator follows that binds at least as tightly as `least`. */
static term *read_operator(parser *reading, const term *left, level least)
{
    for (const infix *item = infixes; item < infixes + COUNT_OF(infixes); item++)
        if (item->binding >= least && take(reading, item->spelling))
            return make_pair(reading, item->kind, item->orders, left,
                             read_level(reading, item->binding + 1));
    if (least <= LEVEL_COLLATE && take(reading, "collate")) {
        take_any(reading);
        return make_other(reading, term_is_text(left) ? left->type : BATCHRUN_COLUMN_ANY);
    }
    return least <= LEVEL_EQUALITY ? read_test(reading, left) : NULL;
}

static term *read_level(parser *reading, level least)
{
    const token *const first = reading->next;
    term *whole = NULL;
    for (term *longer = read_operand(reading); longer;
         longer = read_operator(reading, whole, least)) {
        whole = longer;
        const batchrun_slice last = reading->next[reading->next > first ? -1 : 0].source;
        whole->source = (batchrun_slice){first->source.data,
                                         (size_t)(last.data + last.size - first->source.data)};
    }
    return whole;
}

const term *parser_read(parser *reading, bool condition)
{
    const term *const whole = read_level(reading, LEVEL_OR);
    if (reading->lost || reading->next->kind != TOKEN_END) {
        reading->mismatched[0] = reading->text_condition = NULL;
        return make_other(reading, BATCHRUN_COLUMN_ANY);
    }
    if (condition && term_is_text(whole))
        reading->text_condition = whole;
    return whole;
}
