#include "modules/web/assets.h"

#include "base/memory.h"

#include <string.h>

#define SCRIPT "text/javascript; charset=utf-8"

/* clang-format off */
#define ASSETS(X)                                                                                  \
    X(page, "/", "index.html", "text/html; charset=utf-8")                                         \
    X(style, "/style.css", "style.css", "text/css; charset=utf-8")                                 \
    X(icon, "/icon.svg", "icon.svg", "image/svg+xml")                                              \
    X(app, "/app.js", "app.js", SCRIPT)                                                            \
    X(format, "/format.js", "format.js", SCRIPT)                                                   \
    X(parts, "/parts.js", "parts.js", SCRIPT)                                                      \
    X(views, "/views.js", "views.js", SCRIPT)

#define EMBED(name, path, file, type)                                                              \
    __asm__(".pushsection .rodata\n"                                                               \
            "web_asset_" #name ": .incbin \"framework/modules/web/assets/" file "\"\n"             \
            ".byte 0\n"                                                                            \
            ".popsection");                                                                        \
    extern const char web_asset_##name[] __attribute__((visibility("hidden")));
#define ENTRY(name, path, file, type) {path, type, web_asset_##name},
/* clang-format on */

ASSETS(EMBED)

static const struct {
    const char *path, *type, *text;
} assets[] = {ASSETS(ENTRY)};

web_asset web_asset_at(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(assets); i++)
        if (!strcmp(path, assets[i].path))
            return (web_asset){assets[i].type, {assets[i].text, strlen(assets[i].text)}};
    return (web_asset){0};
}
