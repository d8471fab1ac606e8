# The language, warnings and sanitizers of every target.
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE VAGUS_VERSION="${PROJECT_VERSION}")
add_compile_options(
    -Wall -Wextra -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    -fstack-protector-strong -ffunction-sections -fdata-sections
    $<$<BOOL:${VAGUS_WERROR}>:-Werror>)
add_link_options(LINKER:--as-needed LINKER:--gc-sections LINKER:-z,relro,-z,now)

if(VAGUS_SANITIZE)
    add_compile_options(-fsanitize=${VAGUS_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${VAGUS_SANITIZE})
endif()

if(VAGUS_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()
