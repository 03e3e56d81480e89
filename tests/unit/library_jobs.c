#include "support/support.h"

#include <batchrun/batchrun.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#undef fail /* cmocka's macro hides the members of that name */

/* Rejects the line "bad", and fails once on "flaky". */
static bool judge(batchrun_context *context, batchrun_batch *batch)
{
    bool *const has_failed = context->state;
    for (size_t i = 0; i < batch->count; i++) {
        const char first = *batch->fields[0].values[i].text;
        if (first == 'f' && !*has_failed) {
            *has_failed = true;
            return context->host->fail(context, BATCHRUN_TRANSIENT, NULL, "not now");
        }
        if (first == 'b') {
            context->host->reject(context, &batch->origins[i], NULL, "it is bad");
            batch->fates[i] = BATCHRUN_REJECTED;
        }
    }
    return context->host->emit(context, batch);
}

static bool open_object(batchrun_connection *connection, batchrun_object *object)
{
    return strcmp(object->url, "own://text") == 0 ||
           connection->fail(connection, BATCHRUN_FATAL, NULL, "no such text");
}

static bool read_object(batchrun_connection *connection, const batchrun_object *object,
                        uint64_t offset, uint64_t size)
{
    return object && !offset && !size && connection->deliver(connection, "one\ntwo\n", 8);
}

static const batchrun_component judging = {
    sizeof judging, BATCHRUN_PROCESSOR,         "judge",
    "Judges",       .state_size = sizeof(bool), .process = judge};
static const batchrun_source own_source = {sizeof own_source, "own", .open = open_object,
                                           .read = read_object};
static const batchrun_component *const own_components[] = {&judging, NULL};
static const batchrun_source *const own_sources[] = {&own_source, NULL};
BATCHRUN_PLUGIN(own_components, own_sources, NULL)

static const char job_file[] =
    "jobs:\n"
    "  copy:\n"
    "    params: {input: {type: path, default: in.txt}, output: {type: path, default: out.txt}}\n"
    "    steps:\n"
    "      - name: s\n"
    "        reader: {type: lines, path: '${input}'}\n"
    "        processors: [{type: judge}]\n"
    "        writer: {type: lines, path: '${output}'}\n"
    "        chunk: 2\n"
    "        skip: {limit: 1}\n"
    "        retry: {attempts: 2, delay: 1ms}\n"
    "  say:\n"
    "    steps: [{name: s, tasklet: {type: command, run: [echo, hello]}}]\n";

typedef struct {
    batchrun_job *job;
    arena pool;
    const char *story;
    bool stops;
    char *status; /* as another thread saw it during the run */
} witness;

static void *look_and_stop(void *context)
{
    witness *const self = context;
    self->status = batchrun_job_status(self->job, NULL);
    batchrun_job_stop(self->job);
    return NULL;
}

static void write_down(void *context, const batchrun_event *event)
{
    static const char *const names[] = {"job",  "job-end", "step",   "step-end", "chunk",
                                        "skip", "retry",   "notice", "alarm",    "printed"};
    witness *const self = context;
    self->story =
        arena_format(&self->pool, "%s%s %d %d/%d %s@%d %.*s\n", self->story, names[event->kind],
                     event->outcome, (int)event->counters.written, (int)event->counters.read,
                     event->message ? event->message : "", (int)event->line, (int)event->text.size,
                     event->text.size ? event->text.data : "");
    pthread_t other;
    if (self->stops && event->kind == BATCHRUN_CHUNK_WRITTEN &&
        pthread_create(&other, NULL, look_and_stop, self) == 0) {
        pthread_join(other, NULL);
        self->stops = false;
    }
}

static void dismiss(void *context)
{
    witness *const self = context;
    batchrun_job_close(self->job);
    arena_free(&self->pool);
    free(self->status);
}

static witness *try_to_open(const char *job, const char *parameter, batchrun_error *err)
{
    witness *const self = ARENA_NEW(test_pool(), witness, 1);
    if (!file_exists("jobs.yaml"))
        write_text("jobs.yaml", job_file);
    const batchrun_job_settings settings = {
        sizeof settings,      "jobs.yaml",    job, LIST(parameter), .own = batchrun_plugin_entry(),
        .listen = write_down, .context = self};
    *self = (witness){batchrun_job_open(&settings, err), .story = ""};
    test_defer(dismiss, self);
    return self;
}

static witness *open_job(const char *job, const char *parameter)
{
    batchrun_error err;
    witness *const self = try_to_open(job, parameter, &err);
    if (!self->job)
        FAIL("%s", err.message);
    return self;
}

static const char *status_of(const witness *self)
{
    char *const status = batchrun_job_status(self->job, NULL);
    assert_non_null(status);
    const char *const copy = text_format("%s", status);
    free(status);
    return copy;
}

