/* Names the plugin when one crashes. */
#pragma once

/* Call before a plugin is loaded, while there is one thread. From then on a crash is explained on
 * standard error, and then ends the process by its signal. */
void plugin_crash_watch(const char *path);
