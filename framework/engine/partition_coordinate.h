/* Takes a partitioned step from wherever it stands to the start of its gathering. */
#pragma once

#include "engine/step.h"

/* Before its components are opened. Afterwards the step's ledger has the spools, in order. */
bool partition_coordinate(step *self, error *err);
