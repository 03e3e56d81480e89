/* The uncompressed stream is cut into blocks of a fixed size, and each becomes one frame, so the
 * file's bytes depend on the stream alone. Blocks gather into a batch, which is compressed by
 * several threads once it is full. Until then its bytes are pending, in memory.
 *
 * A snapshot only notes the size and hash of what is pending. A sync makes that durable: it syncs
 * the file, and then saves the batch as it stands in a work file, the tail. The tail is started
 * afresh for a later batch only when the earlier ones are durable in the file. So the bytes that
 * any committed snapshot had pending start either the tail, or the frames that follow the
 * snapshot's end of the file. A resume looks in both places. */
#include "io/compressor.h"

#include "base/memory.h"
#include "base/path.h"
#include "base/turnstile.h"
#include "io/decompressor.h"

#include <unistd.h>

#define BLOCK_SIZE (256 * KIB)
#define BATCH_SIZE COMPRESSOR_MEMORY
#define MOST_THREADS (BATCH_SIZE / BLOCK_SIZE)

typedef struct {
    frame_encoder encoder;
    buffer frame;
} hand;

typedef struct compressor {
    compression format;
    const compressor_crew *crew;
    const work_folder *folder;
    hand hands[MOST_THREADS];
    pthread_mutex_t lock; /* keeps an append and a sync apart */
    buffer pending;
    fingerprint print;
    fingerprint_mark mark; /* of what is pending */
    uint64_t batch;        /* how many this execution has written */
    batchrun_file tail;
    uint64_t tail_batch;
} compressor;

/* One batch on its way into the file. */
typedef struct {
    batchrun_file *file;
    uint64_t blocks;
    _Atomic uint64_t next;
    turnstile writing;
    bool ok;
    error *err;
} batch_work;

const char *compressor_entry_for(arena *pool, const char *entry)
{
    return arena_format(pool, "%s-tail", entry);
}

static void name_tail(compressor *self, arena *pool, const char *entry)
{
    self->tail.entry = compressor_entry_for(pool, entry);
    self->tail.path = path_absolute(pool, self->folder->path, self->tail.entry);
}

void compressor_attach(batchrun_file *file, arena *pool, const work_folder *folder,
                       const compressor_crew *crew)
{
    const compression format = compression_of_name(file->wanted);
    if (!format)
        return;
    compressor *const self = file->compressor = ARENA_NEW(pool, compressor, 1);
    *self = (compressor){format, crew, folder, .lock = PTHREAD_MUTEX_INITIALIZER, .tail.fd = -1};
    name_tail(self, pool, file->entry);
    for (size_t i = 0; i < MOST_THREADS; i++)
        self->hands[i].encoder.format = format;
}

static void write_blocks(void *argument, unsigned index)
{
    batch_work *const work = argument;
    compressor *const self = work->file->compressor;
    hand *const own = &self->hands[index];
    for (uint64_t block; (block = work->next++) < work->blocks;) {
        const size_t start = block * BLOCK_SIZE;
        error err;
        const bool encoded =
            frame_encode(&own->encoder, self->pending.data + start,
                         size_min(BLOCK_SIZE, self->pending.size - start), &own->frame, &err);
        turnstile_enter(&work->writing, block);
        if (work->ok && !encoded)
            *work->err = err;
        work->ok = work->ok && encoded &&
                   tracked_file_append(work->file, own->frame.data, own->frame.size, work->err);
        turnstile_leave(&work->writing);
    }
}

static bool write_batch(batchrun_file *file, error *err)
{
    compressor *const self = file->compressor;
    const size_t blocks = size_max(1, (self->pending.size + BLOCK_SIZE - 1) / BLOCK_SIZE);
    batch_work work = {file, blocks, .writing = TURNSTILE_INITIALIZER, .ok = true, .err = err};
    buffer_reserve(&self->pending, 0);
    self->crew->executor->run(self->crew->executor, (unsigned)size_min(self->crew->threads, blocks),
                              write_blocks, &work);
    if (!work.ok)
        return false;
    self->pending.size = 0;
    self->mark = (fingerprint_mark){0};
    self->batch++;
    return true;
}

/* The bytes are already in place, after those that are pending. */
static void add_pending(compressor *self, size_t size)
{
    if (!self->pending.size)
        fingerprint_start(&self->print, (fingerprint_mark){0});
    fingerprint_add(&self->print, self->pending.data + self->pending.size, size);
    self->pending.size += size;
    self->mark = fingerprint_now(&self->print);
}

bool compressor_append(batchrun_file *file, const void *data, size_t size, error *err)
{
    compressor *const self = file->compressor;
    if (!self)
        return tracked_file_append(file, data, size, err);
    bool ok = true;
    pthread_mutex_lock(&self->lock);
    for (size_t done = 0; ok && done < size;) {
        const size_t room = BATCH_SIZE - self->pending.size;
        const size_t count = size_min(size - done, room);
        memcpy(buffer_reserve(&self->pending, room), (const char *)data + done, count);
        add_pending(self, count);
        done += count;
        ok = count < room || write_batch(file, err);
    }
    pthread_mutex_unlock(&self->lock);
    return ok;
}

