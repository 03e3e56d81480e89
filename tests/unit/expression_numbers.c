/* The fast path's own arithmetic, over far more numbers than a job can try. */

#include "components/expression/short_number.h"
#include "components/expression/vector_operators.h"
#include "support/support.h"

#include <sqlite3.h>
#include <stdlib.h>

#define TRIES 200000

TEST(short_numbers_are_read_as_the_c_library_reads_them)
{
    static const char *const forms[] = {"%.*f", "%.*f", "%.*f", "-%.*f", "%.*e", "%.*E"};
    random_source dice = {1};
    size_t covered = 0;
    for (int i = 0; i < TRIES; i++) {
        char text[32 + BATCHRUN_PADDING];
        memset(text, "9.e-"[i % 4], sizeof text);
        const double number = (double)random_below(&dice, 1UL << random_below(&dice, 38)) / 997;
        sqlite3_snprintf(32, text, RANDOM_PICK(&dice, forms), (int)random_below(&dice, 7), number);
        const double expected = strtod(text, NULL);
        const batchrun_value value = {.text = text,
                                      .size = (uint32_t)strlen(text),
                                      .kind = strpbrk(text, ".eE") ? BATCHRUN_VALUE_DECIMAL
                                                                   : BATCHRUN_VALUE_DIGITS};
        text[value.size] = '7';
        double real = 0;
        int64_t integer = 0;
        const bool read = short_number_real(&value, &real);
        covered += read;
        if ((read && real != expected) ||
            (short_number_integer(&value, &integer) && (double)integer != expected))
            FAIL("%.*s was misread", (int)value.size, text);
    }
    assert_true(covered > TRIES / 5);
}

TEST(rounding_is_that_of_sqlite_or_is_left_to_it)
{
    sqlite3 *oracle = NULL;
    sqlite3_stmt *query = NULL;
    sqlite3_open(":memory:", &oracle);
    sqlite3_prepare_v2(oracle, "select round(?, ?)", -1, &query, NULL);
    random_source dice = {2};
    size_t sure = 0;
    for (int i = 0; i < TRIES; i++) {
        static const double scales[] = {8, 100, -1000, 1e4, 1e5, 997};
        const double number = (double)random_below(&dice, 1UL << random_below(&dice, 54)) /
                              RANDOM_PICK(&dice, scales);
        const batchrun_value places = vector_integer((int64_t)random_below(&dice, 6));
        batchrun_value value = vector_real(number);
        vector_round(&value, &places, 1);
        if (value.kind == VECTOR_UNSURE)
            continue;
        sure++;
        sqlite3_bind_double(query, 1, number);
        sqlite3_bind_int64(query, 2, places.integer);
        sqlite3_step(query);
        if (value.real != sqlite3_column_double(query, 0))
            FAIL("round(%.17g, %d) gave %.17g", number, (int)places.integer, value.real);
        sqlite3_reset(query);
    }
    assert_true(sure > TRIES / 2);
    sqlite3_finalize(query);
    sqlite3_close(oracle);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_numbers_are_read_as_the_c_library_reads_them),
        cmocka_unit_test(rounding_is_that_of_sqlite_or_is_left_to_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
