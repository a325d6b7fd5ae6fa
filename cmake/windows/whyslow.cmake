# whyslow.exe: one static file for x86-64 Windows, by MinGW.
include(${CMAKE_CURRENT_LIST_DIR}/libraries.cmake)
enable_language(RC)

layers(sources base arch capture binary machine unwind symbols finish profile analysis merge compare report exchange
       record/windows record/replay record/stages)
list(FILTER sources EXCLUDE REGEX "/src/exchange/import/perf/")
# The rest of `record` is Linux's recorder.
set(shared address_space capture_output launcher machine_facts module_table period stack_owners stack_table ledger/estimate
           calls/gmon_sites calls/hook_symbols)
list(TRANSFORM shared REPLACE ".+" "src/record/\\0.c")

add_library(layers STATIC ${sources} ${shared})
find_file(sqlite3_HEADER sqlite3.h PATHS /usr/include NO_CMAKE_FIND_ROOT_PATH REQUIRED)
file(COPY ${sqlite3_HEADER} DESTINATION ${headers})
target_include_directories(layers PUBLIC src include src/base/windows)
target_compile_definitions(layers PUBLIC _WIN32_WINNT=0x0A00 PRINTF_DIALECT=gnu_printf)
target_compile_options(layers PUBLIC "$<$<COMPILE_LANGUAGE:C>:-include;${CMAKE_SOURCE_DIR}/src/base/windows/posix.h>")
target_link_options(layers PUBLIC -static -Wl,--gc-sections,--stack,8388608)
target_link_libraries(layers PUBLIC dw zydis capstone iberty)
include(cmake/page.cmake)

layers(cli_sources cli)
add_executable(whyslow ${cli_sources} ${CMAKE_CURRENT_LIST_DIR}/whyslow.rc)
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/whyslow.rc PROPERTIES
                            OBJECT_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/whyslow.manifest)
target_link_options(whyslow PRIVATE -s)
target_link_libraries(whyslow PRIVATE layers)

if(WHYSLOW_TESTS)
  add_executable(step tests/oracles/windows/step.c)
  target_link_libraries(step PRIVATE layers)
  # The tests compile these themselves. Here they only meet the warnings and the linter.
  file(GLOB programs CONFIGURE_DEPENDS tests/programs/windows/*.c)
  add_library(programs OBJECT ${programs})
  target_include_directories(programs PRIVATE include tests/programs)
endif()
