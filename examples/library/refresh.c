/* Ten notifications for one key arrive while the only thread is busy, and cost one run. */
#include <batchrun/batchrun.h>

#include <pthread.h>
#include <stdio.h>

static pthread_mutex_t busy = PTHREAD_MUTEX_INITIALIZER;

static batchrun_verdict refresh(void *context, const batchrun_item *item, batchrun_error *error)
{
    (void)error;
    pthread_mutex_lock(&busy);
    fprintf(context, "%.*s is at version %d\n", (int)item->key.size, item->key.data,
            *(const int *)item->payload.data);
    pthread_mutex_unlock(&busy);
    return BATCHRUN_DONE;
}

static bool notify(batchrun_coalescer *queue, const char *letter, int version)
{
    return batchrun_coalescer_add(queue, (batchrun_slice){letter, 1},
                                  (batchrun_slice){(const char *)&version, sizeof version}, NULL);
}

int main(void)
{
    batchrun_handlers handlers = {sizeof handlers, stdout, .process = refresh};
    batchrun_coalescer *queue = batchrun_coalescer_open(&handlers, NULL, 1, NULL);
    if (!queue)
        return 1;
    pthread_mutex_lock(&busy);
    bool ok = notify(queue, "a", 1);
    for (int version = 1; ok && version <= 10; version++)
        ok = notify(queue, "x", version);
    pthread_mutex_unlock(&busy);

    batchrun_coalescer_wait(queue);
    batchrun_figures figures = {.size = sizeof figures};
    batchrun_coalescer_figures(queue, &figures);
    printf("%d runs, %d saved\n", (int)figures.succeeded, (int)figures.coalesced);
    batchrun_coalescer_close(queue);
    return !ok;
}
