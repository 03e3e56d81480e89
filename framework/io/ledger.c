#include "io/ledger.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/path.h"
#include "base/url.h"
#include "io/output.h"
#include "io/work_objects.h"

#include <inttypes.h>
#include <stdlib.h>

#define MOST_KEPT_OPEN 8

static batchrun_file *new_file(ledger *files, uint64_t id)
{
    batchrun_file *const file = ARENA_NEW(&files->pool, batchrun_file, 1);
    *file = (batchrun_file){.id = id, .fd = -1, .wanted = "", .target = ""};
    return file;
}

static batchrun_file *enter(ledger *files, batchrun_file *file)
{
    files->files = (batchrun_file **)memory_resize((void *)files->files, files->count + 1,
                                                   sizeof(batchrun_file *));
    files->files[files->count++] = file;
    return file;
}

const char *ledger_output_entry(ledger *files, const batchrun_file *file)
{
    return arena_format(&files->pool, "%" PRIx64 "-%" PRIu64 "-%" PRId64, files->settings.step_key,
                        file->id, files->settings.folder->token);
}

static batchrun_file *find_or_begin_output(ledger *files, const char *path, error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        batchrun_file *const file = files->files[i];
        if (file->role != FILE_WITHDRAWN && !strcmp(file->wanted, path))
            return file->fd >= 0 || tracked_file_reopen(file, err) ? file : NULL;
    }
    batchrun_file *const file = new_file(files, files->next_id++);
    file->wanted = arena_text(&files->pool, path);
    file->entry = ledger_output_entry(files, file);
    compressor_attach(file, &files->pool, files->settings.folder, &files->settings.crew);
    return output_begin(file, &files->pool, files->settings.folder, files->settings.protected,
                        &files->settings.remote, err)
               ? enter(files, file)
               : NULL;
}

batchrun_file *ledger_output(ledger *files, const char *path, error *err)
{
    pthread_mutex_lock(&files->lock);
    batchrun_file *const file = find_or_begin_output(files, path, err);
    pthread_mutex_unlock(&files->lock);
    return file;
}

static batchrun_file *create_work_file(ledger *files, const char *purpose, error *err)
{
    const work_folder *const folder = files->settings.folder;
    pthread_mutex_lock(&files->lock);
    batchrun_file *file = new_file(files, files->next_id++);
    file->wanted = purpose;
    file->entry = arena_format(&files->pool, "%s%" PRIx64 "-%" PRIu64 "-%" PRId64,
                               files->settings.prefix ? files->settings.prefix : "",
                               files->settings.step_key, file->id, folder->token);
    file->path = path_absolute(&files->pool, folder->path, file->entry);
    file = work_folder_make(folder, err) && tracked_file_create(file, 0600, err)
               ? enter(files, file)
               : NULL;
    pthread_mutex_unlock(&files->lock);
    return file;
}

batchrun_file *ledger_create_work_file(ledger *files, error *err)
{
    return create_work_file(files, "", err);
}

batchrun_file *ledger_create_spool(ledger *files, error *err)
{
    return create_work_file(files, "spool", err);
}

bool ledger_is_spool(const batchrun_file *file)
{
    return file->role == FILE_WORK && *file->wanted;
}

bool ledger_has_spools(const ledger *files)
{
    for (size_t i = 0; i < files->count; i++)
        if (ledger_is_spool(files->files[i]))
            return true;
    return false;
}

static bool is_for_components(const batchrun_file *file)
{
    return file->role == FILE_WORK && !file->released && !ledger_is_spool(file);
}

batchrun_file *ledger_work_file(ledger *files, size_t index)
{
    batchrun_file *found = NULL;
    pthread_mutex_lock(&files->lock);
    for (size_t i = 0; !found && i < files->count; i++)
        if (is_for_components(files->files[i]) && !index--)
            found = files->files[i];
    pthread_mutex_unlock(&files->lock);
    return found;
}

