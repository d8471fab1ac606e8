/* A script may call an MPI's own launcher. Open MPI's and MPICH's both take their hosts, and a
 * stand-in for ssh, from variables. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "control/job/files.h"
#include "control/ranks/mpi_settings.h"
#include "wrapper/wrapper.h"

struct place {
    const char *name, *address;
    unsigned long ranks;
};

struct places {
    char *text; /* that they point into */
    ARRAY(struct place) all;
    char name_file[PATH_MAX];
    struct pack own_variables;
};

static const char *variable(const char *name)
{
    const char *value = getenv(name);

    return value ? value : "";
}

/* A job of independent tasks has the one place. */
static int read_places(struct places *places)
{
    if (!variable(WRAPPING_PLACES)[0])
        return array_push(&places->all,
                          (struct place){variable("VAGUS_NODE"), variable("VAGUS_ADDRESS"), 1});

    char *rest = places->text = strdup(variable(WRAPPING_PLACES));
    for (char *entry; (entry = strsep(&rest, ","));) {
        struct place place = {.name = strsep(&entry, "/")};

        place.address = strsep(&entry, "/");
        place.ranks = entry ? strtoul(entry, NULL, 10) : 0;
        if (place.ranks > 0 && array_push(&places->all, place) < 0)
            return -1;
    }
    return places->all.count > 0 ? 0 : -1;
}

/* A line for each rank. */
static int write_hosts(const struct wrapper *wrapper, const struct places *places, bool by_name,
                       char path[PATH_MAX])
{
    if (file_path(path, NULL, "%s/%s-%s", wrapper->private_folder, by_name ? "nodes" : "hosts",
                  variable("VAGUS_TICKET")) < 0)
        return -1;

    FILE *file = fopen(path, "we");
    if (!file)
        return -1;
    ARRAY_EACH (place, &places->all)
        for (unsigned long rank = 0; rank < place->ranks; rank++)
            fprintf(file, "%s\n", by_name ? place->name : place->address);
    return fclose(file);
}

/* A line for each address: Open MPI 5.0.7 counts its own host once, however often it is listed. */
static int write_slots(const struct wrapper *wrapper, const struct places *places,
                       char path[PATH_MAX])
{
    if (file_path(path, NULL, "%s/slots-%s", wrapper->private_folder, variable("VAGUS_TICKET")) < 0)
        return -1;

    FILE *file = fopen(path, "we");
    if (!file)
        return -1;
    ARRAY_EACH (place, &places->all) {
        unsigned long slots = 0;
        bool is_first = true;

        ARRAY_EACH (other, &places->all) {
            bool is_same = strcmp(other->address, place->address) == 0;

            slots += is_same ? other->ranks : 0;
            is_first &= !is_same || other >= place;
        }
        if (is_first)
            fprintf(file, "%s slots=%lu\n", place->address, slots);
    }
    return fclose(file);
}

/* What the user has set stays. */
static void set_own(struct places *places, const char *name, const char *value)
{
    if (getenv(name))
        return;
    places->own_variables.failed |= setenv(name, value, true) < 0;
    pack_text(&places->own_variables, name);
    pack_u8(&places->own_variables, ' ');
}

static void guide_open_mpi(struct places *places, const char *hosts, const char *agent)
{
    const struct {
        const char *in_version_4, *in_version_5, *value;
    } settings[] = {
        {"OMPI_MCA_orte_default_hostfile", "PRTE_MCA_prte_default_hostfile", hosts},
        {"OMPI_MCA_plm_rsh_agent", "PRTE_MCA_plm_ssh_agent", agent},
        {"OMPI_MCA_plm_rsh_no_tree_spawn", "PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
        {"OMPI_MCA_plm_rsh_num_concurrent", "PRTE_MCA_plm_ssh_num_concurrent", "65536"},
        {"OMPI_MCA_orte_leave_session_attached", "PRTE_MCA_prte_leave_session_attached", "1"},

        /* It would bind to the first cores of each node, whatever runs there. */
        {"OMPI_MCA_hwloc_base_binding_policy", "PRTE_MCA_hwloc_default_binding_policy", "none"}};

    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++) {
        set_own(places, settings[i].in_version_4, settings[i].value);
        set_own(places, settings[i].in_version_5, settings[i].value);
    }
}

static void keep_to_the_network(struct places *places)
{
    struct pack settings = {0};
    struct address own;

    mpi_settings_for_launcher(variable(WRAPPING_NETWORK), &settings);
    if (places->all.count > 1 && address_parse(variable("VAGUS_ADDRESS"), 0, &own, NULL) == 0) {
        struct interface interface = interface_with(&own);

        mpi_settings_for_rank(&interface, &settings);
    }
    places->own_variables.failed |= settings.failed;
    STRING_LIST_EACH (setting, string_list_of(&settings)) {
        char name[NAME_MAX];

        snprintf(name, sizeof name, "%.*s", (int)strcspn(setting, "="), setting);
        set_own(places, name, setting + strlen(name) + 1);
    }
    pack_release(&settings);
}

