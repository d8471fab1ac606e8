cmake_minimum_required(VERSION 3.25)
project(vagus VERSION 0.1.0 LANGUAGES C)

option(VAGUS_WERROR "Treat warnings as errors" OFF)
option(VAGUS_FUZZ "Instrument for libFuzzer, which needs clang" OFF)
set(VAGUS_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

enable_testing()
include(GNUInstallDirs)
include(cmake/compiler.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

foreach(part IN ITEMS lib plugins gmond web gmetad runtime dispatch cli packaging examples bench tests)
    add_subdirectory(${part})
endforeach()
