/* Tries a task up to three times, with waits of 10 and 15 milliseconds. */
#include <batchrun/batchrun.h>

#include <stdio.h>

static batchrun_verdict call(void *name, const batchrun_item *item, batchrun_error *error)
{
    printf("calling %s, attempt %d\n", (const char *)name, (int)item->attempt);
    batchrun_error_set(error, "no answer");
    return BATCHRUN_TRY_AGAIN;
}

static void failed(void *name, const batchrun_item *item, const batchrun_error *error)
{
    printf("%s: %s after %d attempts\n", (const char *)name, error->message, (int)item->attempt);
}

int main(void)
{
    batchrun_workers workers = {sizeof workers, .attempts = 3, .delay = 10000000, .multiplier = 1.5};
    char name[] = "billing";
    batchrun_handlers task = {sizeof task, name, .process = call, .failed = failed};
    batchrun_retrier *retrier = batchrun_retrier_open(&workers, NULL);
    bool ok = retrier && batchrun_retrier_submit(retrier, &task, NULL);
    if (ok)
        batchrun_retrier_wait(retrier);
    batchrun_retrier_close(retrier);
    return !ok;
}
