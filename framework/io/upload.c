/* An upload starts only once its step has committed the intent to publish, so the staged file is
 * whole and every run cuts it into the same parts. A small file is one request, which can simply be
 * made again. A large one is begun, sent in parts side by side, and completed; a journal in the
 * work folder holds its id and receipts meanwhile.
 *
 * Completing cannot be repeated, and its reply may be lost. So the object carries a mark of the
 * instance and the content, which is looked for at the start, and when the store says that it knows
 * no such upload. */
#include "io/upload.h"

#include "base/executor.h"
#include "base/memory.h"
#include "base/path.h"
#include "io/upload_journal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <unistd.h>

#define PART_SIZE (8 * MIB)
/* Sweeping the work folder passes over hidden names. */
#define JOURNAL_PREFIX ".upload-"

typedef struct {
    arena pool;
    const remote_settings *settings;
    const batchrun_source *source;
    remote_link link; /* for all but the parts; it takes their first failure */
    batchrun_upload upload;
    uint64_t size, part_size;
    unsigned parts;
    bool found;

    atomic_uint started; /* parts */
    atomic_bool failed;
    pthread_mutex_t lock; /* for the journal and that failure */
    upload_journal journal;
} uploader;

typedef struct {
    const uploader *owner;
    unsigned number; /* 0 for the whole */
} part;

bool upload_check(const remote_settings *settings, const char *url, error *err)
{
    const batchrun_source *const source = remote_source_of(settings, url, err);
    if (!source || source->put)
        return source;
    error_set(err, ERROR_USAGE, "a file cannot be written to a URL that starts with %s://",
              source->scheme);
    return error_hint(err, "name a file, or use a writer that sends requests");
}

static bool try_put(remote_link *link, void *argument)
{
    const part *const which = argument;
    const uploader *const self = which->owner;
    const uint64_t offset = which->number ? (which->number - 1) * self->part_size : 0;
    return self->source->put(&link->connection, &self->upload, which->number, offset,
                             size_min(self->part_size, self->size - offset));
}

static bool try_find(remote_link *link, void *argument)
{
    uploader *const self = argument;
    return self->source->find(&link->connection, &self->upload, &self->found);
}

static bool try_begin(remote_link *link, void *upload)
{
    return link->source->begin(&link->connection, upload);
}

static bool try_abort(remote_link *link, void *upload)
{
    return link->source->abort(&link->connection, upload) || link->connection.missing;
}

static bool try_complete(remote_link *link, void *argument)
{
    uploader *const self = argument;
    const batchrun_list receipts = {self->journal.receipts, self->parts};
    if (self->source->complete(&link->connection, &self->upload, receipts))
        return true;
    if (!link->connection.missing || !try_find(link, self))
        return false;
    link->connection.missing = true;
    return self->found;
}

static void send_part(uploader *self, remote_link *link, unsigned number)
{
    const bool sent = remote_link_call(link, try_put, &(part){self, number});
    pthread_mutex_lock(&self->lock);
    const bool ok =
        sent && upload_journal_add(&self->journal, number, link->gathered.data, &link->err);
    if (!ok && !atomic_exchange(&self->failed, true)) {
        self->link.err = link->err;
        self->link.connection.missing = link->connection.missing;
    }
    pthread_mutex_unlock(&self->lock);
}

static void send_parts(void *argument, unsigned index)
{
    (void)index;
    uploader *const self = argument;
    remote_link link = {0};
    remote_link_prepare(&link, self->settings, self->source);
    for (unsigned number = 0; !self->failed && (number = ++self->started) <= self->parts;)
        if (!self->journal.receipts[number - 1])
            send_part(self, &link, number);
    remote_link_close(&link);
}

static bool send_and_complete(uploader *self)
{
    self->upload.id = self->journal.upload.id;
    self->started = 0;
    self->failed = false;
    thread_executor.run(&thread_executor,
                        (unsigned)size_min(self->settings->connections, self->parts), send_parts,
                        self);
    return !self->failed && remote_link_call(&self->link, try_complete, self);
}

