/* batchrun enqueue: adds one item to a queue, or one for each line of standard input. */

#include "base/clock.h"
#include "base/slice.h"
#include "base/text.h"
#include "cli/queues.h"
#include "components/json/scanner.h"
#include "queue/sqlite_storage.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define READ_SIZE (256 * KIB)
/* What has been read is stored once the input pauses, and in any case this soon. */
#define PAUSE_MILLISECONDS 5
#define LONGEST_DELAY (250 * MILLISECOND)

typedef struct {
    queue target;
    queue_batch batch;
    int64_t batch_began;
    uint64_t added;
    /* For standard input: */
    const char *field;
    uint64_t line;
    buffer text, members;
    json_scanner scanner;
    cpu_level level;
} intake;

static bool store(intake *self, error *err)
{
    for (batchrun_tries tries = {0};
         self->batch.count &&
         !(queue_begin(&self->target, err) &&
           queue_end(&self->target, queue_add(&self->target, &self->batch, err), err));)
        if (!queue_recover(&self->target, &tries, err))
            return false;
    self->added += self->batch.adds;
    queue_batch_clear(&self->batch);
    return true;
}

/* ---- JSON Lines ---- */

static bool find_key(intake *self, batchrun_value *key, error *err)
{
    const json_member *const members = (const json_member *)self->members.data;
    const batchrun_slice name = {self->field, strlen(self->field)};
    for (size_t i = 0; i < self->members.size / sizeof *members; i++) {
        const batchrun_slice text = members[i].value;
        if (json_same_text(members[i].key, name))
            return (json_scan_value(&self->scanner, text.data, text.data + text.size, key) &&
                    key->kind != BATCHRUN_VALUE_NULL && key->kind != BATCHRUN_VALUE_JSON) ||
                   error_set(err, ERROR_BAD_RECORD, "the key must be text or a number");
    }
    return error_set(err, ERROR_BAD_RECORD, "the record has no field \"%s\"", self->field);
}

static bool refuse_line(const json_fault *fault, batchrun_slice line, error *err)
{
    if (memmem(line.data, line.size, "}\r{", 3))
        return error_set(err, ERROR_BAD_RECORD, "the lines end with carriage returns alone");
    const batchrun_slice rest = {fault->at, (size_t)(line.data + line.size - fault->at)};
    return error_set(err, ERROR_BAD_RECORD, "each line must be one JSON object: %s, at %s",
                     fault->problem, rest.size ? value_quote(rest).text : "the end of the line");
}

static bool add_line(intake *self, batchrun_slice line, error *err)
{
    const size_t mark = self->line++ ? 0 : slice_mark_size(line);

    line = (batchrun_slice){line.data + mark, line.size - mark};
    while (line.size && json_is_space(line.data[line.size - 1]))
        line.size--;
    if (!line.size)
        return true;
    if (line.size > QUEUE_LONGEST_PAYLOAD)
        return error_set(err, ERROR_BAD_RECORD, "the line is longer than 1 MiB");
    if (text_valid_utf8(self->level, line) < line.size)
        return error_set(err, ERROR_BAD_RECORD, "the line is not UTF-8");
    json_scanner_clear(&self->scanner);
    if (!json_scan_record(&self->scanner, line, &self->members))
        return refuse_line(&self->scanner.fault, line, err);
    batchrun_value key = {0};
    value_spelling room;
    if (!find_key(self, &key, err))
        return false;
    const batchrun_slice text = value_text(&key, &room);
    const char *const objection = queue_batch_objection(text, line);
    if (objection)
        return error_set(err, ERROR_BAD_RECORD, "%s", objection);
    if (!self->batch.count)
        self->batch_began = clock_steady();
    queue_batch_add(&self->batch, text, line);
    return true;
}

/* Leaves an unfinished line in the text, unless it is the last or is too long already. */
static bool add_lines(intake *self, bool last, error *err)
{
    char *const end = self->text.data + self->text.size;
    char *at = self->text.data;
    for (char *feed = NULL; (feed = memchr(at, '\n', (size_t)(end - at))); at = feed + 1)
        if (!add_line(self, (batchrun_slice){at, (size_t)(feed - at)}, err))
            return false;
    self->text.size = (size_t)(end - at);
    memmove(self->text.data, at, self->text.size);
    if (!last && self->text.size <= QUEUE_LONGEST_PAYLOAD + READ_SIZE)
        return true;
    self->text.size = 0;
    return add_line(self, (batchrun_slice){self->text.data, (size_t)(end - at)}, err);
}

