vagus_library(gmetad_notify SOURCES alertmanager.c courier.c message.c notifier.c recipients.c
    USES gmetad_config gmetad_problems lib_ganglia)
