/* A processor that checks card numbers, and keeps only their last four digits. */
#include <batchrun/simple.h>

static bool passes_luhn_check(batchrun_slice card)
{
    unsigned sum = 0;
    for (size_t i = 0; i < card.size; i++) {
        const unsigned digit = (unsigned)card.data[card.size - 1 - i] - '0';
        if (digit > 9)
            return false;
        sum += i % 2 ? 2 * digit % 10 + digit / 5 : digit;
    }
    return card.size >= 8 && sum % 10 == 0;
}

static bool check(batchrun_context *context)
{
    context->host->add_field(context, "visa", BATCHRUN_COLUMN_BOOL);
    return true;
}

static void hide_card(batchrun_record *record)
{
    const batchrun_slice card = batchrun_get_text(record, "card");
    if (!card.size) {
        batchrun_drop(record);
    } else if (!passes_luhn_check(card)) {
        batchrun_reject(record, "the card number is not valid");
    } else {
        batchrun_set_bool(record, "visa", card.data[0] == '4');
        batchrun_set_text(record, "card", card.data + card.size - 4, 4);
    }
}
BATCHRUN_PROCESS(process, hide_card)

static const batchrun_component processor = {
    .size = sizeof processor,
    .kind = BATCHRUN_PROCESSOR,
    .type = "cards",
    .help = "Checks the field `card`, and cuts it to its last four digits",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_CONTAINED,
    .check = check,
    .process = process,
};
BATCHRUN_COMPONENTS(&processor)
