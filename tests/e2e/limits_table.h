/* How limits.c makes a job of a given size. In each text, what stands between « and » is repeated
 * `count` times, with @ for its index and ^ for the next. Elsewhere @ is the count. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    const char *name;    /* of a limit, the first two cells of its row */
    const char *says;    /* part of the message past it */
    const char *job;     /* job.yaml, whose job `j` writes `out`; by default it copies lines */
    const char *input;   /* the file `in` */
    const char *shell;   /* is run beforehand */
    const char *plugin;  /* is built as p.so */
    const char *command; /* in place of a run of `j` */
    /* The size that is tried is `besides` plus `unit`, 1 by default, times the count. */
    size_t besides, unit;
    size_t slack; /* further repeats that it may take to pass a limit that is not exact */
    bool is_least;
    size_t mebibytes; /* of resident memory, if it needs more than usual */
    bool heavy;
    /* Of a bomb: */
    size_t count;
    const char *effect; /* NULL if the job completes */
} trial;

#define REFUSED "Refused"
#define STEP_FAILS "Step fails"
#define BAD_RECORD "Bad record"
#define ITEM_IS_DEAD "Item is dead"

#define TEN(text) text text text text text text text text text text
#define X1020 TEN(TEN("xxxxxxxxxx")) TEN("xx")
#define X1024 X1020 "xxxx"
#define SERVER "${env.SERVER}"

#define JOB(keys, steps) "jobs: {j: {" keys "steps: [" steps "]}}\n"
#define STEP(name, reader, writer, keys)                                                           \
    "{name: " name ", " keys "reader: {" reader "}, writer: {" writer "},"                         \
    " skip: {limit: 1, rejects: rejects}}"
#define FROM_IN(reader) "path: in, type: " reader
#define TO_OUT(writer) "path: out, type: " writer
#define COPY(name, keys) STEP(name, FROM_IN("lines"), TO_OUT("lines"), keys)
#define LINES(keys) JOB("", COPY("s", keys))
#define CONVERT(reader, writer) JOB("", STEP("s", FROM_IN(reader), TO_OUT(writer), ""))
#define READ(reader) CONVERT(reader, "jsonl")
#define PROCESS(list) LINES("processors: [" list "], ")
#define MAP(sql) PROCESS("{type: map, fields: {line: \"" sql "\"}}")
#define TASKLET(keys) JOB("", "{name: s, tasklet: {output: out, " keys "}}")
#define ENQUEUE(reader) STEP("add", FROM_IN(reader), "type: queue, queue: q", "")
#define XML READ("xml, element: r")
#define CHECK "check job.yaml"

#define WITH_PLUGIN .job = "plugins: [./p.so]\n" LINES(""), .heavy = true
#define PROCESSOR(members)                                                                         \
    "static bool process(batchrun_context *c, batchrun_batch *b) { return c->host->emit(c, b); }"  \
    "static const batchrun_component it = {.size = sizeof it, .kind = BATCHRUN_PROCESSOR,"         \
    " .help = \"Passes\", .version = 1, .process = process, " members "};"                         \
    "BATCHRUN_COMPONENTS(&it)"
#define WITH_OPTIONS(list) PROCESSOR(".type = \"p\", .state_size = 8000, .options = " list)
#define OPTIONS "(const batchrun_option[]){"

