#include "wordsort/sort/run_writer.h"

static bool append(run_writer *self, const char *data, size_t size)
{
    self->trailer.size += size;
    return !size || self->context->host->append(self->context, self->file, data, size);
}

bool run_writer_begin(run_writer *self, batchrun_context *context)
{
    self->context = context;
    self->trailer = (run_trailer){.style = self->style, .longest = LONG_KEY};
    self->encoder = (block_encoder){.at = self->bytes, .counts = self->style.counts};
    if (!self->file)
        self->file = context->host->create_work_file(context);
    return self->file != NULL;
}

bool run_writer_drain(run_writer *self)
{
    encoder_end_block(&self->encoder);
    const size_t size = (size_t)(self->encoder.at - self->bytes);
    self->encoder.at = self->bytes;
    return append(self, self->bytes, size);
}

bool run_writer_add_long(run_writer *self, batchrun_slice key, uint64_t count)
{
    self->trailer.longest = size_max(self->trailer.longest, key.size);
    if (key.size <= KEY_HEAD) {
        encode_long(&self->encoder, key.data, key.size, count);
        return run_writer_make_room(self);
    }
    encode_giant(&self->encoder, key.size, count);
    return run_writer_drain(self) && append(self, key.data, key.size);
}

bool run_writer_end(run_writer *self)
{
    return run_writer_drain(self) && run_trailer_append(self->context, self->file, &self->trailer);
}
