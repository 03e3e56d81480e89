#include "support/plugin.h"

#include "support/files.h"
#include "support/process.h"

void plugin_build(const char *name)
{
    assert_exit(run_shell("cc -O1 -Wall -Wextra -Werror -I'%s' -shared -fPIC -o %s.so %s.c",
                          project_path("include"), name, name),
                0);
}

void plugin_write(const char *name, const char *code)
{
    write_text(text_format("%s.c", name), text_format("#include <batchrun/simple.h>\n%s\n", code));
    plugin_build(name);
}

void plugin_build_examples(void)
{
    const char *const *const names = LIST("sequence", "cards", "total", "primes", "squares", "gcd");
    assert_exit(run_shell("cp '%s'/*.{c,csv,yaml} .", project_path("examples/plugins")), 0);
    for (size_t i = 0; names[i]; i++)
        plugin_build(names[i]);
}
