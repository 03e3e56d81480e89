/* What the first release stored, as tests/frozen/freeze has packed it. */
#pragma once

#include "support/test.h"

/* Unpacks the folder of that name into the scratch folder. */
void frozen_unpack(const char *name);
/* Resumes its job, and checks that the output has each record once: from the old run as far as
 * `status` or the file `done` says that it came, and then from this one. */
void frozen_assert_resumes(void);