/* Opening a file costs more than reading a block of it, and far more on a network file system. */
bool ledger_read(ledger *files, batchrun_file *file, void *data, size_t size, uint64_t offset,
                 error *err)
{
    if (file->fd < 0 && !file->kept_open && files->kept_open < MOST_KEPT_OPEN) {
        pthread_mutex_lock(&files->lock);
        if (!file->kept_open && files->kept_open < MOST_KEPT_OPEN)
            files->kept_open += tracked_file_keep_open(file);
        pthread_mutex_unlock(&files->lock);
    }
    return tracked_file_read(file, data, size, offset, err);
}

bool ledger_end_output(ledger *files, batchrun_file *file, error *err)
{
    if (!compressor_finish(file, err))
        return false;
    if (file->role != FILE_STAGED)
        return true;
    pthread_mutex_lock(&files->syncing);
    const bool ok = output_inherit_mode(file, err) && tracked_file_sync(file, err);
    files->sync_failed |= !ok;
    if (ok)
        compressor_discard_tail(file);
    compressor_close(file);
    tracked_file_close(file);
    file->unsynced = false;
    pthread_mutex_unlock(&files->syncing);
    return ok;
}

void ledger_withdraw(ledger *files, const char *path)
{
    pthread_mutex_lock(&files->lock);
    batchrun_file *const file = enter(files, new_file(files, files->next_id++));
    file->role = FILE_WITHDRAWN;
    file->entry = "";
    file->target = arena_text(&files->pool, path);
    pthread_mutex_unlock(&files->lock);
}

void ledger_release(ledger *files, batchrun_file *file)
{
    pthread_mutex_lock(&files->lock);
    file->released = files->snapshots + 1;
    pthread_mutex_unlock(&files->lock);
}

static bool has_file(ledger *files, file_role role, uint64_t least_size)
{
    bool found = false;
    pthread_mutex_lock(&files->lock);
    for (size_t i = 0; !found && i < files->count; i++)
        found =
            files->files[i]->role == role &&
            (!least_size ||
             files->files[i]->mark.size + compressor_pending(files->files[i]).size >= least_size);
    pthread_mutex_unlock(&files->lock);
    return found;
}

bool ledger_has(ledger *files, file_role role)
{
    return has_file(files, role, 0);
}

bool ledger_wrote_directly(ledger *files)
{
    return has_file(files, FILE_DIRECT, 1);
}

static bool is_listed(const batchrun_file *file)
{
    return !file->released && file->role != FILE_DIRECT;
}

uint64_t ledger_snapshot(ledger *files, buffer *out)
{
    pthread_mutex_lock(&files->lock);
    size_t count = 0;
    for (size_t i = 0; i < files->count; i++)
        count += is_listed(files->files[i]);
    pack_number(out, files->next_id);
    pack_number(out, count);
    for (size_t i = 0; i < files->count; i++) {
        const batchrun_file *const file = files->files[i];
        if (!is_listed(file))
            continue;
        pack_number(out, file->id);
        pack_text(out, file->entry);
        pack_text(out, file->wanted);
        pack_text(out, file->target);
        fingerprint_pack(out, file->mark);
        compressor_pack(file, out);
    }
    const uint64_t number = ++files->snapshots;
    pthread_mutex_unlock(&files->lock);
    return number;
}

void ledger_restore(ledger *files, unpacker *in)
{
    const work_folder *const folder = files->settings.folder;
    files->next_id = unpack_number(in);
    for (size_t left = unpack_count(in); left && !in->damaged; left--) {
        batchrun_file *const file = enter(files, new_file(files, unpack_number(in)));
        file->entry = arena_text(&files->pool, unpack_text(in));
        file->wanted = arena_text(&files->pool, unpack_text(in));
        file->target = arena_text(&files->pool, unpack_text(in));
        file->mark = fingerprint_unpack(in);
        compressor_attach(file, &files->pool, folder, &files->settings.crew);
        compressor_unpack(file, in);
        file->role = !*file->entry ? FILE_WITHDRAWN : *file->target ? FILE_STAGED : FILE_WORK;
        file->path = *file->target
                         ? work_folder_staging_path(&files->pool, folder, file->target, file->entry)
                         : path_absolute(&files->pool, folder->path, file->entry);
    }
}

