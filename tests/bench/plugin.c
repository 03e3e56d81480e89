/* The filter and the map of the csv-filter row, as a plugin's function of one record. */
#include <batchrun/simple.h>

static bool check(batchrun_context *context)
{
    context->host->add_field(context, "total", BATCHRUN_COLUMN_DECIMAL);
    return true;
}

static void total_if_paid(batchrun_record *record)
{
    const batchrun_slice status = batchrun_get_text(record, "status");
    const int64_t quantity = batchrun_get_integer(record, "quantity");
    if (status.size != 4 || memcmp(status.data, "paid", 4) != 0 || quantity < 5) {
        batchrun_drop(record);
        return;
    }
    const double price = batchrun_get_number(record, "price");
    batchrun_set_number(record, "total", rint((double)quantity * price * 100) / 100);
}
BATCHRUN_PROCESS(process, total_if_paid)

static const batchrun_component processor = {
    .size = sizeof processor,
    .kind = BATCHRUN_PROCESSOR,
    .type = "total-if-paid",
    .help = "Keeps the paid orders of five or more, and adds their total",
    .version = 1,
    .flags = BATCHRUN_THREAD_SAFE | BATCHRUN_CONTAINED,
    .check = check,
    .process = process,
};
BATCHRUN_COMPONENTS(&processor)
