/* Pushes one task for each add to GLib's thread pool. A task is only a number, so none is
 * allocated.
 */
#include "adders.h"

#include <glib.h>

static void add(void *pool, uint32_t key)
{
    g_thread_pool_push(pool, GUINT_TO_POINTER(key + 1), NULL);
}

static void handle(void *task, void *work)
{
    note_handled(work, GPOINTER_TO_UINT(task) - 1);
}

int main(void)
{
    adders work = {.add = add};
    work.target = g_thread_pool_new(handle, &work, (int)g_get_num_processors(), FALSE, NULL);
    add_all(&work);
    g_thread_pool_free(work.target, FALSE, TRUE);
    print_handled(&work);
    return 0;
}
