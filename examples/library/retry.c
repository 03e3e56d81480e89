/* Two tasks, each with its own policy. One runs on the retrier's threads, and one on an executor.
 */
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

/* The simplest executor runs the task at once. Yours would put it in its pool's queue. */
static bool submit(void *pool, void (*task)(void *), void *argument, batchrun_error *error)
{
    (void)error;
    printf("%s: ", (const char *)pool);
    task(argument);
    return true;
}

int main(void)
{
    char billing[] = "billing", stock[] = "stock", pool[] = "my pool";
    batchrun_handlers bill = {sizeof bill, billing, .process = call, .failed = failed};
    batchrun_handlers count = {sizeof count, stock, .process = call, .failed = failed};
    batchrun_retry growing = {sizeof growing, .attempts = 3, .delay = 10000000, .multiplier = 1.5};
    batchrun_retry fixed = {sizeof fixed, .attempts = 2, .delay = 5000000};
    batchrun_executor mine = {pool, submit};

    batchrun_retrier *retrier = batchrun_retrier_open(0);
    bool ok = batchrun_retrier_submit(retrier, &bill, &growing, NULL, NULL);
    batchrun_retrier_wait(retrier);
    ok = ok && batchrun_retrier_submit(retrier, &count, &fixed, &mine, NULL);
    batchrun_retrier_wait(retrier);
    batchrun_retrier_close(retrier);
    return !ok;
}
