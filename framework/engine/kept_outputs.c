#include "engine/kept_outputs.h"

#include "engine/step_setup.h"
#include "spec/node.h"

static bool differs(const flow *self, const char *text, bool is_path);

/* Follows a parameter to the text that gives it its value. */
static bool param_differs(const flow *self, size_t index, bool is_path)
{
    const param_spec *const param = &self->run.job->params[index];
    const node *const given =
        self->outer ? node_get(node_get(self->outer->spec->node, "params"), param->name) : NULL;
    if (given)
        return differs(self->outer->owner, given->text, is_path);
    const char *const value = self->run.scope.params ? self->run.scope.params[index] : NULL;
    if (value)
        return is_path && (!*value || !step_path_is_file(value));
    return param->fallback && differs(self, param->fallback, is_path);
}

/* `is_path` if the text is the whole of one, which then need not name a file at all. A step's
 * result is taken to differ. */
static bool differs(const flow *self, const char *text, bool is_path)
{
    if ((is_path && (!*text || !step_path_is_file(text))) || strstr(text, "${instance}") ||
        strstr(text, "${steps."))
        return true;
    const job_spec *const job = self->run.job;
    for (const char *at = text; (at = strstr(at, "${")); at += 2) {
        const size_t size = strcspn(at + 2, ":}");
        const bool alone = at == text && !strcmp(at + 2 + size, "}");
        for (size_t i = 0; i < job->param_count; i++)
            if (strlen(job->params[i].name) == size &&
                !strncmp(job->params[i].name, at + 2, size) &&
                param_differs(self, i, is_path && alone))
                return true;
    }
    return false;
}

static void check_path(const flow_step *self, const node *path, diagnostics *found)
{
    if (!node_is_null(path) && path->kind == NODE_SCALAR && !differs(self->owner, path->text, true))
        diagnostics_add(found, path->place,
                        "put ${instance} in its path; or, if only the newest is wanted, set "
                        "`replace: true` under `each`",
                        "a file that comes to the drop folder under an earlier one's name would "
                        "replace that one's %s",
                        diagnostic_quote(found->pool, path->text));
}

void kept_outputs_check(const flow_step *self, diagnostics *found)
{
    if (!self->owner->run.outermost->each || self->owner->run.settings.each.replace)
        return;
    const node *const keys = self->spec->node;
    const node *const writers = node_get(keys, "writer") ?: node_get(keys, "writers");
    for (size_t i = 0; i < node_item_count(writers); i++)
        check_path(self, node_get(node_item(writers, i), "path"), found);
    check_path(self, node_get(node_get(keys, "skip"), "rejects"), found);
    const node *const tasklet = node_get(keys, "tasklet");
    check_path(self, node_get(tasklet, "output"), found);
    /* A tasklet's `path` is an output if it is made from another step's work files. */
    if (node_get(tasklet, "from"))
        check_path(self, node_get(tasklet, "path"), found);
}
