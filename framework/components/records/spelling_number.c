#include "components/records/cursor.h"
#include "components/records/spelling.h"
#include "components/records/value.h"

/* Beyond the length of any record, so a larger exponent gives the same verdict. */
#define HUGE_EXPONENT INT64_C(100000000000)

/* The parts of a number that has been written in JSON's syntax. */
typedef struct {
    bool negative;
    bool grouped;
    batchrun_slice whole, fraction;
    int64_t exponent;
    char *end;
} number;

static bool take_minus(cursor *in)
{
    if (cursor_take(in, "-") || cursor_take(in, "\u2212"))
        return true;
    cursor_take(in, "+");
    return false;
}

static bool take_thousands(cursor *in, const char *mark)
{
    if (!mark)
        return false;
    if (cursor_take_space(&(cursor){mark, mark + strlen(mark)}))
        return cursor_take_space(in);
    return cursor_take(in, mark) || (strcmp(mark, "'") == 0 && cursor_take(in, "\u2019"));
}

static void put(number *out, batchrun_slice text)
{
    out->end = mempcpy(out->end, text.data, text.size);
}

/* The groups after the first: all of three digits, or as in India of two, and then one of three. */
static bool copy_groups(cursor *in, const char *mark, batchrun_slice first, number *out)
{
    bool western = first.size <= 3, indian = first.size <= 2;
    size_t last = 0;
    while (take_thousands(in, mark)) {
        if (out->grouped) {
            western &= last == 3;
            indian &= last == 2;
        }
        out->grouped = true;
        const batchrun_slice group = cursor_take_digits(in, UINT32_MAX);
        put(out, group);
        last = group.size;
    }
    return !out->grouped ||
           (first.size && first.data[0] != '0' && last == 3 && (western || indian));
}

static bool copy_whole(cursor *in, const char *mark, number *out, bool *present)
{
    const batchrun_slice first = cursor_take_digits(in, UINT32_MAX);
    size_t zeros = 0;
    while (zeros < first.size && first.data[zeros] == '0')
        zeros++;
    out->whole.data = out->end;
    put(out, zeros < first.size ? (batchrun_slice){first.data + zeros, first.size - zeros}
                                : (batchrun_slice){"0", 1});
    const bool ok = copy_groups(in, mark, first, out);
    out->whole.size = (size_t)(out->end - out->whole.data);
    *present = first.size;
    return ok;
}

static bool copy_exponent(cursor *in, number *out)
{
    if (!cursor_take(in, "e"))
        return true;
    *out->end++ = in->at[-1];
    const char *const sign = in->at;
    const bool negative = take_minus(in);
    if (in->at != sign)
        *out->end++ = negative ? '-' : '+';
    const batchrun_slice digits = cursor_take_digits(in, UINT32_MAX);
    put(out, digits);
    for (size_t i = 0; i < digits.size && out->exponent < HUGE_EXPONENT; i++)
        out->exponent = out->exponent * 10 + (digits.data[i] - '0');
    if (negative)
        out->exponent = -out->exponent;
    return digits.size;
}

static bool copy_number(char *to, batchrun_slice text, const number_marks *marks, number *out)
{
    cursor in = cursor_over(text);
    *out = (number){.negative = take_minus(&in)};
    *to = '-';
    out->end = to + out->negative;
    bool has_whole;
    if (!copy_whole(&in, marks->thousands, out, &has_whole))
        return false;
    if (cursor_take(&in, marks->decimal))
        out->fraction = cursor_take_digits(&in, UINT32_MAX);
    if (out->fraction.size) {
        *out->end++ = '.';
        put(out, out->fraction);
    }
    return (has_whole || out->fraction.size) && copy_exponent(&in, out) && cursor_done(&in);
}

/* Whether nothing but the place of its marks keeps the text from being a number. */
static bool has_misplaced_mark(batchrun_slice text, const number_marks *marks)
{
    bool has_mark = false;
    cursor in = cursor_over(text);
    take_minus(&in);
    while (marks->thousands && !cursor_done(&in)) {
        if (cursor_take(&in, marks->thousands))
            has_mark = true;
        else if (!cursor_take(&in, marks->decimal) && !cursor_take_digits(&in, UINT32_MAX).size)
            return false;
    }
    return has_mark;
}

