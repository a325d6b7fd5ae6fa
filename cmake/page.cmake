# Embeds the page's script and style, and the libraries that it uses, with their licences. Nothing is run for this
# but CMake: Debian's packages have the libraries ready to use.
function(find_page_library name file)
  find_path(${name}_FOLDER ${file} PATHS /usr/share/nodejs/${name} /usr/lib/node_modules/${name} NO_DEFAULT_PATH)
  find_file(${name}_LICENCE NAMES LICENSE copyright PATHS ${${name}_FOLDER} /usr/share/doc/node-${name} NO_DEFAULT_PATH)
  if(NOT ${name}_FOLDER OR NOT ${name}_LICENCE)
    message(FATAL_ERROR "The JavaScript library ${name}, or its licence, is missing. `scripts/install-packages build` "
                        "installs what the build needs. For a copy elsewhere, give CMake -D${name}_FOLDER=DIR.")
  endif()
endfunction()
find_page_library(d3-array dist/d3-array.min.js)
find_page_library(prismjs components/prism-core.min.js)

set(page_libraries core clike c cpp go rust python)
list(TRANSFORM page_libraries REPLACE ".+" "${prismjs_FOLDER}/components/prism-\\0.min.js")
list(APPEND page_libraries ${d3-array_FOLDER}/dist/d3-array.min.js)
set(page_licences ${d3-array_LICENCE} ${prismjs_LICENCE})
set(page_folder ${CMAKE_SOURCE_DIR}/src/report/page/web)
file(GLOB_RECURSE page_sources CONFIGURE_DEPENDS ${page_folder}/*.js ${page_folder}/*.css)
set(page_assets ${CMAKE_BINARY_DIR}/generated/page_assets.html)

add_custom_command(OUTPUT ${page_assets}
                   COMMAND ${CMAKE_COMMAND} "-DSOURCES=${page_sources}" "-DLIBRARIES=${page_libraries}"
                           "-DLICENCES=${page_licences}" -DOUTPUT=${page_assets} -P ${CMAKE_CURRENT_LIST_DIR}/join_page.cmake
                   DEPENDS ${page_sources} ${page_libraries} ${page_licences} ${CMAKE_CURRENT_LIST_DIR}/join_page.cmake
                   VERBATIM)
set_source_files_properties(src/report/page/document.c PROPERTIES OBJECT_DEPENDS ${page_assets}
                            COMPILE_DEFINITIONS "PAGE_ASSETS=\"${page_assets}\"")
