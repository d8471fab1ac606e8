# The packages that `cpack -G DEB` makes in the build folder.
set(VAGUS_MAINTAINER "The Vagus maintainers <root@localhost>" CACHE STRING
    "The contact that the packages name")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT ${VAGUS_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "cluster monitoring and load-aware dispatch")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/compress-pages.cmake
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/finish.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
set(triggers ${CMAKE_CURRENT_SOURCE_DIR}/debian/triggers)

# Makes a component's package stand in for Ganglia's package `stock`, whose unit has that name too.
function(vagus_replace_ganglia component stock monitor_file dispatch_service ganglia_folders)
    set(package vagus-${component})
    set(default_sums "")
    foreach(file IN ITEMS ${monitor_file} default/${dispatch_service})
        file(SHA256 ${CMAKE_CURRENT_SOURCE_DIR}/etc/${file} sum)
        set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS etc/${file})
        string(APPEND default_sums " ${sum}:${file}")
    endforeach()
    set(scripts "")
    foreach(script IN ITEMS preinst postinst prerm postrm)
        configure_file(debian/${script}.in ${component}/${script} @ONLY)
        list(APPEND scripts ${CMAKE_CURRENT_BINARY_DIR}/${component}/${script})
    endforeach()

    string(TOUPPER CPACK_DEBIAN_${component}_PACKAGE setting)
    set(${setting}_CONTROL_EXTRA ${scripts} PARENT_SCOPE)
    set(${setting}_CONTROL_STRICT_PERMISSION ON PARENT_SCOPE)
    set(${setting}_PROVIDES "${stock} (= 3.7.2)" PARENT_SCOPE)
    set(${setting}_CONFLICTS ${stock} PARENT_SCOPE)
    set(${setting}_REPLACES ${stock} PARENT_SCOPE)
endfunction()

set(same_node "vagus-node (= ${PROJECT_VERSION})")

vagus_replace_ganglia(node ganglia-monitor ganglia/gmond.conf vagus-worker /var/lib/ganglia)
set(CPACK_DEBIAN_NODE_DESCRIPTION
    "For every machine: gmond, gmetric, gstat, the worker, libvagus and the vagus command.")
list(APPEND CPACK_DEBIAN_NODE_PACKAGE_CONTROL_EXTRA ${triggers})
set(CPACK_DEBIAN_NODE_PACKAGE_DEPENDS
    "init-system-helpers, systemd-standalone-sysusers | systemd-sysusers")
# Naming libganglia1 keeps `apt autoremove` from taking its modmulticpu.so.
set(CPACK_DEBIAN_NODE_PACKAGE_SUGGESTS "libganglia1, python3")

vagus_replace_ganglia(head gmetad ganglia/gmetad.conf vagus-dispatcher /var/lib/ganglia/rrds)
set(CPACK_DEBIAN_HEAD_DESCRIPTION
    "For the head: gmetad with the dashboard, and the dispatcher's service.")
set(CPACK_DEBIAN_HEAD_PACKAGE_DEPENDS ${same_node})
# Alerts reach webhooks and Alertmanager through curl.
set(CPACK_DEBIAN_HEAD_PACKAGE_RECOMMENDS curl)

set(CPACK_DEBIAN_DEV_DESCRIPTION
    "For developers: headers, examples, and pkg-config and CMake files.")
set(CPACK_DEBIAN_DEV_PACKAGE_DEPENDS "${same_node}, libc6-dev")
set(CPACK_DEBIAN_DEV_PACKAGE_SECTION libdevel)
list(JOIN mpi_libraries ", " CPACK_DEBIAN_DEV_PACKAGE_SUGGESTS)

set(CPACK_DEBIAN_PYTHON_PACKAGE_NAME python3-vagus)
set(CPACK_DEBIAN_PYTHON_DESCRIPTION "For Python: an executor, a joblib back end, jobs and metrics.")
set(CPACK_DEBIAN_PYTHON_PACKAGE_DEPENDS "${same_node}, python3 (>= 3.10), python3-cloudpickle")
set(CPACK_DEBIAN_PYTHON_PACKAGE_SUGGESTS python3-joblib)
set(CPACK_DEBIAN_PYTHON_PACKAGE_SECTION python)
set(CPACK_DEBIAN_PYTHON_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_PYTHON_PACKAGE_CONTROL_EXTRA
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/python/postinst
    ${CMAKE_CURRENT_SOURCE_DIR}/debian/python/prerm)
set(CPACK_DEBIAN_PYTHON_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# A package for each MPI, so that no other depends on one.
foreach(library IN LISTS mpi_libraries)
    string(REPLACE vagus- "" mpi ${library})
    string(TOUPPER CPACK_DEBIAN_${mpi} setting)
    set(${setting}_DESCRIPTION "Task farms and weighted counts for programs that use ${mpi}.")
    set(${setting}_PACKAGE_DEPENDS ${same_node})
    set(${setting}_PACKAGE_SUGGESTS "vagus-dev, lib${mpi}-dev")
    set(${setting}_PACKAGE_SECTION libs)
    set(${setting}_PACKAGE_CONTROL_EXTRA ${triggers})
endforeach()