static const trial limits[] = {
    {.name = "Job file | Size", "at most 4 MiB", LINES("") "#«x»", .besides = sizeof LINES("")},
    {.name = "Job file | Levels, with aliases written out",
     "levels deep",
     LINES("") "x-a: «[»«]»",
     .besides = 1},
    {.name = "Job file | Keys and values, with aliases written out",
     "at most 1000000 values",
     LINES("") "x-a: &a [" TEN(TEN("a,")) "]\nx-b: [«*a,»]",
     .besides = 134,
     .unit = 101},
    {.name = "Job file | Text, with aliases written out",
     "32 MiB",
     LINES("") "x-a: &a " X1024 "\nx-b: [«*a,»]",
     .besides = 2048,
     .unit = 1024},
    {.name = "Job file | Text that references produce in one step, or in one job's defaults",
     "references may produce",
     JOB("params: {p: {default: " X1024 "}}, ",
         STEP("s", FROM_IN("lines"), TO_OUT("csv, null: '«${p}»'"), "")),
     .unit = 1024,
     .mebibytes = 256},
    {.name = "Job file | Bytes in a name", "name", JOB("", COPY("«n»", ""))},
    {.name = "Job file | Items in an option's list or mapping",
     "16384 items",
     READ("csv, null: [«n@,»]")},
    {.name = "Job file | Processors and writers in a step",
     "processors and writers",
     PROCESS("«{type: select, fields: [line]},»"),
     .besides = 1},
    {.name = "Job file | Steps, counting those of a nested job each time that it is named",
     "100000 steps",
     "x-t: &t {type: command, shell: x}\n" JOB("", "«{name: s@, tasklet: *t},»"),
     .command = CHECK,
     .mebibytes = 512,
     .heavy = true},
    {.name = "Job file | Levels of nested jobs",
     "16 levels",
     "jobs: {j: {steps: [{name: s, job: j0}]}, «j@: {steps: [{name: s, job: j^}]},»"
     " j@: {steps: [" COPY("s", "") "]}}",
     .besides = 1},
    {.name = "Job file | A secret's file",
     "is larger than",
     JOB("params: {token: {secret: true, file: in}}, ", COPY("s", "")),
     "«z»"},

    {.name = "Settings | `memory`, at the least",
     "16MiB",
     JOB("memory: @, ", COPY("s", "")),
     .is_least = true},
    {.name = "Settings | `max_record`",
     "max_record can be",
     JOB("memory: 16GiB, ", STEP("s", FROM_IN("lines, max_record: @"), TO_OUT("lines"), ""))},
    {.name = "Settings | `range_size`",
     "range_size can be",
     JOB("memory: 16GiB, ", STEP("s", FROM_IN("bytes, range_size: @"), TO_OUT("lines"), ""))},
    {.name = "Settings | Bytes in a `delimiter` of records",
     "the delimiter must",
     CONVERT("bytes, delimiter: «d»", "lines"),
     "a«d»b"},
    {.name = "Settings | `connections`", "connections can be", READ("lines, connections: @")},
    {.name = "Settings | Partitions of a step",
     "partitions",
     LINES("partition: {by: ranges, count: @}, ")},
    {.name = "Settings | `--threads`", "--threads", .command = "job.yaml j --threads @"},
    {.name = "Settings | `--count` and `--jobs`",
     "--count",
     .command = "preview job.yaml j --count @"},

    {.name = "Records | A record with its line end, unless `max_record` is set",
     "max_record",
     .input = "«x»\n",
     .besides = 1},
    {.name = "Records | What a chunk grows to, beyond eight times its input",
     "have grown",
     CONVERT("lines", "fixed, columns: {line: 1-65535}"),
     "«a\n»",
     .unit = 65536,
     .slack = 2,
     .mebibytes = 600,
     .heavy = true},

    {.name = "CSV | Fields in a line",
     "16385 fields",
     CONVERT("csv, header: false", "csv"),
     "«1,»1\n«2,»2\n",
     .besides = 1},
    {.name = "CSV | From the skipped lines to the end of the header",
     "limit of 1MiB",
     READ("csv"),
     "«n»\n1\n",
     .besides = 1},

    {.name = "JSON | Keys of a record",
     "16384 keys",
     READ("jsonl"),
     "{«\"k@\":1,»\"last\":1}",
     .besides = 1},
    {.name = "JSON | Keys of a nested object, with those of the nested objects around it",
     "262144 keys",
     READ("jsonl"),
     "{\"a\":{«\"@\":1,»\"b\":{\"last\":1}}}",
     .besides = 2},
    {.name = "JSON | Levels in a line of JSON Lines",
     "512 deep",
     READ("jsonl"),
     "{\"a\":«[»«]»}",
     .besides = 1},
    {.name = "JSON | Levels in an element of a document's array",
     "512 deep",
     READ("json"),
     "[{\"a\":«[»«]»}]",
     .besides = 1},
    {.name = "JSON | Levels in the rest of a document",
     "512 deep",
     READ("json, pointer: /b"),
     "{\"a\":«[»«]»,\"b\":[{}]}",
     .besides = 1},

    {.name = "Fixed width | A position",
     "a position can be",
     READ("fixed, columns: {a: 1-@}"),
     "«x»\n"},
    {.name = "Fixed width | Columns",
     "columns at most",
     READ("fixed, columns: {«c@: ^,»}"),
     "«x»\n",
     .heavy = true},
    {.name = "Fixed width | The array of a layout that `repeats`",
     "the list has more",
     READ("fixed, first_line: H, layouts: [{name: h, prefix: H}, {name: i, repeats: true, columns: "
          "{a: 1-}}]"),
     "H\n«" X1024 "\n»",
     .besides = 1,
     .unit = sizeof "{'a':''}" + 1024},

    {.name = "XML | A record, unless `max_record` is set",
     "max_record",
     XML,
     "<a><r>«x»</r></a>",
     .besides = 7},
    {.name = "XML | Levels around a record", "200 deep", XML, "«<a>»<r>1</r>«</a>»"},
    {.name = "XML | Levels in a record",
     "200 deep",
     XML,
     "<a><r>«<b>»1«</b>»</r></a>",
     .besides = 1},
    {.name = "XML | Different fields in a record",
     "different fields",
     XML,
     "<a><r>«<f@/>»</r></a>"},
    {.name = "XML | Elements and attributes in a record",
     "elements and attributes",
     XML,
     "<a><r k='1'>«<i/>»</r></a>",
     .besides = 1},
    {.name = "XML | Text in a record",
     "16MiB of text",
     READ("xml, element: r, max_record: 20MiB"),
     "<a><r><b>«x»</b></r></a>",
     .mebibytes = 256,
     .heavy = true},
    {.name = "XML | Bytes in a field's name", "a field's name", XML, "<a><r><«n»/></r></a>"},
    {.name = "XML | The DOCTYPE",
     "the DOCTYPE is longer",
     XML,
     "<!DOCTYPE a [« »]><a><r>1</r></a>",
     .besides = sizeof "<!DOCTYPE a []>" - 1},
    {.name = "XML | What entities expand a chunk to, or four times its size if that is more",
     "too much text",
     XML,
     "<!DOCTYPE a [<!ENTITY e '" X1024 "'>]><a><r>«&e;»</r></a>",
     .besides = 2048,
     .unit = 1024 + 3,
     .slack = 1},
    {.name = "zstd | The window, with the default `memory`",
     "needs a window",
     .shell = "n=1; while ((1 << n < @)); do ((++n)); done; echo a | zstd --long=$n >in"},

    {.name = "Words | A word, both as read and once lowercased",
     "a word is longer",
     PROCESS("{type: words}"),
     "a «b» c"},
    {.name = "Words | Combining marks in a row",
     "combining marks",
     PROCESS("{type: words}"),
     "q«\u0307»"},
    {.name = "Words | Characters in `separators`",
     "separators must",
     PROCESS("{type: words, separators: '«,»'}")},

    {.name = "Expressions | Text", "the expression is longer", MAP("'«x»'"), .besides = 2},
    {.name = "Expressions | Levels of operators", "too large", MAP("«1+»1"), .besides = 1},
    {.name = "Expressions | A result",
     "too big",
     MAP("CAST(zeroblob(@) AS TEXT)"),
     .mebibytes = 512,
     .heavy = true},
    {.name = "Databases | Rows with equal keys, at least",
     "rows have the key",
     JOB("", STEP("load", FROM_IN("csv"), "type: sqlite, database: .batchrun/db, table: t",
                  "") "," STEP("s", "type: sqlite, database: .batchrun/db, table: t, key: k",
                               TO_OUT("jsonl"), "")),
     "k,v\n«1," X1024 "\n»",
     .unit = 1024,
     .slack = 1024,
     .heavy = true},

    {.name = "Programs | What a processor prints beyond its input, for one chunk",
     "printed over",
     PROCESS("{type: command, shell: 'cat; yes " X1024 " | head -c @'}"),
     .mebibytes = 1024,
     .heavy = true},
    {.name = "Programs | Lines in `$BATCHRUN_RESULTS`",
     "holds more than",
     TASKLET("type: command, shell: cat in >$BATCHRUN_RESULTS"),
     "«k@=1\n»"},
    {.name = "Programs | Size of `$BATCHRUN_RESULTS`",
     "holds more than",
     TASKLET("type: command, shell: cat in >$BATCHRUN_RESULTS"),
     "k=«x»",
     .besides = 2},

    {.name = "Queues | A key",
     "the key is longer",
     JOB("", ENQUEUE("csv")),
     "key\n«k»\n",
     .command = "job.yaml j"},
    {.name = "Queues | A payload",
     "the payload is longer",
     JOB("", ENQUEUE("jsonl")),
     "{\"key\":1,\"a\":\"«x»\"}",
     .command = "job.yaml j",
     .besides = sizeof "{'key':1,'a':''}" - 1},
    {.name = "Queues | What a handler prints for `on_result`",
     "the handler printed",
     JOB("",
         "{name: add, reader: {type: csv, path: in}, writer: {type: queue, queue: q}},"
         "{name: drain, reader: {type: queue, queue: q, on_failure: {shell: echo $BATCHRUN_ERROR "
         ">rejects}},"
         " writer: {type: handler, shell: head -c @ /dev/zero, on_result: {shell: wc -c >out}}}"),
     "key\n1\n"},

    {.name = "HTTP | Redirects",
     "more than 10 times",
     JOB("", STEP("s", "type: lines, path: '" SERVER "/hops?@'", TO_OUT("lines"), ""))},
    {.name = "HTTP | The headers of a reply",
     "headers",
     TASKLET("type: http, expect: 404, url: '" SERVER "/headers?@'"),
     .besides = 35,
     .unit = 1024},
    {.name = "HTTP | The body of a reply that `expect` accepts, unless it is 2xx",
     "4MiB at most",
     TASKLET("type: http, expect: 404, url: '" SERVER "/body?@'"),
     .unit = 1024},

    {.name = "Plugins | Bytes in a name",
     "type",
     WITH_PLUGIN,
     .plugin = PROCESSOR(".type = \"«p»\"")},
    {.name = "Plugins | Options of a component",
     "too many options",
     WITH_PLUGIN,
     .plugin = WITH_OPTIONS(OPTIONS "«{\"o@\", BATCHRUN_BOOL, @, .help = \"On\"},» {0}}")},
    {.name = "Plugins | Levels of groups of options",
     "nested too deeply",
     WITH_PLUGIN,
     .plugin =
         WITH_OPTIONS("«" OPTIONS "{\"g\", BATCHRUN_GROUP, 0, .help = \"All\", .members = »" OPTIONS
                      "{0}}«}, {0}}»")},
    {.name = "Plugins | A component's state",
     "state",
     WITH_PLUGIN,
     .plugin = PROCESSOR(".type = \"p\", .state_size = @")},
    {.name = "Plugins | Arguments that a function declares",
     "100 arguments",
     WITH_PLUGIN,
     .plugin =
         "static void call(batchrun_call *c) { (void)c; }"
         "static const batchrun_function it = {.size = sizeof it, .name = \"f\", .help = \"Null\","
         " .argument_count = @, .call = call}; "
         "static const batchrun_function *const all[] = {&it, NULL}; BATCHRUN_PLUGIN(NULL, NULL, "
         "all)"},
};

