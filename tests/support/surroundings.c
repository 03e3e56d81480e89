#include "support/surroundings.h"

#include "base/buffer.h"
#include "support/test.h"

#include <fnmatch.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where programs and libraries are, and the settings of the tests themselves. */
static const char kept[] = "@(PATH|TMPDIR|LD_LIBRARY_PATH|PKG_CONFIG_PATH|*SAN_OPTIONS|CMOCKA_*|"
                           "BATCHRUN_KERNEL|KEEP_SCRATCH|HEAVY_LIMITS|REQUIRE_SERVICES|"
                           "FULL_SWEEP|POWER_SWEEP|SWEEP_KINDS)=*";

static void reset_environment(const char *home)
{
    for (const char *const *entry = list_join((const char *const *)environ, NULL); *entry; entry++)
        if (fnmatch(kept, *entry, FNM_EXTMATCH) != 0)
            unsetenv(arena_copy(test_pool(), *entry, strcspn(*entry, "=")));
    MUST(setenv("PATH", "/usr/bin:/bin", false) == 0);
    test_setenv("HOME", home);
    test_setenv("LANG", "C.UTF-8");
    test_setenv("TZ", "UTC");
    test_setenv("TERM", "xterm");
    /* Nothing can listen on port 0, so no test reaches a real store. */
    test_setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:0");
}

/* A shell ignores some signals for what it runs in the background. Handlers are cmocka's or a
 * sanitizer's, and stay. */
static void reset_signals(void)
{
    struct sigaction action;
    for (int number = 1; number <= SIGSYS; number++)
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            MUST(signal(number, SIG_DFL) != SIG_ERR);
    sigset_t none;
    MUST(sigemptyset(&none) == 0 && pthread_sigmask(SIG_SETMASK, &none, NULL) == 0);
}

static void set_soft_limit(unsigned resource, rlim_t wanted)
{
    struct rlimit limit;
    MUST(getrlimit(resource, &limit) == 0);
    limit.rlim_cur = wanted < limit.rlim_max ? wanted : limit.rlim_max;
    MUST(setrlimit(resource, &limit) == 0);
}

void surroundings_reset(const char *home)
{
    reset_environment(home);
    reset_signals();
    umask(022);
    set_soft_limit(RLIMIT_CORE, 0);
    set_soft_limit(RLIMIT_STACK, 8 * MIB);
    set_soft_limit(RLIMIT_NOFILE, 1024);
}
