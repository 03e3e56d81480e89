#include "base/library.h"

#include <dlfcn.h>
#include <string.h>

static bool fail_to_load(const library *wanted, error *err)
{
    error_set(err, ERROR_FATAL, "%s needs %s: %s", wanted->purpose, wanted->file, dlerror());
    return error_hint(err, "install or update it; on Debian and Ubuntu the package is %s",
                      wanted->package);
}

bool library_load(const library *wanted, void *table, error *err)
{
    void *const loaded = dlopen(wanted->file, RTLD_LAZY | RTLD_LOCAL);
    if (!loaded)
        return fail_to_load(wanted, err);
    for (size_t i = 0; wanted->functions[i]; i++) {
        void *const address = dlsym(loaded, wanted->functions[i]);
        if (!address)
            return fail_to_load(wanted, err);
        memcpy((char *)table + i * sizeof address, (const void *)&address, sizeof address);
    }
    return true;
}
