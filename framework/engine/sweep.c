#include "engine/sweep.h"

#include "engine/progress.h"
#include "io/upload.h"
#include "io/work_objects.h"

bool sweep_work(const execution *run, batchrun_list kept, error *err)
{
    const remote_settings remote = remote_defaults(run->job->file->registry->sources, run->stop);
    error failure;
    if (!upload_abort_others(&remote, &run->folder, kept, &failure))
        progress_notice(run, NULL, "%s; its parts stay in the store", failure.message);
    if (run->folder.objects && !kept.count && !run->folder.spared &&
        !work_objects_remove_all(&remote, &run->folder, &failure))
        progress_notice(run, NULL, "%s; work files may stay in the store", failure.message);
    return work_folder_sweep(&run->folder, kept, err);
}
