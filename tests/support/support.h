/* All that a usual test needs. */
#pragma once

#include "support/crash.h"
#include "support/fault.h"
#include "support/files.h"
#include "support/jobs.h"
#include "support/process.h"
#include "support/prose.h"
#include "support/random.h"
#include "support/report.h"
#include "support/test.h"