TEST(the_listener_hears_of_job_step_chunk_skip_and_retry_in_order)
{
    write_text("in.txt", "one\nbad\nflaky\n");
    const witness *const self = open_job("copy", NULL);
    assert_string_equal(status_of(self), "null");
    assert_int_equal(batchrun_job_run(self->job, NULL), BATCHRUN_OUTCOME_COMPLETED);
    assert_string_equal(self->story, "job 0 0/0 @0 \n"
                                     "step 0 0/0 @0 \n"
                                     "skip 0 0/0 it is bad@2 bad\n"
                                     "chunk 0 1/2 @0 \n"
                                     "retry 0 0/0 not now@0 \n"
                                     "chunk 0 1/1 @0 \n"
                                     "step-end 0 2/3 @0 \n"
                                     "notice 0 0/0 copy/s: skipped 1 bad record; "
                                     "set skip.rejects to keep them@0 \n"
                                     "job-end 0 0/0 @0 \n");
    assert_file_text("out.txt", "one\nflaky\n");
    assert_contains(status_of(self), "\"skipped\": 1");
}

TEST(another_thread_can_look_and_stop_and_the_next_run_resumes)
{
    write_text("in.txt", text_repeat("line\n", 100));
    witness *const self = open_job("copy", NULL);
    self->stops = true;
    assert_int_equal(batchrun_job_run(self->job, NULL), BATCHRUN_OUTCOME_STOPPED);
    assert_contains(self->status, "\"execution\": 1, \"status\": \"STARTED\"");
    assert_contains(self->story, "job-end 4");
    assert_false(file_exists("out.txt"));
    assert_int_equal(batchrun_job_run(self->job, NULL), BATCHRUN_OUTCOME_COMPLETED);
    assert_int_equal(text_count(self->story, "chunk 0 2/2"), 50);
    assert_same_files("out.txt", "in.txt");
    assert_contains(status_of(self), "\"instance\": 1, \"execution\": 2");
}

TEST(a_source_of_the_program_serves_its_scheme)
{
    assert_int_equal(batchrun_job_run(open_job("copy", "input=own://text")->job, NULL), 0);
    assert_file_text("out.txt", "one\ntwo\n");
}

TEST(failures_and_mistakes_come_back_as_values)
{
    batchrun_error err;
    write_text("in.txt", "bad\nbad\n");
    assert_int_equal(batchrun_job_run(open_job("copy", NULL)->job, &err), BATCHRUN_OUTCOME_FAILED);
    assert_contains(err.message, "in.txt:2");
    assert_contains(err.hint, "skip.limit");
    assert_null(try_to_open("copy", "inptu=a", &err)->job);
    assert_int_equal(err.outcome, BATCHRUN_OUTCOME_REFUSED);
    assert_contains(err.message, "inptu");
    assert_null(try_to_open("absent", NULL, &err)->job);
    assert_contains(err.message, "absent");
    write_text("jobs.yaml", "jobs: {copy: {stpes: []}}");
    assert_null(try_to_open("copy", NULL, &err)->job);
    assert_contains(err.message, "jobs.yaml:1:");
}

TEST(a_closed_pipe_is_an_error_and_signals_stay_as_they_were)
{
    write_text("in.txt", "one\n");
    const witness *const self = open_job("copy", "output=-");
    int ends[2];
    const int saved = dup(STDOUT_FILENO);
    MUST(fflush(stdout) == 0 && pipe2(ends, O_CLOEXEC) == 0 && close(ends[0]) == 0);
    const sighandler_t earlier = signal(SIGPIPE, SIG_DFL);
    dup2(ends[1], STDOUT_FILENO);
    batchrun_error err;
    const batchrun_outcome ended = batchrun_job_run(self->job, &err);
    MUST(dup2(saved, STDOUT_FILENO) >= 0 && close(saved) == 0 && close(ends[1]) == 0);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_true(signal(SIGPIPE, earlier) == SIG_DFL);
    assert_false(sigismember(&blocked, SIGPIPE));
    assert_int_equal(ended, BATCHRUN_OUTCOME_FAILED);
    assert_contains(err.message, "Broken pipe");
}

TEST(what_a_program_prints_goes_to_the_listener_and_nothing_is_printed)
{
    const witness *const self = open_job("say", NULL);
    const int out = dup(STDOUT_FILENO), errors = dup(STDERR_FILENO), file = creat("said", 0600);
    MUST(fflush(NULL) == 0 && dup2(file, STDOUT_FILENO) >= 0 && dup2(file, STDERR_FILENO) >= 0);
    const batchrun_outcome said = batchrun_job_run(self->job, NULL);
    MUST(fflush(NULL) == 0 && dup2(out, STDOUT_FILENO) >= 0 && dup2(errors, STDERR_FILENO) >= 0);
    MUST(close(out) == 0 && close(errors) == 0 && close(file) == 0);
    assert_int_equal(said, BATCHRUN_OUTCOME_COMPLETED);
    assert_contains(self->story, "printed 0 0/0 @0 hello\n");
    assert_file_text("said", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_listener_hears_of_job_step_chunk_skip_and_retry_in_order),
        SCRATCH_TEST(another_thread_can_look_and_stop_and_the_next_run_resumes),
        SCRATCH_TEST(a_source_of_the_program_serves_its_scheme),
        SCRATCH_TEST(failures_and_mistakes_come_back_as_values),
        SCRATCH_TEST(a_closed_pipe_is_an_error_and_signals_stay_as_they_were),
        SCRATCH_TEST(what_a_program_prints_goes_to_the_listener_and_nothing_is_printed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
