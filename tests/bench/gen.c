/* Seeded inputs for benchmarks and large tests, written to standard output. */
#include "base/memory.h"
#include "support/random.h"

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "gen repeat  MEGABYTES SEED FILE  lines of FILE drawn at random: few distinct words\n"
    "gen zipf    MEGABYTES SEED       long-tailed vocabulary: millions of distinct words\n"
    "gen unique  MEGABYTES SEED       nearly every word is new: forces spills\n"
    "gen french  MEGABYTES SEED       made-up words with accents, elisions and guillemets\n"
    "gen russian MEGABYTES SEED       made-up words in Cyrillic\n"
    "gen chinese MEGABYTES SEED       clauses without spaces: most are new\n"
    "gen orders  MEGABYTES SEED       CSV with a header, quotes and quoted line feeds\n"
    "gen narrow  MEGABYTES SEED       CSV of four columns, with no quotes\n"
    "gen wide    MEGABYTES SEED       the same with 496 more columns\n"
    "gen long    MEGABYTES SEED       the same with a text of about 10 KB\n"
    "gen quoted  MEGABYTES SEED       the same with three texts that need quotes\n"
    "gen foreign MEGABYTES SEED       the same with three texts that are not ASCII\n"
    "gen events  MEGABYTES SEED       JSON Lines with a nested object and escapes\n"
    "gen notify  COUNT     SEED KEYS  JSON Lines notifications over KEYS keys\n";

enum { LONGEST_LINE = 1024 };

typedef struct {
    random_source dice;
    uint64_t salt; /* gives each seed its own vocabulary */
    uint64_t id;   /* of the record, from 1 */
    size_t keys;
    char **lines;
    size_t line_count;
} generator;

#define PICK(array) RANDOM_PICK(&source->dice, array)

static unsigned below(generator *source, size_t limit)
{
    return (unsigned)random_below(&source->dice, limit);
}

/* Rank r has probability close to 1/r. */
static uint64_t zipf_rank(generator *source, double ranks)
{
    return (uint64_t)pow(ranks, (double)(random_next(&source->dice) >> 11) * 0x1p-53);
}

static size_t put_line(const char *line, const char *end)
{
    return fwrite(line, 1, (size_t)(end - line), stdout);
}

/* The same id always spells the same word; letters follow English frequencies. */
static int spell(char *out, uint64_t id, int shortest)
{
    static const char letters[] =
        "eeeeeeeettttttaaaaaoooooiiiinnnnsssshhhrrrddllcumwfgypbvkjxqzeta";
    uint64_t bits = random_mix(id);
    const int length = shortest + (int)(bits % 4) + (bits % 61 == 0 ? 12 : 0);
    for (int i = 0; i < length; i++) {
        if (i % 10 == 0)
            bits = random_mix(bits + 1);
        out[i] = letters[bits >> i % 10 * 6 & 63];
    }
    if (id % 9 == 0)
        out[0] = (char)(out[0] + 'A' - 'a');
    return length;
}

static int shortest_at(uint64_t rank)
{
    return 1 + (int)(log2((double)rank) / 3.5);
}

static size_t ascii_line(generator *source, bool unique)
{
    static const char *const gaps[] = {" ", " ", " ",  " ",  " ",  " ",  " ",  " ",   " ",  " ",
                                       " ", " ", ", ", ", ", ". ", "; ", ": ", " \"", "\" "};
    char line[LONGEST_LINE] = {0}, *end = line;
    for (unsigned words = 4 + below(source, 8); words > 0; words--) {
        const uint64_t id = unique ? random_next(&source->dice) : zipf_rank(source, 5e6);
        end += spell(end, id + source->salt, unique ? 8 : shortest_at(id));
        end = stpcpy(end, words > 1 ? PICK(gaps) : "\n");
    }
    return put_line(line, end);
}

static size_t zipf_line(generator *source)
{
    return ascii_line(source, false);
}

static size_t unique_line(generator *source)
{
    return ascii_line(source, true);
}

typedef struct {
    const char *letters[32], *capitals[4], *gaps[16];
} language;

static size_t language_line(generator *source, const language *tongue)
{
    char line[LONGEST_LINE], *end = line;
    for (unsigned words = 4 + below(source, 8); words > 0; words--) {
        const uint64_t rank = zipf_rank(source, 2e5);
        random_source word = {random_mix(rank + source->salt)};
        if (rank % 9 == 0)
            end = stpcpy(end, RANDOM_PICK(&word, tongue->capitals));
        for (int left = shortest_at(rank) + (int)random_below(&word, 4); left > 0; left--)
            end = stpcpy(end, RANDOM_PICK(&word, tongue->letters));
        end = stpcpy(end, words > 1 ? PICK(tongue->gaps) : "\n");
    }
    return put_line(line, end);
}

