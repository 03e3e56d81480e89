#include "modules/postgres/library.h"

static const char *const functions[] = {LIBPQ_FUNCTIONS(LIBRARY_NAME) NULL};
static const library libpq = {"libpq.so.5", "libpq5", "PostgreSQL", functions};

bool libpq_table_load(libpq_table *table, error *err)
{
    return library_load(&libpq, table, err);
}
