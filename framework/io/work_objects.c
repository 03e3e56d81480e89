#include "io/work_objects.h"

#include "base/file.h"
#include "base/memory.h"
#include "io/remote_source.h"
#include "io/upload.h"

#include <unistd.h>

#define PIECE_SIZE (256 * KIB)

static const char *url_of(arena *pool, const work_folder *folder, const char *entry)
{
    return arena_format(pool, "%s/%s", folder->objects, entry);
}

bool work_objects_send(const remote_settings *settings, const work_folder *folder,
                       batchrun_file *file, error *err)
{
    if (file->copied == file->mark.size)
        return true;
    arena pool = {0};
    const batchrun_file copy = {.entry = file->entry,
                                .path = file->path,
                                .target = url_of(&pool, folder, file->entry),
                                .mark = file->mark};
    const bool ok = upload_publish(settings, folder, &copy, err);
    file->copied = ok ? copy.mark.size : 0;
    arena_free(&pool);
    return ok;
}

/* There is no sync, since what is lost can be fetched again. An empty file needs no source. */
static bool fill(const work_folder *folder, const batchrun_file *file, byte_source *source,
                 const atomic_int *stop, error *err)
{
    batchrun_file fresh = {.path = file->path, .fd = -1};
    buffer piece = {0};
    unlink(file->path);
    bool ok = work_folder_make(folder, err) && tracked_file_create(&fresh, 0600, err);
    source_bytes got = {0};
    for (uint64_t at = 0; ok && at < file->mark.size && !got.ended; at += got.size)
        ok = (!stop || !*stop || error_stopped(err)) &&
             source_read(source, buffer_reserve(&piece, PIECE_SIZE),
                         size_min(PIECE_SIZE, file->mark.size - at), at, &got, err) &&
             file_write(fresh.fd, file->path, piece.data, got.size, err);
    buffer_free(&piece);
    tracked_file_close(&fresh);
    return ok;
}

bool work_objects_fetch(const remote_settings *settings, const work_folder *folder,
                        const batchrun_file *file, error *err)
{
    if (!file->mark.size)
        return fill(folder, file, NULL, settings->stop, err);
    arena pool = {0};
    remote_pool links = {0};
    byte_source *const source =
        remote_source_open(&links, settings, url_of(&pool, folder, file->entry), err);
    const bool ok = source ? fill(folder, file, source, settings->stop, err) : links.missing;
    source_close(source);
    remote_pool_close(&links);
    arena_free(&pool);
    return ok;
}

static bool try_removing(remote_link *link, void *url)
{
    return link->source->remove(&link->connection, *(const char **)url) || link->connection.missing;
}

/* Names that were listed before the execution was confirmed cannot be those of a successor. */
bool work_objects_remove_all(const remote_settings *settings, const work_folder *folder, error *err)
{
    arena pool = {0};
    buffer urls = {0};
    remote_link link = {0};
    bool ok = remote_list(&pool, settings, url_of(&pool, folder, "*"), &urls, err) &&
              work_folder_confirm(folder, err);
    if (ok)
        remote_link_prepare(&link, settings, remote_source_of(settings, folder->objects, err));
    for (size_t at = 0; ok && at < urls.size; at += sizeof(char *))
        ok = remote_link_call(&link, try_removing, urls.data + at) ||
             remote_link_failure(&link, "empty", folder->objects, err);
    remote_link_close(&link);
    buffer_free(&urls);
    arena_free(&pool);
    return ok;
}