static void enter_copy(ledger *files, const batchrun_file *original, uint64_t id)
{
    batchrun_file *const file = enter(files, new_file(files, id));
    file->entry = arena_text(&files->pool, original->entry);
    file->path = arena_text(&files->pool, original->path);
    file->wanted = arena_text(&files->pool, original->wanted);
    file->mark = original->mark;
    file->copied = original->copied;
}

void ledger_take_over(ledger *files, const ledger *owner)
{
    files->next_id = owner->next_id;
    for (size_t i = 0; i < owner->count; i++)
        if (is_for_components(owner->files[i]))
            enter_copy(files, owner->files[i], owner->files[i]->id);
}

void ledger_adopt(ledger *files, const batchrun_file *original)
{
    enter_copy(files, original, files->next_id++);
}

batchrun_file *ledger_file_at(ledger *files, size_t index)
{
    pthread_mutex_lock(&files->lock);
    batchrun_file *const file = index < files->count ? files->files[index] : NULL;
    pthread_mutex_unlock(&files->lock);
    return file;
}

bool ledger_sync(ledger *files, error *err)
{
    pthread_mutex_lock(&files->syncing);
    bool ok = !files->sync_failed || error_set(err, ERROR_FATAL, "an output could not be synced");
    batchrun_file *file = NULL;
    for (size_t i = 0; ok && (file = ledger_file_at(files, i)); i++)
        ok = compressor_sync(file, err);
    pthread_mutex_unlock(&files->syncing);
    return ok;
}

bool ledger_send(ledger *files, error *err)
{
    const ledger_settings *const settings = &files->settings;
    batchrun_file *file = NULL;
    for (size_t i = 0; settings->folder->objects && (file = ledger_file_at(files, i)); i++)
        if (file->role == FILE_WORK && !file->released && file->id >= settings->first_own_id &&
            !work_objects_send(&settings->remote, settings->folder, file, err))
            return false;
    return true;
}

bool ledger_delete_released(ledger *files, uint64_t committed_snapshot, error *err)
{
    bool ok = true;
    size_t kept = 0;
    pthread_mutex_lock(&files->lock);
    for (size_t i = 0; i < files->count; i++) {
        batchrun_file *const file = files->files[i];
        if (!file->released || file->released > committed_snapshot) {
            files->files[kept++] = file;
            continue;
        }
        files->kept_open -= file->kept_open;
        tracked_file_close(file);
        if (file->id >= files->settings.first_own_id)
            ok = file_remove(file->path, err) && ok;
    }
    files->count = kept;
    pthread_mutex_unlock(&files->lock);
    return ok;
}

bool ledger_prepare_publication(ledger *files, error *err)
{
    for (size_t i = 0; i < files->count; i++) {
        batchrun_file *const file = files->files[i];
        if (!compressor_finish(file, err) ||
            (file->role == FILE_STAGED && !output_inherit_mode(file, err)))
            return false;
    }
    return true;
}

static bool is_published(const batchrun_file *file)
{
    return file->role == FILE_STAGED || file->role == FILE_WITHDRAWN;
}

bool ledger_publish(ledger *files, error *err)
{
    for (size_t i = 0; i < files->count; i++)
        if (is_published(files->files[i]) &&
            !output_publish(files->files[i], files->settings.folder, &files->settings.remote, err))
            return false;
    const char *synced = "";
    for (size_t i = 0; i < files->count; i++) {
        if (!is_published(files->files[i]) || url_is(files->files[i]->target))
            continue;
        const char *const folder = path_folder(&files->pool, files->files[i]->target);
        if (strcmp(folder, synced) != 0 && !folder_sync(folder, err))
            return false;
        synced = folder;
    }
    return true;
}

void ledger_close_files(ledger *files)
{
    for (size_t i = 0; i < files->count; i++) {
        compressor_close(files->files[i]);
        tracked_file_close(files->files[i]);
    }
    files->kept_open = 0;
}

void ledger_clear(ledger *files)
{
    ledger_close_files(files);
    free((void *)files->files);
    arena_free(&files->pool);
    files->files = NULL;
    files->count = files->next_id = 0;
}