static bool is_time_to_store(const intake *self)
{
    return queue_batch_is_full(&self->batch) ||
           clock_steady() - self->batch_began >= LONGEST_DELAY ||
           !poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, PAUSE_MILLISECONDS);
}

static bool fail_on_line(intake *self, error *err)
{
    error unstored;
    if (!store(self, &unstored)) {
        *err = unstored;
        return false;
    }
    error_wrap(err, "standard input:%" PRIu64, self->line);
    return error_hint(err, "the lines before it were added; repair it, and add it and the rest");
}

static bool add_input(intake *self, error *err)
{
    for (ssize_t count = -1; count;) {
        count = read(STDIN_FILENO, buffer_reserve(&self->text, READ_SIZE), READ_SIZE);
        if (count < 0)
            return error_system(err, errno, "cannot read standard input");
        self->text.size += (size_t)count;
        if (!add_lines(self, !count, err))
            return fail_on_line(self, err);
        if (self->batch.count && is_time_to_store(self) && !store(self, err))
            return false;
    }
    return true;
}

/* ---- The command ---- */

static batchrun_slice padded(arena *pool, const char *text)
{
    return slice_of(arena_text(pool, text));
}

static const char *default_payload(arena *pool, const char *key)
{
    json_t *const object = json_pack("{so}", "key", json_from_text(key));
    char *const text = json_dumps(object, JSON_COMPACT);
    const char *const copy = arena_text(pool, text);
    free(text);
    json_decref(object);
    return copy;
}

/* NULL, or else what is wrong. */
static const char *add_words(intake *self, arena *pool, const char *key, const char *payload)
{
    const batchrun_slice name = padded(pool, key);
    const batchrun_slice text = padded(pool, payload ?: default_payload(pool, key));
    if (text_valid_utf8(self->level, name) < name.size ||
        text_valid_utf8(self->level, text) < text.size)
        return "the key and the payload must be UTF-8";
    const char *const objection = queue_batch_objection(name, text);
    if (!objection)
        queue_batch_add(&self->batch, name, text);
    return objection;
}

/* The state file says where the queues are, so it must exist and be sound. */
static bool add_all(invocation *call, intake *self, error *err)
{
    repository *const state = command_open_state(call, REPOSITORY_WRITE, err);
    const bool sound = state != NULL;
    repository_close(state);
    return sound && queues_open(call, true, &self->target.storage, err) &&
           (!self->field || add_input(self, err)) && store(self, err);
}

static void intake_free(intake *self)
{
    queue_storage_close(self->target.storage);
    queue_batch_free(&self->batch);
    buffer_free(&self->text);
    buffer_free(&self->members);
    json_scanner_free(&self->scanner);
}

static exit_code perform(invocation *call)
{
    const batchrun_list words = call->settings;
    if (words.count < 2 || !*words.items[0])
        return queues_refuse(call, &enqueue_command, "a queue and a key must be named");
    if (words.count > 3)
        return queues_refuse(call, &enqueue_command, "a payload with spaces needs quotes");
    const char *const third = words.count > 2 ? words.items[2] : NULL;
    intake self = {.target = queue_named(NULL, words.items[0]), .level = cpu_best_level()};
    if (!strcmp(words.items[1], "-"))
        self.field = third ?: "key";
    const char *const objection =
        self.field ? NULL : add_words(&self, &call->pool, words.items[1], third);
    if (objection)
        return queues_refuse(call, &enqueue_command, objection);
    error err;
    const bool ok = queues_check_name(call, self.target.name, &err) && add_all(call, &self, &err);
    if (ok && call->given.json)
        output_json(&call->out, json_pack("{so sI}", "queue", json_from_text(self.target.name),
                                          "added", (json_int_t)self.added));
    intake_free(&self);
    return ok ? EXIT_DONE : command_fail(&err);
}

const command enqueue_command = {
    .name = "enqueue",
    .operands = "FILE QUEUE {KEY [PAYLOAD] | - [FIELD]}",
    .help = "Add an item to a queue; with -, one for each JSON line of standard input",
    .takes_settings = true,
    .perform = perform,
};
