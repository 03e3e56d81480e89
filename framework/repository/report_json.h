/* An execution as the JSON object that `status`, `history` and hooks give. */
#pragma once

#include "base/json_text.h"
#include "repository/repository.h"

json_t *report_json(const execution_report *report);
