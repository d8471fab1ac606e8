vagus_preload(nvml_standin nvml_standin.c)
target_include_directories(nvml_standin PRIVATE ${PROJECT_SOURCE_DIR}/lib)
set_target_properties(nvml_standin PROPERTIES OUTPUT_NAME libnvidia-ml SUFFIX .so.1
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/nvml)

vagus_program_test(tasks)
