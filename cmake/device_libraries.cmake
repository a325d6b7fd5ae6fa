# The libraries that watch OpenCL and OpenGL ES inside a program. whyslow works without either, and says so when one
# would have been needed.
function(device_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS src/agent/device/*.c src/agent/${folder}/*.c)
  add_library(${name} SHARED ${sources} ${ARGN})
  target_include_directories(${name} PRIVATE src)
  prepare_for_preloading(${name})
  install(TARGETS ${name} DESTINATION lib/whyslow)
endfunction()

function(go_without what)
  set(gravity WARNING)
  if(WHYSLOW_TESTS)
    set(gravity FATAL_ERROR)
  endif()
  message(${gravity} "${what} `scripts/install-packages build` installs what the build needs.")
endfunction()

find_path(opencl_HEADERS CL/cl_layer.h)
if(opencl_HEADERS)
  device_library(whyslow-opencl opencl)
  target_include_directories(whyslow-opencl SYSTEM PRIVATE ${opencl_HEADERS})
  # Its functions have to stay on the stack, to name the calls.
  target_compile_options(whyslow-opencl PRIVATE -fno-optimize-sibling-calls)
else()
  go_without("The OpenCL headers are missing, so OpenCL will not be seen.")
endif()

find_path(gles_HEADERS GLES3/gl32.h)
find_path(egl_HEADERS EGL/egl.h)
find_file(gl_REGISTRY gl.xml PATHS /usr/share /usr/local/share PATH_SUFFIXES khronos-api)
find_program(generating_PYTHON python3 HINTS /usr/bin)
if(gles_HEADERS AND egl_HEADERS AND gl_REGISTRY AND generating_PYTHON)
  set(generated ${CMAKE_BINARY_DIR}/generated)
  add_custom_command(OUTPUT ${generated}/gles_wrappers.c ${generated}/gles_ids.h
                     COMMAND ${generating_PYTHON} ${CMAKE_CURRENT_LIST_DIR}/gles_wrappers.py ${gl_REGISTRY} ${generated}
                     DEPENDS ${CMAKE_CURRENT_LIST_DIR}/gles_wrappers.py ${gl_REGISTRY} VERBATIM)
  device_library(whyslow-gles gles src/agent/loaded.c ${generated}/gles_wrappers.c)
  target_include_directories(whyslow-gles PRIVATE ${generated})
  target_include_directories(whyslow-gles SYSTEM PRIVATE ${gles_HEADERS} ${egl_HEADERS})
  target_link_options(whyslow-gles PRIVATE -Wl,--version-script=${CMAKE_SOURCE_DIR}/src/agent/exports.map)
  # Thousands of like functions, which would otherwise take longer than all the rest.
  set_source_files_properties(${generated}/gles_wrappers.c PROPERTIES COMPILE_OPTIONS
                              "-O1;-foptimize-sibling-calls;-fno-inline;-g1;-Wno-missing-prototypes;-Wno-conversion")
else()
  go_without("The GL ES or EGL headers, Khronos's gl.xml or Python is missing, so --gl will not work.")
endif()