static bool begin(uploader *self)
{
    self->upload.id = NULL;
    if (!remote_link_call(&self->link, try_begin, &self->upload))
        return false;
    self->upload.id = arena_text(&self->pool, self->link.gathered.data);
    return upload_journal_begin(&self->journal, self->upload, &self->link.err);
}

/* A store may have dropped an upload that was left for long, or a part of it. Then it starts again,
 * whether or not the remains can be removed. */
static bool continue_or_begin(uploader *self)
{
    const batchrun_upload *const earlier = &self->journal.upload;
    if (earlier->id && !strcmp(earlier->mark, self->upload.mark)) {
        if (send_and_complete(self))
            return true;
        if (!self->link.connection.missing)
            return false;
        (void)remote_link_call(&self->link, try_abort, &self->upload);
    }
    return begin(self) && send_and_complete(self);
}

static bool upload_in_parts(uploader *self, const char *journal_path)
{
    error *const err = &self->link.err;
    return upload_journal_load(&self->journal, &self->pool, journal_path, err) &&
           remote_link_call(&self->link, try_find, self) &&
           (self->found || continue_or_begin(self)) && upload_journal_remove(&self->journal, err);
}

bool upload_publish(const remote_settings *settings, const work_folder *folder,
                    const batchrun_file *file, error *err)
{
    if (!upload_check(settings, file->target, err))
        return false;
    const int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, errno, "cannot read %s", file->path);
    uploader self = {
        .settings = settings,
        .source = remote_source_of(settings, file->target, err),
        .upload = {.url = file->target, .fd = fd},
        .size = file->mark.size,
        .part_size = size_max(PART_SIZE, file->mark.size / UPLOAD_MOST_PARTS + 1),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    self.parts = (unsigned)((self.size + self.part_size - 1) / self.part_size);
    self.upload.mark =
        arena_format(&self.pool, "%s-%s-%016" PRIx64, folder->id, file->entry, file->mark.digest);
    const char *const journal =
        arena_format(&self.pool, "%s/" JOURNAL_PREFIX "%s", folder->path, file->entry);
    remote_link_prepare(&self.link, settings, self.source);
    const bool ok = (self.parts > 1 ? upload_in_parts(&self, journal)
                                    : remote_link_call(&self.link, try_put, &(part){&self, 0})) ||
                    remote_link_failure(&self.link, "write", file->target, err);
    remote_link_close(&self.link);
    arena_free(&self.pool);
    close(fd);
    return ok;
}

static bool abort_upload(const remote_settings *settings, batchrun_upload upload, error *err)
{
    if (!upload_check(settings, upload.url, err))
        return false;
    remote_link link = {0};
    remote_link_prepare(&link, settings, remote_source_of(settings, upload.url, err));
    const bool ok = remote_link_call(&link, try_abort, &upload) ||
                    remote_link_failure(&link, "abort the unfinished upload of", upload.url, err);
    remote_link_close(&link);
    return ok;
}

static bool abort_journal(const remote_settings *settings, const work_folder *folder,
                          const char *name, error *err)
{
    arena pool = {0};
    upload_journal journal;
    const bool aborted =
        upload_journal_load(&journal, &pool, path_absolute(&pool, folder->path, name), err) &&
        (!journal.upload.id || abort_upload(settings, journal.upload, err));
    const bool ok = upload_journal_remove(&journal, err) && aborted;
    arena_free(&pool);
    return ok;
}

static bool is_stray_journal(const char *name, batchrun_list kept)
{
    if (strncmp(name, JOURNAL_PREFIX, strlen(JOURNAL_PREFIX)) != 0)
        return false;
    for (size_t i = 0; i < kept.count; i++)
        if (!strcmp(kept.items[i], name + strlen(JOURNAL_PREFIX)))
            return false;
    return true;
}

bool upload_abort_others(const remote_settings *settings, const work_folder *folder,
                         batchrun_list kept, error *err)
{
    DIR *const listing = opendir(folder->path);
    if (!listing) /* then the sweep that follows has the same to say */
        return true;
    bool ok = true;
    for (const struct dirent *entry = NULL; (entry = readdir(listing));)
        if (is_stray_journal(entry->d_name, kept))
            ok = abort_journal(settings, folder, entry->d_name, err) && ok;
    closedir(listing);
    return ok;
}