static size_t french_line(generator *source)
{
    static const language french = {{"e", "e", "e", "e", "a", "a",  "s",  "s",  "i", "i", "t",
                                     "t", "n", "n", "r", "r", "u",  "u",  "l",  "o", "o", "d",
                                     "c", "m", "p", "v", "f", "qu", "on", "ch", "é", "è"},
                                    {"É", "L", "M", "P"},
                                    {" ", " ", " ", " ", " ", " ", " ", " ", " ", " à ", " l’",
                                     " d’", ", ", ". ", " «\u00a0", "\u00a0» "}};
    return language_line(source, &french);
}

static size_t russian_line(generator *source)
{
    static const language russian = {
        {"о", "о", "о", "е", "е", "а", "а", "и", "и", "н", "н", "т", "с", "р", "в", "л",
         "к", "м", "д", "п", "у", "я", "ы", "ь", "г", "з", "б", "ч", "й", "ж", "ш", "ё"},
        {"В", "Н", "П", "С"},
        {" ", " ", " ", " ", " ", " ", " ", " ", " ", " ", ", ", ", ", ". ", " — ", " «", "» "}};
    return language_line(source, &russian);
}

static size_t chinese_line(generator *source)
{
    static const char *const gaps[] = {"，", "，", "，", "。", "、", "：“", "！”"};
    char line[LONGEST_LINE], *end = line;
    for (unsigned clauses = 2 + below(source, 6); clauses > 0; clauses--) {
        for (unsigned left = 2 + below(source, 11); left > 0; left--) {
            const uint64_t point = 0x4e00 + random_mix(zipf_rank(source, 5e3)) % 0x5000;
            *end++ = (char)(0xe0 | point >> 12);
            *end++ = (char)(0x80 | (point >> 6 & 63));
            *end++ = (char)(0x80 | (point & 63));
        }
        end = stpcpy(end, clauses > 1 ? PICK(gaps) : "。\n");
    }
    return put_line(line, end);
}

static size_t repeated_line(generator *source)
{
    const char *const line = source->lines[below(source, source->line_count)];
    return put_line(line, line + strlen(line));
}

static const char *const countries[] = {"US", "DE", "FR", "GB", "JP", "BR", "IN", "CA"};

static size_t order(generator *source)
{
    static const char *const statuses[] = {"paid", "paid", "paid", "refunded", "pending"};
    static const char *const notes[] = {"",
                                        "",
                                        "",
                                        "gift",
                                        "leave at the door",
                                        "\"ring twice, then wait\"",
                                        "\"the \"\"blue\"\" one\"",
                                        "\"first line\nsecond line\"",
                                        "café crème"};
    if (source->id == 1)
        puts("id,customer,country,quantity,price,day,status,note");
    char name[32] = {0};
    spell(name, zipf_rank(source, 1e6), 5);
    const char *const country = PICK(countries), *const status = PICK(statuses);
    const char *const note = PICK(notes);
    const unsigned quantity = 1 + below(source, 20), cents = 99 + below(source, 50000);
    const unsigned month = 1 + below(source, 12), day = 1 + below(source, 28);
    return (size_t)printf("%" PRIu64 ",%s,%s,%u,%u.%02u,2026-%02u-%02u,%s,%s\n", source->id, name,
                          country, quantity, cents / 100, cents % 100, month, day, status, note);
}

/* Prints the four columns that all these tables start with, and leaves the line open. */
static size_t start_row(generator *source, unsigned more_columns)
{
    if (source->id == 1) {
        fputs("id,customer,country,quantity", stdout);
        for (unsigned i = 1; i <= more_columns; i++)
            printf(",c%u", i);
        putchar('\n');
    }
    char name[32] = {0};
    spell(name, zipf_rank(source, 1e6), 5);
    const char *const country = PICK(countries);
    return (size_t)printf("%" PRIu64 ",%s,%s,%u", source->id, name, country, 1 + below(source, 20));
}

static size_t narrow_row(generator *source)
{
    const size_t size = start_row(source, 0);
    return size + (size_t)printf("\n");
}

static size_t wide_row(generator *source)
{
    enum { MORE_COLUMNS = 496 };
    size_t size = start_row(source, MORE_COLUMNS);
    for (unsigned i = 0; i < MORE_COLUMNS; i++)
        size += (size_t)printf(",%u", below(source, 100000));
    return size + (size_t)printf("\n");
}

