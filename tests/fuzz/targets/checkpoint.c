/* Damaged checkpoints: the engine's with its ledger, and what each reader saves. An input is a
 * script for `fuzz_damage`. The engine must notice any damage by its checksum. What lies behind the
 * checksum may take the damage or refuse it, but never crashes. */
#include "engine/checkpoint.h"
#include "components/components.h"
#include "fuzz/reading.h"
#include "io/ledger.h"
#include "repository/encoding.h"

#include <xxhash.h>

static const struct {
    reading_part reader;
    const char *text;
} readings[] = {
    {{&csv_reader, "{path: in, columns: {id: int}, trailer: {prefix: END}}"},
     "id;b;\n1;\"x\"\"\";\n2;y;\n3\n4;\"a\nb\";\n5;;z\n6;v;\n7;w;\n8;\"\"x;\n9;u;\nEND;9\n"},
    {{&json_reader, "{path: in, pointer: /a/1}"},
     "{\"x\":[{\"y\":1}],\"a\":[0,[{\"i\":1},{\"i\":2},{\"i\":[3]},4,{},{},{},{}],{}],\"z\":[[]]}"},
    {{&xml_reader, "{path: in, element: b/r}"},
     "<!DOCTYPE a [<!ENTITY e 'x'>]><a><c/><c/><b><r>&e;</r><r/><r/></b><b><r/><r/><r/></b></a>"},
};

static batchrun_slice sample_ledger(void)
{
    static const char *const files[][3] = {
        {"1-1", "work", ""}, {"1-2", "/out/a.gz", "/out/a.gz"}, {"", "/out/b", "/out/b"}};
    buffer out = {0};
    pack_number(&out, COUNT_OF(files) + 1);
    pack_number(&out, COUNT_OF(files));
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        pack_number(&out, i + 1);
        for (size_t j = 0; j < COUNT_OF(files[i]); j++)
            pack_text(&out, files[i][j]);
        for (size_t marks = strstr(files[i][1], ".gz") ? 2 : 1; marks; marks--)
            fingerprint_pack(&out, (fingerprint_mark){10, 20, 30});
    }
    return fuzz_keep(&out);
}

/* Whether it is accepted. */
static bool restore_ledger(batchrun_slice snapshot)
{
    const work_folder folder = work_folder_at(test_pool(), "/work", "/work", "id", 1);
    ledger files = ledger_for((ledger_settings){.folder = &folder});
    unpacker in = {.rest = snapshot};
    ledger_restore(&files, &in);
    buffer again = {0};
    ledger_snapshot(&files, &again);
    if (!in.damaged)
        assert_true(again.size <= snapshot.size);
    buffer_free(&again);
    ledger_clear(&files);
    return !in.damaged;
}

static void seal(buffer *packed)
{
    packed->size -= size_min(packed->size, sizeof(uint64_t));
    pack_number(packed, XXH3_64bits(packed->data, packed->size));
}

static void damage_engine_checkpoint(batchrun_slice script)
{
    const step_result results[] = {{"key", "value", ""}, {"last", "7", "scope"}};
    const checkpoint sample = {1,
                               2,
                               .counters = {4, 1, 1, 2},
                               .results = {results, 2},
                               .files = sample_ledger(),
                               .states = text_slice("states")};
    buffer packed = {0};
    checkpoint_pack(&sample, &packed);
    const char *const original = arena_copy(test_pool(), packed.data, packed.size);
    const size_t size = packed.size;
    fuzz_damage(&packed, script);
    const bool same = packed.size == size && !memcmp(packed.data, original, size);
    checkpoint found;
    assert_int_equal(checkpoint_unpack(test_pool(), buffer_slice(&packed), &found), same);
    seal(&packed);
    if (checkpoint_unpack(test_pool(), buffer_slice(&packed), &found)) {
        assert_true(restore_ledger(found.files) || !same);
        checkpoint_pack(&found, &packed);
        assert_true(checkpoint_unpack(test_pool(), buffer_slice(&packed), &found));
    }
    buffer_free(&packed);
}

static void run(fuzz_input given)
{
    const size_t variant = given.variant % (COUNT_OF(readings) + 1);
    if (variant == COUNT_OF(readings)) {
        damage_engine_checkpoint(given.text);
        params_unpack(test_pool(), given.text, &(size_t){0});
        return;
    }
    const reading_setup setup = {readings[variant].reader, .dice = &(random_source){given.seed},
                                 .damage = given.text};
    const reading found = reading_of(setup, text_slice(readings[variant].text));
    assert_false(found.refused);
    if (given.text.size < 3)
        assert_null(found.error);
}

const fuzz_target checkpoint_target = {
    "checkpoint", run,
    LIST("0a", "1b", "2c", "3d", "0eabc", "0\323\323aa", "1fdef\1\2\3", "2gghi", "3hjkl\xFFmn")};
