/* batchrun init: writes a starter job file and its sample input into the current folder, or a
 * starter plugin into a new one. */

#include "base/file.h"
#include "cli/command.h"
#include "cli/init_plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static const char job_file[] =
    "# Run it:      batchrun jobs.yaml orders\n"
    "# After edits: batchrun check jobs.yaml\n"
    "jobs:\n"
    "  orders:\n"
    "    description: Write the paid orders as JSON Lines\n"
    "    params:                      # set one with name=value on the command line\n"
    "      input: {type: path, default: sample-orders.csv, help: The orders as CSV}\n"
    "      least: {type: int, default: 1, help: The smallest quantity to keep}\n"
    "    steps:\n"
    "      - name: export\n"
    "        reader:\n"
    "          type: csv\n"
    "          path: ${input}\n"
    "          columns: {id: int, quantity: int, price: decimal, status: text}\n"
    "        processors:\n"
    "          - type: filter         # a SQLite expression; :least is the parameter\n"
    "            where: status = 'paid' and quantity >= :least\n"
    "        writer:\n"
    "          type: jsonl\n"
    "          path: out/paid.jsonl   # replaced only once the step has succeeded\n";

static const char sample[] = "id,item,quantity,price,status\n"
                             "1,pencil,12,0.80,paid\n"
                             "2,stapler,1,7.50,open\n"
                             "3,\"paper, A4\",5,4.25,paid\n"
                             "4,lamp,1,24.00,refunded\n"
                             "5,notebook,2,3.10,paid\n";

static const batchrun_pairs starters = {(const char *const[]){"jobs.yaml", "sample-orders.csv"},
                                        (const char *const[]){job_file, sample}, 2};

static bool refuse_to_create(const char *name, int code, error *err)
{
    if (code == EEXIST)
        error_set(err, ERROR_USAGE, "%s exists, and init never overwrites a file", name);
    else
        error_system(err, code, "cannot create %s", name);
    return error_hint(err, "run it in a new folder of your own");
}

/* Leaves no file of its own behind if it fails. */
static bool create(const char *name, const char *text, error *err)
{
    const int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return refuse_to_create(name, errno, err);
    const bool written = file_write(fd, name, text, strlen(text), err) && file_sync(fd, name, err);
    close(fd);
    if (!written)
        unlink(name);
    return written;
}

static bool create_all(batchrun_pairs files, error *err)
{
    for (size_t made = 0; made < files.count; made++)
        if (!create(files.names[made], files.values[made], err)) {
            while (made)
                unlink(files.names[--made]);
            return false;
        }
    return true;
}

static bool create_folder(const char *name, error *err)
{
    return mkdir(name, 0777) == 0 || refuse_to_create(name, errno, err);
}

static exit_code create_plugin(invocation *call, const char *name)
{
    const char *const headers = arena_format(&call->pool, "%s/" INIT_PLUGIN_HEADERS, name);
    batchrun_pairs files;
    error err;
    if (!init_plugin_files(&call->pool, name, &files, &err) || !create_folder(name, &err))
        return command_fail(&err);
    if (!create_folder(headers, &err) || !create_all(files, &err)) {
        rmdir(headers);
        rmdir(name);
        return command_fail(&err);
    }
    if (call->given.verbosity != VERBOSITY_QUIET)
        console_line("Wrote the plugin %s/%s.c. To build and try it: make -C %s test", name, name,
                     name);
    return EXIT_DONE;
}

static exit_code perform(invocation *call)
{
    if (call->settings.count) {
        diagnostics_add(&call->found, (source_place){0},
                        "usage: batchrun init; it writes into the current folder",
                        "unexpected argument \"%s\"", call->settings.items[0]);
        return EXIT_USAGE;
    }
    if (call->given.plugin)
        return create_plugin(call, call->given.plugin);
    error err;
    if (!create_all(starters, &err))
        return command_fail(&err);
    if (call->given.verbosity != VERBOSITY_QUIET)
        console_raw("Wrote jobs.yaml and sample-orders.csv. Next:\n"
                    "  batchrun jobs.yaml orders    run the job\n"
                    "  cat out/paid.jsonl           see what it wrote\n"
                    "  batchrun status jobs.yaml    see how it went\n");
    return EXIT_DONE;
}

const command init_command = {
    .name = "init",
    .operands = "[--plugin NAME]",
    .help = "Write a starter jobs.yaml and a sample input here, or a starter plugin",
    .without_file = true,
    .perform = perform,
};
