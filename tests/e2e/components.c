/* The reference that `batchrun components` makes from the option tables. */
#include "support/support.h"

TEST(the_reference_page_is_what_make_docs_writes)
{
    assert_file_text(project_path("docs/components.md"),
                     assert_exit(RUN("components", "--markdown"), 0).out);
}

TEST(the_list_goes_kind_by_kind)
{
    const char *const text = assert_exit(RUN("components"), 0).out;
    assert_contains(text, "readers:\n  lines ");
    assert_int_equal(text_count(text, "writers:\n"), 1);
    assert_contains(text, "\n  merge-runs ");
}

TEST(a_type_shows_the_options_of_each_kind_that_has_it)
{
    const char *const text = assert_exit(RUN("components", "lines"), 0).out;
    assert_contains(text, "lines reader: ");
    assert_contains(text, "  encoding: text, default UTF-8\n");
    assert_contains(text, "  path: path, required\n");

    const json_t *const list =
        report_parse(assert_exit(RUN("components", "lines", "--json"), 0).out);
    assert_int_equal(json_array_size(list), 2);
    const json_t *const writer = json_array_get(list, 1);
    assert_string_equal(report_text(writer, "kind"), "writer");
    assert_string_equal(report_text(json_array_get(json_object_get(writer, "options"), 0), "name"),
                        "path");
}

TEST(mistakes_are_wrong_usage)
{
    assert_exit_saying(RUN("components", "discrad"), 2, "did you mean \"discard\"");
    assert_exit_saying(RUN("components", "lines", "csv"), 2, "unexpected argument \"csv\"");
    assert_exit_saying(RUN("list", "jobs.yaml", "--markdown"), 2, "options of components");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_reference_page_is_what_make_docs_writes),
        SCRATCH_TEST(the_list_goes_kind_by_kind),
        SCRATCH_TEST(a_type_shows_the_options_of_each_kind_that_has_it),
        SCRATCH_TEST(mistakes_are_wrong_usage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
