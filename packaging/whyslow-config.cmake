# find_package(whyslow) gives whyslow::header, for target_link_libraries, and the program as whyslow::whyslow.
if(NOT TARGET whyslow::header)
  get_filename_component(whyslow_PREFIX "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
  add_library(whyslow::header INTERFACE IMPORTED)
  set_target_properties(whyslow::header PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${whyslow_PREFIX}/include")
  add_executable(whyslow::whyslow IMPORTED)
  set_target_properties(whyslow::whyslow PROPERTIES IMPORTED_LOCATION "${whyslow_PREFIX}/bin/whyslow")
endif()
