#include "engine/retry.h"

#include "engine/worker.h"

bool retry_again(worker *self, tries *count)
{
    return backoff_again(&self->step->plan.retry, count, 0, self->step->run->stop, &self->err);
}

bool retry_request(batchrun_context *context, tries *count, int64_t least)
{
    const step *const self = step_of(context);
    return backoff_again_or_fail(&self->plan.network_retry, count, least, self->run->stop,
                                 error_of(context));
}
