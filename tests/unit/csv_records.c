/* The CSV writer's vector kernel against its portable twin. */
#include "components/writers/csv_records.h"
#include "support/files.h"
#include "support/random.h"

enum { LONGEST = 100, WIDTH = 2 };

#if CPU_HAS_VECTORS
static buffer encoded(csv_encoder *encode, char delimiter, batchrun_value *const *columns)
{
    const csv_style style = {.file = &(file_writer){0}, .delimiter = delimiter};
    file_worker out = {0};
    encode(&style, (csv_table){columns, WIDTH, 1}, &out);
    return out.text;
}

static void assert_twins_agree(csv_encoder *kernel)
{
    static const char rare[] = "\"\",\n\r;\xA2\xAC";
    random_source dice = {1};
    for (int round = 0; round < 20000; round++) {
        char text[2 * LONGEST + BATCHRUN_PADDING];
        const size_t sparseness = 1 + random_below(&dice, LONGEST);
        for (size_t i = 0; i < sizeof text; i++)
            text[i] = (char)(random_below(&dice, sparseness) ? 'a' : RANDOM_PICK(&dice, rare));
        batchrun_value values[WIDTH];
        for (size_t i = 0; i < WIDTH; i++)
            values[i] = (batchrun_value){.text = text + random_below(&dice, LONGEST),
                                         .size = (uint32_t)random_below(&dice, LONGEST),
                                         .kind = BATCHRUN_VALUE_TEXT};
        batchrun_value *const columns[WIDTH] = {&values[0], &values[1]};
        const char delimiter = round % 2 ? ',' : ';';
        buffer found = encoded(kernel, delimiter, columns);
        buffer expected = encoded(csv_encode_portable, delimiter, columns);
        assert_same_bytes(buffer_slice(&found), buffer_slice(&expected));
        buffer_free(&found);
        buffer_free(&expected);
    }
}
#endif

TEST(the_kernel_quotes_what_its_twin_quotes)
{
    if (cpu_best_level() < CPU_VECTOR)
        test_skip("this processor or BATCHRUN_KERNEL rules the kernel out");
#if CPU_HAS_VECTORS
    assert_twins_agree(csv_encode_vector);
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_kernel_quotes_what_its_twin_quotes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
