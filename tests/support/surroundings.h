/* What a process inherits, made the same for every scratch test on every machine. */
#pragma once

/* Resets this process's environment, umask, signals and limits. `home` becomes HOME. */
void surroundings_reset(const char *home);
