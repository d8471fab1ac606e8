# What `cmake --install` puts where. Each component is a Debian package.
#
# Programs find their helpers from their own path, so bin, libexec/vagus and lib/vagus keep the
# places that they have in the build folder.

# vagus_install_template(FILE FOLDER COMPONENT [NAME]) installs FILE.in with its @variables@ filled
# in. That happens at installation, since --prefix may still change the prefix.
function(vagus_install_template file folder component)
    cmake_path(GET file FILENAME name)
    if(ARGN)
        set(name ${ARGN})
    endif()
    install(CODE "
        set(template [[${CMAKE_CURRENT_SOURCE_DIR}/${file}.in]])
        set(finished [[${folder}/${name}]])
        set(libdir [[${CMAKE_INSTALL_LIBDIR}]])
        set(includedir [[${CMAKE_INSTALL_INCLUDEDIR}]])
        set(version ${PROJECT_VERSION})
        set(mpi ${mpi})
        set(mpi_module ${mpi_module})
        include([[${CMAKE_CURRENT_SOURCE_DIR}/fill-in.cmake]])" COMPONENT ${component})
endfunction()

function(vagus_install_daemon component unit config)
    vagus_install_template(systemd/${unit}.service lib/systemd/system ${component})
    cmake_path(GET config PARENT_PATH folder)
    install(FILES etc/${config} DESTINATION share/vagus/etc/${folder} COMPONENT ${component})
endfunction()

# Where Ganglia has its daemons, for the scripts that name them in full.
function(vagus_install_sbin_link program component)
    set(link ${CMAKE_CURRENT_BINARY_DIR}/${program})
    file(CREATE_LINK ../bin/${program} ${link} SYMBOLIC)
    install(FILES ${link} DESTINATION sbin COMPONENT ${component})
endfunction()

# A dispatcher is on every node too: `vagus run` starts one where it finds no cluster.
install(TARGETS vagus_cli gmond gmetric gstat vagus-dispatcher vagus-worker
    DESTINATION bin COMPONENT node)
install(TARGETS vagus-module-host vagus-mpi-seat vagus-plugin-host vagus-plugin-launcher
    vagus-relay vagus-textfile-reader vagus-wrapper DESTINATION libexec/vagus COMPONENT node)
install(PROGRAMS ${PROJECT_BINARY_DIR}/libexec/vagus/vagus-python-host
    ${PROJECT_BINARY_DIR}/libexec/vagus/vagus-enlist
    ${PROJECT_BINARY_DIR}/libexec/vagus/vagus-rsh
    ${PROJECT_BINARY_DIR}/libexec/vagus/vagus-slurm-nodes
    DESTINATION libexec/vagus COMPONENT node)
install(TARGETS mpi-bridge DESTINATION lib/vagus COMPONENT node)
install(TARGETS plugin_sensors DESTINATION lib/vagus/plugins COMPONENT node)
install(FILES systemd/vagus-node.conf DESTINATION lib/sysusers.d COMPONENT node)
vagus_install_sbin_link(gmond node)
vagus_install_daemon(node ganglia-monitor ganglia/gmond.conf)
vagus_install_daemon(node vagus-worker default/vagus-worker)

install(TARGETS gmetad DESTINATION bin COMPONENT head)
install(TARGETS vagus-painter DESTINATION libexec/vagus COMPONENT head)
install(FILES systemd/vagus-head.conf DESTINATION lib/sysusers.d COMPONENT head)
vagus_install_sbin_link(gmetad head)
vagus_install_daemon(head gmetad ganglia/gmetad.conf)
vagus_install_daemon(head vagus-dispatcher default/vagus-dispatcher)

install(FILES completion/vagus.bash RENAME vagus
    DESTINATION share/bash-completion/completions COMPONENT node)
install(FILES completion/vagus.zsh RENAME _vagus
    DESTINATION share/zsh/site-functions COMPONENT node)

install(DIRECTORY snakemake USE_SOURCE_PERMISSIONS DESTINATION share/vagus COMPONENT node)

include(develop.cmake)
include(manual.cmake)
include(debian.cmake)
include(rpm.cmake)
include(CPack)
