cmake_minimum_required(VERSION 3.18)
project(whyslow VERSION 0.1.0 LANGUAGES C)

option(WHYSLOW_TESTS "Build the tests" OFF)
option(WHYSLOW_STRICT "Treat warnings as errors" OFF)
option(WHYSLOW_SANITIZE "Build with ASan and UBSan" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
                    -Wformat=2 -Wno-missing-field-initializers)
if(WHYSLOW_STRICT)
  add_compile_options(-Werror)
endif()

# It runs inside other programs, so it is defined before the sanitizers are, and always optimized: it relies
# on a tail call. Its calls to its own exec functions must not go to the program's.
file(GLOB agent_sources CONFIGURE_DEPENDS src/agent/*.c src/channel/*.c)
add_library(whyslow-agent SHARED ${agent_sources})
target_include_directories(whyslow-agent PRIVATE src)
target_compile_options(whyslow-agent PRIVATE -O2 -fvisibility=hidden -fno-delete-null-pointer-checks
                       -Wno-nonnull-compare -Wno-unknown-warning-option)
target_link_options(whyslow-agent PRIVATE -Wl,-z,now,-z,nodelete,-Bsymbolic-functions)
target_link_libraries(whyslow-agent PRIVATE pthread ${CMAKE_DL_LIBS})

if(WHYSLOW_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

function(need_library target library header)
  find_library(${library}_LIBRARY ${library})
  find_path(${library}_HEADERS ${header})
  if(NOT ${library}_LIBRARY OR NOT ${library}_HEADERS)
    message(FATAL_ERROR "lib${library} is missing. `scripts/install-packages build` installs what the build needs.")
  endif()
  target_link_libraries(${target} PUBLIC ${${library}_LIBRARY})
  target_include_directories(${target} SYSTEM PUBLIC ${${library}_HEADERS})
endfunction()

function(layers result)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# Recording needs only libc and the instruction decoder, so that it can be built for a small board.
layers(recording_sources base arch capture binary machine unwind channel record)
add_library(recording STATIC ${recording_sources})
target_include_directories(recording PUBLIC src)
need_library(recording Zydis Zydis/Zydis.h)

# The names of the system calls come from the kernel's headers.
foreach(bits 32 64)
  execute_process(COMMAND ${CMAKE_C_COMPILER} -E -dM -include asm/unistd_${bits}.h -x c /dev/null
                  OUTPUT_VARIABLE macros)
  string(REGEX MATCHALL "__NR_[a-z0-9_]+ [0-9]+" calls "${macros}")
  list(TRANSFORM calls REPLACE "__NR_(.+) (.+)" "[\\2] = \"\\1\",\n")
  string(JOIN "" rows ${calls})
  file(CONFIGURE OUTPUT generated/system_calls_${bits}.inc CONTENT "${rows}")
endforeach()
target_include_directories(recording PRIVATE ${CMAKE_BINARY_DIR}/generated)

layers(reporting_sources symbols finish profile report exchange)
add_library(reporting STATIC ${reporting_sources})
target_link_libraries(reporting PUBLIC recording m ${CMAKE_DL_LIBS})
need_library(reporting dw elfutils/libdw.h)
need_library(reporting elf libelf.h)
need_library(reporting iberty libiberty/demangle.h)
need_library(reporting deflate libdeflate.h)
need_library(reporting zstd zstd.h)
need_library(reporting lzma lzma.h)

layers(cli_sources cli)
add_executable(whyslow ${cli_sources})
target_link_libraries(whyslow PRIVATE reporting)
target_compile_definitions(whyslow PRIVATE WHYSLOW_VERSION="${PROJECT_VERSION}")

include(GNUInstallDirs)
install(TARGETS whyslow)
install(TARGETS whyslow-agent DESTINATION lib/whyslow)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

add_subdirectory(tests)