static int guide_launchers(const struct wrapper *wrapper, struct places *places,
                           const struct percent_codes *codes)
{
    char hosts[PATH_MAX], slots[PATH_MAX], installed[PATH_MAX], agent[PATH_MAX];

    /* Launchers split a path at spaces, which an installation's may have. */
    if (write_hosts(wrapper, places, false, hosts) < 0 || write_slots(wrapper, places, slots) < 0 ||
        file_path(installed, NULL, "%s/libexec/vagus/vagus-rsh", variable("VAGUS_PREFIX")) < 0 ||
        file_path(agent, NULL, "%s/rsh", wrapper->private_folder) < 0 ||
        (symlink(installed, agent) < 0 && errno != EEXIST))
        return -1;
    set_own(places, "VAGUS_RANKS", codes->of['R']);
    set_own(places, "VAGUS_NODES", codes->of['L']);
    set_own(places, "VAGUS_NODEFILE", places->name_file);
    guide_open_mpi(places, slots, agent);
    keep_to_the_network(places);
    set_own(places, "HYDRA_HOST_FILE", hosts);
    set_own(places, "HYDRA_LAUNCHER", "rsh");
    set_own(places, "HYDRA_LAUNCHER_EXEC", agent);

    /* Each agent has the environment already, with its own node's GPUs. */
    set_own(places, "HYDRA_ENV", "none");
    pack_format(&places->own_variables,
                WRAPPING_PLACES " " WRAPPING_NETWORK " " WRAPPING_OWN_VARIABLES);
    return places->own_variables.failed
               ? error_no_memory(NULL)
               : setenv(WRAPPING_OWN_VARIABLES, (const char *)places->own_variables.data, true);
}

static int set_from_pattern(const char *assignment, const struct percent_codes *codes)
{
    struct pack text = {0};

    files_expand_codes(assignment, codes, &text);

    char *value = (char *)text.data;
    const char *name = text.failed ? NULL : strsep(&value, "=");
    int status = name && value ? setenv(name, value, true) : -1;
    pack_release(&text);
    return status;
}

/* vagus.proto lists the codes. */
static int set_all(const struct wrapper *wrapper, struct places *places)
{
    struct pack names = {0}, counts = {0}, slots = {0};
    char nodes[24], ranks[24], first[24];
    unsigned long total = 0;

    ARRAY_EACH (place, &places->all) {
        snprintf(ranks, sizeof ranks, "%lu", place->ranks);
        string_list_join(&names, place->name);
        string_list_join(&counts, ranks);
        snprintf(ranks, sizeof ranks, "%lu", place->ranks * wrapper->rank_cpus);
        string_list_join(&slots, ranks);
        total += place->ranks;
    }
    snprintf(nodes, sizeof nodes, "%zu", places->all.count);
    snprintf(ranks, sizeof ranks, "%lu", total);
    snprintf(first, sizeof first, "%lu", places->all.items[0].ranks * wrapper->rank_cpus);

    struct percent_codes codes = {.of = {['j'] = variable("VAGUS_JOB"),
                                         ['a'] = variable("VAGUS_TASK"),
                                         ['N'] = variable("VAGUS_NODE"),
                                         ['L'] = (const char *)names.data,
                                         ['P'] = (const char *)counts.data,
                                         ['Q'] = (const char *)slots.data,
                                         ['D'] = nodes,
                                         ['R'] = ranks,
                                         ['C'] = first,
                                         ['F'] = places->name_file}};
    int status = !names.data || names.failed || counts.failed || slots.failed ? -1 : 0;
    if (status == 0 && places->text)
        status = guide_launchers(wrapper, places, &codes);
    STRING_LIST_EACH (assignment, string_list_of(&wrapper->variables))
        if (status == 0)
            status = set_from_pattern(assignment, &codes);
    pack_release(&names);
    pack_release(&counts);
    pack_release(&slots);
    return status;
}

static bool wants_name_file(const struct wrapper *wrapper)
{
    STRING_LIST_EACH (assignment, string_list_of(&wrapper->variables))
        if (strstr(assignment, "=%F"))
            return true;
    return variable(WRAPPING_PLACES)[0];
}

int places_set_variables(const struct wrapper *wrapper, struct error *error)
{
    struct places places = {0};

    if (wrapper->rank_cpus == 0)
        return 0;

    bool done =
        read_places(&places) == 0 &&
        (!wants_name_file(wrapper) || write_hosts(wrapper, &places, true, places.name_file) == 0) &&
        set_all(wrapper, &places) == 0;
    if (!done)
        error_system(error, "cannot tell the task of the job's nodes");
    free(places.text);
    array_release(&places.all);
    pack_release(&places.own_variables);
    return done ? 0 : -1;
}