batchrun_slice compressor_pending(const batchrun_file *file)
{
    return file->compressor ? buffer_slice(&file->compressor->pending) : (batchrun_slice){0};
}

bool compressor_finish(batchrun_file *file, error *err)
{
    compressor *const self = file->compressor;
    if (!self)
        return true;
    pthread_mutex_lock(&self->lock);
    /* A file with no frame is not valid, so an empty output gets an empty one. */
    const bool ok = (!self->pending.size && file->mark.size) ||
                    ((file->fd >= 0 || tracked_file_reopen(file, err)) && write_batch(file, err));
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static void remove_tail(compressor *self)
{
    tracked_file_close(&self->tail);
    (void)unlink(self->tail.path);
}

static bool save_tail(compressor *self, error *err)
{
    batchrun_file *const tail = &self->tail;
    if (tail->fd < 0 || self->tail_batch != self->batch) {
        remove_tail(self);
        self->tail_batch = self->batch;
        if (!work_folder_make(self->folder, err) || !tracked_file_create(tail, 0600, err))
            return false;
        tail->sent = 0;
    }
    const size_t size = self->pending.size - tail->mark.size;
    return !size || tracked_file_append(tail, self->pending.data + tail->mark.size, size, err);
}

bool compressor_sync(batchrun_file *file, error *err)
{
    compressor *const self = file->compressor;
    if (!self || file->role != FILE_STAGED)
        return tracked_file_sync(file, err);
    pthread_mutex_lock(&self->lock);
    const uint64_t batch = self->batch;
    pthread_mutex_unlock(&self->lock);
    if (!tracked_file_sync(file, err))
        return false;
    pthread_mutex_lock(&self->lock);
    /* If a batch was written meanwhile, all that the snapshot had pending is now in the file. */
    const bool in_file = self->batch != batch || !self->pending.size;
    const bool ok = in_file || save_tail(self, err);
    pthread_mutex_unlock(&self->lock);
    return ok && tracked_file_sync(in_file ? file : &self->tail, err);
}

void compressor_discard_tail(batchrun_file *file)
{
    if (file->compressor && file->compressor->tail.fd >= 0)
        remove_tail(file->compressor);
}

void compressor_close(batchrun_file *file)
{
    compressor *const self = file->compressor;
    if (!self)
        return;
    for (size_t i = 0; i < MOST_THREADS; i++) {
        frame_encoder_free(&self->hands[i].encoder);
        buffer_free(&self->hands[i].frame);
    }
    buffer_free(&self->pending);
    fingerprint_free(&self->print);
    tracked_file_close(&self->tail);
}

void compressor_pack(const batchrun_file *file, buffer *out)
{
    if (file->compressor)
        fingerprint_pack(out, file->compressor->mark);
}

void compressor_unpack(batchrun_file *file, unpacker *in)
{
    if (!file->compressor)
        return;
    file->compressor->mark = fingerprint_unpack(in);
    in->damaged |= file->compressor->mark.size >= BATCH_SIZE;
}

const char *compressor_entry(const batchrun_file *file)
{
    return file->compressor && file->compressor->mark.size ? file->compressor->tail.entry : "";
}

/* Whether the source starts with what should be pending. A failure to read says that it does not.
 */
static bool load_pending(compressor *self, byte_source *source)
{
    const fingerprint_mark wanted = self->mark;
    self->pending.size = 0;
    source_bytes got = {0};
    error unused;
    if (source && source_read(source, buffer_reserve(&self->pending, BATCH_SIZE), wanted.size, 0,
                              &got, &unused))
        add_pending(self, got.size);
    source_close(source);
    self->mark = wanted;
    return self->pending.size && fingerprint_matches(&self->print, wanted);
}

static bool resume_tail(compressor *self, error *err)
{
    batchrun_file *const tail = &self->tail;
    tail->mark = self->mark;
    tail->unlisted = true;
    fingerprint_start(&tail->print, (fingerprint_mark){0});
    fingerprint_add(&tail->print, self->pending.data, self->pending.size);
    return tracked_file_cut_back(tail, err) && tracked_file_reopen(tail, err);
}

static bool load_from_file(batchrun_file *file, bool *same, error *err)
{
    compressor *const self = file->compressor;
    byte_source *const raw = source_open_file(file->path, NULL, err);
    if (!raw)
        return false;
    const frame_decoder frames = {self->format, .largest_window = BLOCK_SIZE};
    *same = load_pending(self, decompressor_open_at(raw, file->mark.size, frames));
    source_close(raw);
    return true;
}

bool compressor_recover(batchrun_file *file, arena *pool, const char *new_entry, bool *same,
                        error *err)
{
    compressor *const self = file->compressor;
    if (!self)
        return true;
    const char *const old_tail = self->tail.path;
    if (new_entry)
        name_tail(self, pool, new_entry);
    if (!self->mark.size)
        return true;
    error absent;
    tracked_file_close(&self->tail);
    const bool in_tail = load_pending(self, source_open_file(old_tail, NULL, &absent));
    if (!in_tail && !load_from_file(file, same, err))
        return false;
    return !*same || ((in_tail && !new_entry ? resume_tail(self, err) : save_tail(self, err)) &&
                      tracked_file_sync(&self->tail, err));
}