/* Shell text that makes `in` of @ members or frames, each of which holds 8 MiB. */
#define PACKED(source, packer) source " | head -c 8M | " packer " >part; cat «part »>in; [ -s in ]"
#define GROWTH .effect = STEP_FAILS, .mebibytes = 600

static const trial bombs[] = {
    {.name = "YAML aliases that double",
     "at most 1000000 values",
     "x-0: &a0 [a]\n«x-^: &a^ [*a@, *a@]\n»",
     .count = 60,
     .effect = REFUSED},
    {.name = "YAML aliases that nest",
     "levels deep",
     "x-0: &a0 [a]\n«x-^: &a^ [*a@]\n»",
     .count = 9999,
     .effect = REFUSED},
    {.name = "YAML merges that double",
     "at most 1000000 values",
     "x-0: &a0 {a: 1}\n«x-^: &a^ {<<: [*a@, *a@]}\n»",
     .count = 60,
     .effect = REFUSED},
    {.name = "YAML brackets that never close",
     "levels deep",
     "«[»",
     .count = 100000,
     .effect = REFUSED},
    {.name = "references that double",
     "references may produce",
     JOB("params: {p0: {default: x}, «p^: {default: '${p@}${p@}'},»}, ", COPY("s", "")),
     .count = 70,
     .effect = REFUSED},
    {.name = "nested jobs that double",
     "100000 steps",
     "jobs: {«j@: {steps: [{name: a, job: j^}, {name: b, job: j^}]},» j@: {steps: [" COPY("s",
                                                                                          "") "]}}",
     .command = CHECK,
     .count = 15,
     .effect = REFUSED},
    {.name = "parentheses in an expression",
     "field",
     MAP("«(»1«)»"),
     .count = 30000,
     .effect = REFUSED},
    {.name = "JSON brackets",
     "512 deep",
     READ("jsonl"),
     "{\"a\":«[»«]»}",
     .count = 1000000,
     .effect = BAD_RECORD},
    {.name = "XML entities that grow tenfold",
     "too much text",
     XML,
     "<!DOCTYPE a [<!ENTITY e0 '" X1024 "'>«<!ENTITY e^ '" TEN("&e@;") "'>»]><a><r>&e@;</r></a>",
     .count = 9,
     .effect = STEP_FAILS},
    {.name = "gzip of a 4 GiB line",
     "max_record",
     .shell = PACKED("head -c 8M /dev/zero", "gzip -1"),
     .count = 512,
     .effect = STEP_FAILS},
    {.name = "zstd of a 32 GiB line",
     "max_record",
     .shell = PACKED("head -c 8M /dev/zero", "zstd"),
     .count = 4096,
     .effect = STEP_FAILS},
    {.name = "gzip of 4 GiB of lines",
     .job = PROCESS("{type: match, pattern: y}"),
     .shell = PACKED("(yes " X1024 " || :)", "gzip -1"),
     .count = 512,
     .heavy = true},
    {.name = "zstd of 4 GiB of lines",
     .job = PROCESS("{type: match, pattern: y}"),
     .shell = PACKED("(yes " X1024 " || :)", "zstd"),
     .count = 512,
     .heavy = true},
    {.name = "a zstd window of 2 GiB",
     "needs a window",
     .shell = "echo a | zstd --long=31 >in",
     .effect = STEP_FAILS},
    {.name = "a program that prints for ever",
     "printed over",
     PROCESS("{type: command, run: [cat, /dev/zero]}"),
     .effect = STEP_FAILS,
     .mebibytes = 600},
    {.name = "a subquery that never ends",
     "timeout",
     LINES("timeout: 200ms, processors: [{type: filter, where: '(WITH RECURSIVE c(x) AS (SELECT 1 "
           "UNION ALL"
           " SELECT x FROM c) SELECT count(*) FROM c)'}], "),
     .effect = STEP_FAILS},
    {.name = "a long CSV name in each JSON record",
     "have grown",
     READ("csv"),
     "«n»\n«1\n»",
     GROWTH,
     .count = 100000},
    {.name = "a long CSV name in each XML record",
     "have grown",
     CONVERT("csv", "xml"),
     "«n»\n«1\n»",
     GROWTH,
     .count = 100000,
     .heavy = true},
    {.name = "a long CSV name in each record for a program",
     "have grown",
     JOB("", STEP("s", FROM_IN("csv"), "type: command, format: jsonl, run: [cat]", "")),
     "«n»\n«1\n»",
     GROWTH,
     .count = 100000,
     .heavy = true},
    {.name = "a long CSV name in each payload",
     "have grown",
     JOB("", ENQUEUE("csv")),
     "key,«n»\n«1,1\n»",
     GROWTH,
     .count = 100000,
     .heavy = true},
    {.name = "many empty fields in each CSV record",
     "have grown",
     CONVERT("jsonl", "csv"),
     "{«\"k@\":1,»\"a\":1}\n«{}\n{}\n{}\n»",
     GROWTH,
     .count = 16000,
     .heavy = true},
    {.name = "a large result for each record",
     "have grown",
     PROCESS("{type: map, fields: {line: hex(zeroblob(9999999))}}"),
     "«a\n»",
     GROWTH,
     .count = 1000,
     .heavy = true},
};
