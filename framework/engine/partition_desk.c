#include "engine/partition_desk.h"

#include "base/digest.h"
#include "base/file.h"
#include "io/upload.h"
#include "repository/liveness.h"

#include <unistd.h>

static bool take_first_free(partition_desk *self, error *err)
{
    const char *const locks = arena_format(&self->pool, "%s/workers.lock", self->parent);
    if (!folder_make(self->parent, 0777, err))
        return false;
    for (unsigned number = 0; !self->path; number++) {
        const char *const name = arena_format(&self->pool, "%x", number);
        if (!liveness_acquire(locks, name, LIVENESS_PROGRAMS, &self->lock, err))
            return false;
        if (self->lock >= 0)
            self->path = arena_format(&self->pool, "%s/worker-%s", self->parent, name);
    }
    self->serves = UINT64_MAX; /* whatever its last owner has left */
    return true;
}

bool partition_desk_prepare(partition_desk *self, const partition_claim *taken, error *err)
{
    const uint64_t key = digest_text(digest_text(0, taken->held.id), taken->record.progress.name);
    if (!self->path && !take_first_free(self, err))
        return false;
    if (key != self->serves)
        partition_desk_empty(self);
    self->serves = key;
    return true;
}

void partition_desk_empty(partition_desk *self)
{
    const work_folder folder = {self->path, .id = ""};
    error ignored;
    if (!self->serves)
        return;
    upload_abort_others(&self->remote, &folder, (batchrun_list){0}, &ignored);
    work_folder_sweep(&folder, (batchrun_list){0}, &ignored);
    self->serves = 0;
}

void partition_desk_free(partition_desk *self)
{
    partition_desk_empty(self);
    if (self->path)
        close(self->lock);
    arena_free(&self->pool);
}
