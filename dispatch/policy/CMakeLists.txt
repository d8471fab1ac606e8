vagus_library(dispatch_policy
    SOURCES gang.c length.c load.c node.c policy.c queues.c ranking.c reason.c speed.c tail.c
            weight.c wrr.c
    USES m)
