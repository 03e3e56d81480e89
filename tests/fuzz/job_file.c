#include "fuzz/job_file.h"

#include "library/registry.h"
#include "spec/node.h"
#include "spec/source.h"

#include <sys/mman.h>
#include <unistd.h>

static void refuse_plugin(const char *path)
{
    FAIL("the plugin %s was about to be loaded", path);
}

/* A key can be spelled in many ways, so only the parser can tell. */
static bool names_plugins(const char *path)
{
    diagnostics found = {.pool = test_pool()};
    const char *text = NULL;
    const node *const root = source_read(test_pool(), path, path, &text, &found)
                                 ? node_parse(test_pool(), text, path, &found)
                                 : NULL;
    return root && node_get(root, "plugins");
}

const spec_file *job_file_load(batchrun_slice text)
{
    static const component_registry registry = {REGISTRY_BUILT_IN, .before_plugin = refuse_plugin};
    const int fd = memfd_create("jobs.yaml", MFD_CLOEXEC);
    MUST(fd >= 0 && write(fd, text.data, text.size) == (ssize_t)text.size);
    const char *const path = text_format("/proc/self/fd/%d", fd);
    const spec_file *file = NULL;
    diagnostics found = {.pool = test_pool()};
    if (!names_plugins(path) &&
        !spec_load_from(test_pool(), "jobs.yaml", path, "/", &registry, &file, &found))
        assert_non_null(found.first);
    close(fd);
    for (const diagnostic *item = found.first; item; item = item->next)
        assert_true(*diagnostic_text(test_pool(), item) && item->place.line <= text.size + 2);
    return file;
}
