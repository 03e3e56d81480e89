/* Explains a crash on standard error, and then lets its signal end the process. */
#pragma once

/* From now on, an abort that follows a failed allocation is reported as that. */
void crash_report_begin(void);
/* Call before a plugin is loaded, while there is one thread. From then on every crash is reported,
 * and the plugin is named if it was the cause. */
void crash_report_watch_plugin(const char *path);
