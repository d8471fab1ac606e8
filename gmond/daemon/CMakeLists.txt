vagus_program(gmond SOURCES agent.c channels.c daemon.c inspect.c main.c options.c status.c
    USES gmond_collect gmond_listen gmond_plugin gmond_schedule lib_base)
add_dependencies(gmond vagus-module-host vagus-plugin-host vagus-plugin-launcher plugin_sensors)
