/* The files of one step, kept in step with its checkpoints.
 *
 * A snapshot lists each file with its size and fingerprint. Since the files only grow, a snapshot
 * stays true while the step runs on, and can be synced and committed in the background. A file that
 * is given up is deleted only after a snapshot without it has been committed. */
#pragma once

#include "io/compressor.h"
#include "io/remote.h"

#include <pthread.h>

typedef struct {
    const work_folder *folder;
    uint64_t step_key; /* starts the names of its files */
    batchrun_list protected;
    const atomic_int *stop;
    compressor_crew crew;
    remote_settings remote;
    const char *prefix;    /* of the names of its work files; or NULL */
    uint64_t first_own_id; /* files with a lower one are only lent, and never deleted */
} ledger_settings;

/* Start with `ledger_for`. The functions down to `ledger_delete_released` are for any thread. */
typedef struct {
    ledger_settings settings;
    pthread_mutex_t syncing; /* taken before `lock`; held while a descriptor is synced or closed */
    pthread_mutex_t lock;
    arena pool;
    batchrun_file **files;
    size_t count;
    uint64_t next_id;
    uint64_t snapshots;
    atomic_uint kept_open; /* how many files are, for reading */
    bool sync_failed;
} ledger;

static inline ledger ledger_for(ledger_settings settings)
{
    return (ledger){settings, PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER, .count = 0};
}

/* These three return NULL on failure, or past the last work file. */
batchrun_file *ledger_output(ledger *files, const char *path, error *err);
batchrun_file *ledger_create_work_file(ledger *files, error *err);
batchrun_file *ledger_work_file(ledger *files, size_t index);
/* Of any role; NULL past the last. */
batchrun_file *ledger_file_at(ledger *files, size_t index);
/* A work file of the engine's own, which `ledger_work_file` and `ledger_take_over` pass over. */
batchrun_file *ledger_create_spool(ledger *files, error *err);
/* As tracked_file_read, but a few files stay open for the next call. */
bool ledger_read(ledger *files, batchrun_file *file, void *data, size_t size, uint64_t offset,
                 error *err);
bool ledger_is_spool(const batchrun_file *file);
bool ledger_end_output(ledger *files, batchrun_file *file, error *err);
void ledger_withdraw(ledger *files, const char *path);
void ledger_release(ledger *files, batchrun_file *file);
bool ledger_has(ledger *files, file_role role);
/* Whether bytes have gone where they cannot be taken back. */
bool ledger_wrote_directly(ledger *files);
/* While nothing is being appended. Returns the snapshot's number. */
uint64_t ledger_snapshot(ledger *files, buffer *out);
bool ledger_sync(ledger *files, error *err);
/* While nothing is being appended: lets other machines have its work files, if they need copies. */
bool ledger_send(ledger *files, error *err);
bool ledger_delete_released(ledger *files, uint64_t committed_snapshot, error *err);

/* Adds the files of a snapshot. */
void ledger_restore(ledger *files, unpacker *in);
/* Adds the work files of another step. */
void ledger_take_over(ledger *files, const ledger *owner);
/* Adds a work file of another ledger, under a new id. */
void ledger_adopt(ledger *files, const batchrun_file *original);
/* The name in the work folder that an output has in this execution. */
const char *ledger_output_entry(ledger *files, const batchrun_file *file);
/* Checks the restored files of one role, and cuts them back to the snapshot. `*damaged` becomes the
 * path of one that is not as it was and has no good copy in a store, or NULL. */
bool ledger_recover(ledger *files, file_role role, const char **damaged, error *err);
/* The same for staged files that were whole, and of which any may have been published. */
bool ledger_recover_publication(ledger *files, const char **damaged, error *err);
/* Before the last snapshot. */
bool ledger_prepare_publication(ledger *files, error *err);
/* Durably. */
bool ledger_publish(ledger *files, error *err);
bool ledger_has_spools(const ledger *files);
/* Afterwards its work files can still be taken over. */
void ledger_close_files(ledger *files);
/* Closes and forgets the files, and leaves the ledger ready for use. */
void ledger_clear(ledger *files);
