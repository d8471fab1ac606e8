# The packages that `cpack -G RPM` makes in the build folder. Their name and summary are those of
# debian.cmake.
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_SOURCE_DIR}/rpm/choose.cmake)
set(CPACK_RPM_COMPONENT_INSTALL ON)
set(CPACK_RPM_FILE_NAME RPM-DEFAULT)
set(CPACK_RPM_PACKAGE_LICENSE BSD-3-Clause)
set(CPACK_RPM_PACKAGE_VENDOR ${VAGUS_MAINTAINER})
set(CPACK_RPM_PACKAGE_GROUP System/Daemons)

# The units name /usr.
set(CPACK_PACKAGE_RELOCATABLE OFF)

# Plugins are no libraries for others, and only Ganglia's Python modules need Python.
set(CPACK_RPM_SPEC_MORE_DEFINE [[
%define _build_id_links none
%define __provides_exclude_from ^/usr/lib/vagus/
%define __requires_exclude_from ^/usr/(share/|libexec/vagus/vagus-python-host)]])

# Folders that the system's packages own.
set(CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION
    sbin lib/systemd lib/systemd/system lib/sysusers.d libexec
    ${CMAKE_INSTALL_LIBDIR} ${CMAKE_INSTALL_LIBDIR}/cmake ${CMAKE_INSTALL_LIBDIR}/pkgconfig
    share/bash-completion share/bash-completion/completions share/zsh share/zsh/site-functions
    share/man share/man/man1 share/man/man3 share/man/man5 share/man/man7 share/man/man8)
list(TRANSFORM CPACK_RPM_EXCLUDE_FROM_AUTO_FILELIST_ADDITION PREPEND /usr/)

# Gives a component's package its two services. `stock` is Ganglia's RPM with the same programs.
function(vagus_rpm_services component stock monitor_service monitor_file dispatch_service folders)
    set(package vagus-${component})
    foreach(script IN ITEMS post preun postun)
        configure_file(rpm/${script}.in ${component}/${script} @ONLY)
    endforeach()

    string(TOUPPER CPACK_RPM_${component} setting)
    set(scripts ${CMAKE_CURRENT_BINARY_DIR}/${component})
    set(${setting}_POST_INSTALL_SCRIPT_FILE ${scripts}/post PARENT_SCOPE)
    set(${setting}_PRE_UNINSTALL_SCRIPT_FILE ${scripts}/preun PARENT_SCOPE)
    set(${setting}_POST_UNINSTALL_SCRIPT_FILE ${scripts}/postun PARENT_SCOPE)
    set(${setting}_PACKAGE_CONFLICTS ${stock} PARENT_SCOPE)
    set(${setting}_PACKAGE_REQUIRES_POST "coreutils, systemd" PARENT_SCOPE)
endfunction()

vagus_rpm_services(node ganglia-gmond ganglia-monitor ganglia/gmond.conf vagus-worker
    /var/lib/ganglia)
set(CPACK_RPM_NODE_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_NODE_DESCRIPTION})

vagus_rpm_services(head ganglia-gmetad gmetad ganglia/gmetad.conf vagus-dispatcher
    /var/lib/ganglia/rrds)
set(CPACK_RPM_HEAD_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_HEAD_DESCRIPTION})
set(CPACK_RPM_HEAD_PACKAGE_REQUIRES "vagus-node = ${PROJECT_VERSION}")
# CPack 3 cannot write Recommends for an RPM.
set(CPACK_RPM_HEAD_PACKAGE_SUGGESTS curl)

set(CPACK_RPM_DEV_PACKAGE_NAME vagus-devel)
set(CPACK_RPM_DEV_PACKAGE_DESCRIPTION ${CPACK_DEBIAN_DEV_DESCRIPTION})
set(CPACK_RPM_DEV_PACKAGE_REQUIRES "vagus-node = ${PROJECT_VERSION}")
