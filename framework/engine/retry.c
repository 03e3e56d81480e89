#include "engine/retry.h"

#include "base/path.h"
#include "engine/progress.h"
#include "engine/worker.h"

#include <sys/stat.h>

bool retry_again(worker *self, tries *count)
{
    error cause = self->err;
    if (!backoff_again(&self->step->plan.retry, count, 0, self->step->run->stop, &self->err))
        return false;
    progress_retry(self->step, &cause, count->failures);
    return true;
}

bool retry_can_reread(const step *self)
{
    const batchrun_list paths = self->in.settings.request.paths;
    arena pool = {0};
    bool can = true;
    for (size_t i = 0; can && i < paths.count; i++) {
        const char *const path = path_unescape(&pool, paths.items[i]);
        struct stat file;
        can = strcmp(path, "-") != 0 && (stat(path, &file) || S_ISREG(file.st_mode));
    }
    arena_free(&pool);
    return can;
}

bool retry_from_checkpoint(step *self, error *err)
{
    const execution *const run = self->run;
    const error cause = *err;
    tries count = run->setbacks ? *run->setbacks : (tries){.failures = NO_SETBACKS};
    err->class = ERROR_TRANSIENT;
    if (count.failures != NO_SETBACKS && !run->transient && retry_can_reread(self) &&
        !ledger_wrote_directly(&self->files) &&
        backoff_again(&self->plan.retry, &count, 0, run->stop, err)) {
        *err = cause;
        progress_retry(self, err, count.failures);
        return true;
    }
    if (err->class == ERROR_TRANSIENT)
        err->class = ERROR_FATAL;
    return false;
}

bool retry_request(batchrun_context *context, tries *count, int64_t least)
{
    const step *const self = step_of(context);
    error cause = *error_of(context);
    if (!backoff_again_or_fail(&self->plan.network_retry, count, least, self->run->stop,
                               error_of(context)))
        return false;
    progress_retry(self, &cause, count->failures);
    return true;
}
