include(embed.cmake)

vagus_find_uplot(uplot)
set(embedded
    /uplot.js ${uplot}/dist/uPlot.iife.min.js
    /uplot.css ${uplot}/dist/uPlot.min.css
    /api/v1/openapi.yaml ${PROJECT_SOURCE_DIR}/docs/openapi.yaml)
file(GLOB_RECURSE site RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/site CONFIGURE_DEPENDS site/*)
foreach(file IN LISTS site)
    list(APPEND embedded /${file} ${CMAKE_CURRENT_SOURCE_DIR}/site/${file})
endforeach()
vagus_embed(${CMAKE_CURRENT_BINARY_DIR}/embedded.c ${embedded})

vagus_library(web
    SOURCES web.c ${CMAKE_CURRENT_BINARY_DIR}/embedded.c
        api/alerts.c api/catalog.c api/files.c api/search.c
        api/grid.c api/hosts.c api/metric.c api/network.c api/prometheus.c
        api/routes.c api/values.c
        history/chart.c history/csv.c history/ganglia.c history/history.c history/plan.c
        history/picture.c history/plan_disk.c history/shape.c history/report.c history/resample.c history/span.c
        http/assets.c http/events.c http/parameter.c http/reply.c http/request.c http/server.c
        jobs/ask.c jobs/dispatcher.c jobs/jobs.c jobs/output.c
        php/answer.c php/api.c php/check.c php/nagios_host.c php/nagios_hosts.c php/periods.c
        saved/events.c saved/saved.c
        select/lookup.c select/pattern.c select/selectors.c select/stored.c select/walk.c
    USES lib_ganglia lib_control PkgConfig::microhttpd PkgConfig::pcre2)