/* The options under which the text would be a number, if there are any. */
static const char *marks_hint(char *room, batchrun_slice text, const number_marks *declared)
{
    static const struct {
        number_marks marks;
        const char *hint;
    } known[] = {
        {{".", NULL}, "if the point is the decimal mark, set `decimal: \".\"`"},
        {{",", NULL}, "if the comma is the decimal mark, set `decimal: \",\"`"},
        {{".", ","}, "if commas group its digits, set `thousands: \",\"` and `decimal: \".\"`"},
        {{",", "."}, "if points group its digits, set `thousands: \".\"` and `decimal: \",\"`"},
        {{".", " "}, "if spaces group its digits, set `thousands: \" \"`"},
        {{",", " "}, "if spaces group its digits, set `thousands: \" \"` and `decimal: \",\"`"},
        {{".", "'"}, "if apostrophes group its digits, set `thousands: \"'\"`"},
    };
    unsigned fitting = 0;
    number unused;
    for (unsigned i = 0; i < sizeof known / sizeof *known; i++)
        fitting |= (unsigned)copy_number(room, text, &known[i].marks, &unused) << i;
    if ((fitting & 0x6) == 0x6)
        return "say what the comma is: set `thousands: \",\"` or `decimal: \",\"`";
    if ((fitting & 0x9) == 0x9)
        return "say what the point is: set `thousands: \".\"` or `decimal: \".\"`";
    if (fitting)
        return known[__builtin_ctz(fitting)].hint;
    return has_misplaced_mark(text, declared)
               ? "the `thousands` mark may stand only between groups of three digits"
               : NULL;
}

static spelling refusal(char *room, batchrun_slice text, const number_marks *marks,
                        const char *problem)
{
    return (spelling){.problem = problem, .hint = marks_hint(room, text, marks)};
}

spelling spelling_of_decimal(char *to, batchrun_slice text, const number_marks *marks)
{
    number parts;
    if (!copy_number(to, text, marks, &parts))
        return refusal(to, text, marks, "is not a decimal");
    return (spelling){.end = parts.end};
}

/* Whether the decimal mark of a number such as 1.000 could as well be an undeclared group mark. */
static bool looks_grouped(const number *parts, const number_marks *marks)
{
    return !marks->thousands && !parts->exponent && parts->fraction.size == 3 &&
           parts->whole.size <= 3 && parts->whole.data[0] != '0';
}

static spelling spell_whole_number(char *to, const number *parts)
{
    static const spelling too_large = {
        .problem = "is too large for an int",
        .hint = "an int has 64 bits; declare the column as decimal or text"};
    const int64_t point = (int64_t)parts->whole.size + parts->exponent;
    const size_t count = parts->whole.size + parts->fraction.size;
    uint64_t magnitude = 0;
    for (size_t i = 0; i < count || (magnitude && (int64_t)i < point); i++) {
        const int digit = i >= count ? 0
                          : i < parts->whole.size
                              ? parts->whole.data[i] - '0'
                              : parts->fraction.data[i - parts->whole.size] - '0';
        if ((int64_t)i >= point && digit)
            return (spelling){.problem = "is not an int",
                              .hint = "declare the column as decimal if it may have a fraction"};
        if ((int64_t)i < point && (__builtin_mul_overflow(magnitude, 10, &magnitude) ||
                                   __builtin_add_overflow(magnitude, digit, &magnitude)))
            return too_large;
    }
    if (magnitude > (uint64_t)INT64_MAX + parts->negative)
        return too_large;
    return (spelling){
        .end = value_spell_integer(to, (int64_t)(parts->negative ? -magnitude : magnitude))};
}

spelling spelling_of_int(char *to, batchrun_slice text, const number_marks *marks)
{
    number parts;
    if (!copy_number(to, text, marks, &parts))
        return refusal(to, text, marks, "is not an int");
    if (looks_grouped(&parts, marks))
        return (spelling){.problem = "is not plainly an int",
                          .hint = "its mark may or may not group digits; set `thousands` and "
                                  "`decimal` to the marks that the file uses"};
    return spell_whole_number(to, &parts);
}
