/* What users type to choose nodes: host lists, labels and requirements. */
#include <string.h>

#include "base/host_list.h"
#include "control/label.h"
#include "dispatcher/state/requirement.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    struct state *state = state_create(1);
    struct user *user = users_find_or_add(state, "ann");
    struct node *node = nodes_find_or_add(state, "n1", NULL);
    struct pack names = {0}, labels = {0};
    struct requirement requirement = {0};
    struct error error;

    if (host_list_expand(text, &names, &error) == 0)
        STRING_LIST_EACH (name, string_list_of(&names))
            if (strpbrk(name, "[],") || !host_matches(name, name))
                abort();
    labels_add(&labels, text, &error);
    if (requirement_parse(&requirement, user, text, &error) == 0 &&
        requirement_holds(&requirement, node, &error) &&
        !requirement_may_hold(&requirement, node, &error))
        abort();
    requirement_release(&requirement, user);
    pack_release(&names);
    pack_release(&labels);
    state_destroy(state);
    free(text);
    return 0;
}
