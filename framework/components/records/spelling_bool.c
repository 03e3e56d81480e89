#include "base/memory.h"
#include "components/records/cursor.h"
#include "components/records/spelling.h"

int spelling_read_bool(batchrun_slice text)
{
    static const char words[][6] = {"false", "true", "0", "1", "no",  "yes",
                                    "n",     "y",    "f", "t", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (text.size < sizeof *words && !words[i][text.size] && cursor_spells(text, words[i]))
            return (int)(i % 2);
    return -1;
}
