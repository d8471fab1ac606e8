vagus_library(runtime_calls
    SOURCES calls/allreduce.c calls/collective.c calls/exchange.c calls/groups.c calls/located.c
            calls/messages.c calls/reduce.c calls/request.c calls/spread.c
    USES runtime_engine lib_control)

vagus_library(runtime_engine
    SOURCES engine/engine.c engine/envelope.c engine/line.c engine/membership.c engine/progress.c
            engine/transfer.c
    USES runtime_keeper lib_control m)

vagus_library(runtime_keeper
    SOURCES keeper/entry.c keeper/keeper.c keeper/meeting.c keeper/nearby.c keeper/pump.c
            keeper/relay.c keeper/session.c keeper/tunnel.c
    USES runtime_ring lib_control m Threads::Threads)

vagus_library(runtime_ring SOURCES ring/ring.c USES lib_base)
