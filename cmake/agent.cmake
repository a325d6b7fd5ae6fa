# A library of ours has to load wherever the C library is.
function(prepare_for_preloading name)
  target_link_libraries(${name} PRIVATE pthread ${CMAKE_DL_LIBS})
  target_link_options(${name} PRIVATE -static-libgcc -Wl,-z,defs,-z,now,-z,nodelete,-Bsymbolic-functions)
  target_compile_options(${name} PRIVATE -O2 -fvisibility=hidden)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^arm")
    target_sources(${name} PRIVATE src/portable/wide_atomics.c)
    target_compile_options(${name} PRIVATE -funwind-tables -Wno-psabi)
  endif()
  if(WHYSLOW_PORTABLE)
    target_link_options(${name} PRIVATE -Wl,--strip-debug)
  endif()
endfunction()

# The agent runs inside other programs, so it is defined before the sanitizers are, and always optimized: it relies
# on a tail call. Its calls to its own exec functions must not go to the program's.
file(GLOB_RECURSE agent_sources CONFIGURE_DEPENDS src/agent/*.c src/channel/*.c src/python/*.c)
list(FILTER agent_sources EXCLUDE REGEX "src/agent/(device|opencl|gles)/")
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  list(FILTER agent_sources EXCLUDE REGEX "src/agent/(hooks/|counting|opencv/(place_value|readings|sites|timers|uses|x86_))")
endif()
add_library(whyslow-agent SHARED ${agent_sources})
target_include_directories(whyslow-agent PRIVATE src include)
target_compile_options(whyslow-agent PRIVATE -fno-delete-null-pointer-checks
                       -Wno-nonnull-compare -Wno-unknown-warning-option)
# These run between a caller and a timed function, and do not save the vector registers.
set_source_files_properties(src/agent/hooks/calls.c src/agent/hooks/x86_64.c
                            PROPERTIES COMPILE_OPTIONS -mgeneral-regs-only)
target_link_options(whyslow-agent PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/src/agent/exports.map)
prepare_for_preloading(whyslow-agent)
