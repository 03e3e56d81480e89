/* The culprit is the innermost plugin on the stack of the thread that crashed, which finds it even
 * inside abort or memcpy and costs nothing until then.
 *
 * The handler neither allocates nor locks: backtrace has loaded its unwinder beforehand, and both
 * that and _dl_find_object read the loader's tables without a lock. A stack that is too damaged to
 * unwind faults again, and then the handler's second call names all the plugins. */
#include "cli/crash_report.h"

#include "base/executor.h"
#include "base/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define MOST_FRAMES 128

static const struct {
    int number;
    const char *name;
} crashes[] = {{SIGSEGV, "SIGSEGV (a bad pointer or a stack overflow)"},
               {SIGBUS, "SIGBUS"},
               {SIGFPE, "SIGFPE (such as a division by zero)"},
               {SIGILL, "SIGILL"},
               {SIGTRAP, "SIGTRAP"},
               {SIGABRT, "SIGABRT (abort or a failed assertion)"}};

/* A handler can be given nothing, so it has to be here. */
static struct {
    char **paths;
    size_t count;
    atomic_int thread, number; /* of the first crash */
    char stack[EXECUTOR_SIGNAL_STACK];
} watched;

static void say(const char *text)
{
    const ssize_t ignored = write(STDERR_FILENO, text, strlen(text));
    (void)ignored;
}

static const char *find_culprit(void)
{
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    for (int i = 0; i < count; i++) {
        struct dl_find_object object;
        if (_dl_find_object(frames[i], &object) != 0)
            continue;
        for (size_t j = 0; j < watched.count; j++)
            if (strcmp(object.dlfo_link_map->l_name, watched.paths[j]) == 0)
                return watched.paths[j];
    }
    return NULL;
}

static void explain(const char *culprit, int number)
{
    say(culprit ? "batchrun: the plugin " : "batchrun: the process");
    say(culprit ?: "");
    say(culprit ? ", or something that it called, crashed with " : " crashed with ");
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        say(crashes[i].number == number ? crashes[i].name : "");
    for (size_t i = 0; !culprit && i < watched.count; i++) {
        say(i ? " or " : ", perhaps because of the plugin ");
        say(watched.paths[i]);
    }
    say("\n  hint: repair the plugin and run the same command; a job resumes from its last "
        "checkpoint\n");
}

static void handle_crash(int number)
{
    const bool exhausted = number == SIGABRT && errno == ENOMEM;
    int first = 0;
    if (atomic_compare_exchange_strong(&watched.thread, &first, gettid()))
        atomic_store(&watched.number, number);
    while (first && first != gettid())
        pause();
    number = atomic_load(&watched.number);
    if (exhausted)
        say("batchrun: out of memory\n  hint: free some, or lower `memory` or --threads; the same "
            "command resumes\n");
    else if (watched.count)
        explain(first ? NULL : find_culprit(), number);
    (void)signal(number, SIG_DFL);
    (void)raise(number);
}

static void catch_crash(int number)
{
    sigaction(number,
              &(struct sigaction){.sa_handler = handle_crash, .sa_flags = SA_ONSTACK | SA_NODEFER},
              NULL);
}

void crash_report_begin(void)
{
    catch_crash(SIGABRT);
}

static void install_handlers(void)
{
    void *frame = NULL;
    backtrace(&frame, 1);
    sigaltstack(&(stack_t){.ss_sp = watched.stack, .ss_size = sizeof watched.stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        catch_crash(crashes[i].number);
}

void crash_report_watch_plugin(const char *path)
{
    for (size_t i = 0; i < watched.count; i++)
        if (strcmp(watched.paths[i], path) == 0)
            return;
    watched.paths = memory_resize((void *)watched.paths, watched.count + 1, sizeof(char *));
    watched.paths[watched.count] = memory_required(strdup(path));
    if (!watched.count++)
        install_handlers();
}