static size_t long_row(generator *source)
{
    size_t size = start_row(source, 1);
    for (unsigned i = 0, words = 1000 + below(source, 1000); i < words; i++) {
        char word[32] = {0};
        spell(word, zipf_rank(source, 1e6), 5);
        size += (size_t)printf("%c%s", i ? ' ' : ',', word);
    }
    return size + (size_t)printf("\n");
}

static size_t row_of_texts(generator *source, const char *const *texts, size_t count)
{
    size_t size = start_row(source, 3);
    for (unsigned i = 0; i < 3; i++)
        size += (size_t)printf(",%s", texts[below(source, count)]);
    return size + (size_t)printf("\n");
}

static size_t quoted_row(generator *source)
{
    static const char *const texts[] = {"\"a, b & <c>\"", "\"she said \"\"no\"\", twice\"",
                                        "\"one\ntwo\nthree\"", "\"\"\"\"\"\"", "\"12\"\" pipe\""};
    return row_of_texts(source, texts, COUNT_OF(texts));
}

static size_t foreign_row(generator *source)
{
    static const char *const texts[] = {"crème brûlée",   "Größenänderung", "добрый вечер",
                                        "東京都千代田区", "καλημέρα",       "📦 livré"};
    return row_of_texts(source, texts, COUNT_OF(texts));
}

static size_t event(generator *source)
{
    static const char *const levels[] = {"info",  "info",  "info", "info",
                                         "debug", "debug", "warn", "error"};
    static const char *const messages[] = {"request served", "cache miss",
                                           "said \\\"retry later\\\"", "line one\\nline two",
                                           "d\\u00e9j\\u00e0 vu"};
    char name[32] = {0};
    spell(name, zipf_rank(source, 1e6), 5);
    const char *const level = PICK(levels), *const country = PICK(countries);
    const char *const message = PICK(messages);
    return (size_t)printf("{\"id\":%" PRIu64 ",\"level\":\"%s\",\"user\":{\"name\":\"%s\","
                          "\"country\":\"%s\"},\"ms\":%u,\"message\":\"%s\"}\n",
                          source->id, level, name, country, below(source, 2000), message);
}

static size_t notification(generator *source)
{
    printf("{\"key\":\"k%u\",\"version\":%" PRIu64 "}\n", below(source, source->keys), source->id);
    return 1;
}

static bool load_lines(generator *source, const char *path)
{
    FILE *const file = fopen(path, "re");
    char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;) {
        source->lines = memory_resize(source->lines, source->line_count + 1, sizeof(char *));
        source->lines[source->line_count++] = strdup(line);
    }
    free(line);
    return file && fclose(file) == 0 && source->line_count > 0;
}

static bool take_keys(generator *source, const char *number)
{
    source->keys = strtoul(number, NULL, 10);
    return source->keys > 0;
}

typedef struct {
    const char *name;
    size_t (*emit)(generator *); /* returns how much of the amount it made */
    double unit;
    bool salted;
    bool (*take_argument)(generator *, const char *);
} input_kind;

static const input_kind kinds[] = {
    {"repeat", repeated_line, 1e6, false, load_lines},
    {"zipf", zipf_line, 1e6, true, NULL},
    {"unique", unique_line, 1e6, true, NULL},
    {"french", french_line, 1e6, true, NULL},
    {"russian", russian_line, 1e6, true, NULL},
    {"chinese", chinese_line, 1e6, false, NULL},
    {"orders", order, 1e6, false, NULL},
    {"narrow", narrow_row, 1e6, false, NULL},
    {"long", long_row, 1e6, false, NULL},
    {"foreign", foreign_row, 1e6, false, NULL},
    {"wide", wide_row, 1e6, false, NULL},
    {"quoted", quoted_row, 1e6, false, NULL},
    {"events", event, 1e6, false, NULL},
    {"notify", notification, 1, false, take_keys},
};

static bool generate(const input_kind *kind, char **arguments)
{
    generator source = {.dice = {random_mix(strtoull(arguments[1], NULL, 10))}, .id = 1};
    if (kind->take_argument && !kind->take_argument(&source, arguments[2])) {
        fprintf(stderr, "gen: cannot use %s\n", arguments[2]);
        return false;
    }
    if (kind->salted)
        source.salt = random_next(&source.dice) >> 8;
    const uint64_t amount = (uint64_t)(strtod(arguments[0], NULL) * kind->unit);
    for (uint64_t made = 0; made < amount && !ferror(stdout); source.id++)
        made += kind->emit(&source);
    return fflush(stdout) == 0 && !ferror(stdout);
}

int main(int argc, char **argv)
{
    for (const input_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
        if (argc == (kind->take_argument ? 5 : 4) && strcmp(argv[1], kind->name) == 0)
            return generate(kind, argv + 2) ? 0 : 1;
    fputs(usage, stderr);
    return 2;
}
