/* The program that the runtime's tests launch. */
#include "runtime/scenario.h"

extern const struct scenario message_scenarios[], collective_scenarios[], member_scenarios[],
    neighbour_scenarios[];

int main(int argc, char **argv)
{
    const struct scenario *const tables[] = {message_scenarios, collective_scenarios,
                                             member_scenarios, neighbour_scenarios, NULL};

    return argc > 0 ? scenario_main(tables, argv) : 2;
}
