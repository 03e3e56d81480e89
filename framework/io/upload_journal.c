#include "io/upload_journal.h"

#include "base/file.h"
#include "base/pack.h"
#include "base/path.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static void clear(upload_journal *self)
{
    *self = (upload_journal){self->pool, self->path,
                             .receipts = ARENA_NEW(self->pool, const char *, UPLOAD_MOST_PARTS)};
}

static void parse(upload_journal *self, batchrun_slice bytes)
{
    unpacker in = {.rest = bytes};
    batchrun_upload upload = {.fd = -1};
    upload.url = unpack_text(&in);
    upload.mark = unpack_text(&in);
    upload.id = unpack_text(&in);
    if (in.damaged || !*upload.id)
        return;
    self->upload = upload;
    for (;;) {
        self->size = bytes.size - in.rest.size;
        const uint64_t part = unpack_number(&in);
        const char *const receipt = unpack_text(&in);
        if (in.damaged || !part || part > UPLOAD_MOST_PARTS || !*receipt)
            return;
        self->receipts[part - 1] = receipt;
    }
}

bool upload_journal_load(upload_journal *self, arena *pool, const char *path, error *err)
{
    *self = (upload_journal){.pool = pool, .path = path};
    clear(self);
    struct stat found;
    if (stat(path, &found))
        return errno == ENOENT || error_system(err, errno, "cannot read %s", path);
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_system(err, errno, "cannot read %s", path);
    char *const bytes = arena_bytes(pool, (size_t)found.st_size);
    size_t size = 0;
    const bool ok = file_read_at(fd, path, bytes, (size_t)found.st_size, 0, &size, err);
    close(fd);
    if (ok)
        parse(self, (batchrun_slice){bytes, size});
    return ok;
}

/* Frees the record. */
static bool append(upload_journal *self, buffer *record, bool durably, error *err)
{
    const int fd = open(self->path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    const bool ok = ((fd >= 0 && ftruncate(fd, (off_t)self->size) == 0) ||
                     error_system(err, errno, "cannot write %s", self->path)) &&
                    file_write(fd, self->path, record->data, record->size, err) &&
                    (!durably || (file_sync(fd, self->path, err) &&
                                  folder_sync(path_folder(self->pool, self->path), err)));
    file_close(fd);
    self->size += ok ? record->size : 0;
    buffer_free(record);
    return ok;
}

bool upload_journal_begin(upload_journal *self, batchrun_upload upload, error *err)
{
    clear(self);
    self->upload = upload;
    buffer record = {0};
    pack_text(&record, upload.url);
    pack_text(&record, upload.mark);
    pack_text(&record, upload.id);
    return append(self, &record, true, err);
}

bool upload_journal_add(upload_journal *self, unsigned part, const char *receipt, error *err)
{
    self->receipts[part - 1] = arena_text(self->pool, receipt);
    buffer record = {0};
    pack_number(&record, part);
    pack_text(&record, receipt);
    return append(self, &record, false, err);
}

bool upload_journal_remove(upload_journal *self, error *err)
{
    clear(self);
    return file_remove(self->path, err);
}
