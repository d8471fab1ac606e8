/* Recruiting, while tasks wait: a rank in place of each lost one, and one for each free slot of a
 * node that comes up. Nodes that were up at the start keep the ranks that the job was given. */
#include <math.h>
#include <utlist.h>

#include "engine/engine.h"
#include "farm/leader.h"

static const double FIRST_PAUSE = 1, LONGEST_PAUSE = 60;
static const double LONGEST_PAUSE_TO_AWAIT = 8;

static void note_node(struct leader *leader, const struct vagus_node *node, uint8_t *was_up)
{
    bool came_up = node->up && !*was_up && leader->surveyed;
    struct site *site =
        came_up && leader->farm->carrier->on_cluster ? crew_site(leader, node->name) : NULL;

    *was_up = node->up;
    if (site)
        site->vacancy = (struct vacancy){.ranks = fmax(node->slots - node->used_slots, 0)};
}

void growth_note_survey(struct leader *leader, double now)
{
    const struct survey *survey = &leader->scout.survey;
    struct site *site;

    while (leader->were_up.size < survey->count && !leader->were_up.failed)
        pack_u8(&leader->were_up, false);
    for (size_t i = 0; i < leader->were_up.size; i++)
        note_node(leader, &survey->nodes[i], &leader->were_up.data[i]);
    leader->surveyed = true;
    LL_FOREACH (leader->sites, site) {
        const struct vagus_node *node = survey_find(survey, site->name);

        if (node && node->measured)
            site->foreign_new = load_note(&site->history, node->foreign, now);
        if (node && !node->up)
            site->vacancy.ranks = 0;
    }
}

void growth_note_ready(struct leader *leader, int peer)
{
    struct worker_state *worker = &leader->workers[peer];

    if (worker->vacancy)
        worker->vacancy->pause = 0;
    if (worker->site)
        worker->site->recruits--;
}

void growth_note_gone(struct leader *leader, int peer, bool lost, double now)
{
    struct worker_state *worker = &leader->workers[peer];
    struct vacancy *vacancy = peer == leader->farm->helper ? &leader->beside : &leader->anywhere;

    if (worker->state == WORKER_READY) {
        vacancy->ranks += lost;
        return;
    }
    if (worker->site)
        worker->site->recruits--;
    if (worker->vacancy)
        vacancy = worker->vacancy;
    vacancy->ranks += lost;
    if (vacancy->next_try <= now) {
        vacancy->pause = fmin(fmax(2 * vacancy->pause, FIRST_PAUSE), LONGEST_PAUSE);
        vacancy->next_try = now + vacancy->pause;
    }
}

/* `site` is NULL for anywhere. */
static int fill(struct leader *leader, struct vacancy *vacancy, struct site *site, double now)
{
    struct carrier *carrier = leader->farm->carrier;
    bool beside = vacancy == &leader->beside;

    for (; vacancy->ranks > 0 && now >= vacancy->next_try; vacancy->ranks--) {
        int peer =
            carrier->recruit(carrier, site && carrier->on_cluster ? site->name : "", !beside);

        if (peer < 0 || crew_expect(leader, peer) < 0)
            return -1;
        leader->workers[peer].vacancy = vacancy;
        leader->workers[peer].site = site;
        if (site)
            site->recruits++;
        if (beside)
            leader->farm->helper = peer;
    }
    return 0;
}

static bool is_pending(const struct vacancy *vacancy)
{
    return vacancy->ranks > 0 && vacancy->pause <= LONGEST_PAUSE_TO_AWAIT;
}

bool growth_is_pending(const struct leader *leader)
{
    return leader->farm->carrier->recruit &&
           (is_pending(&leader->beside) || is_pending(&leader->anywhere));
}

int growth_recruit(struct leader *leader, double now)
{
    struct site *site;

    if (!leader->farm->carrier->recruit || leader->ledger.queued == 0)
        return 0;
    if (fill(leader, &leader->beside, leader->own_site, now) < 0)
        return -1;
    LL_FOREACH (leader->sites, site)
        if (fill(leader, &site->vacancy, site, now) < 0)
            return -1;
    return fill(leader, &leader->anywhere, NULL, now);
}
