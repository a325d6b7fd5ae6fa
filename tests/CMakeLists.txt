add_executable(replay oracles/replay.c oracles/libdw_unwinder.c)
target_link_libraries(replay PRIVATE reporting)
add_executable(step oracles/step.c)
target_link_libraries(step PRIVATE recording)
if(NOT WHYSLOW_TESTS)
  # `make bench` asks for these by name.
  set_target_properties(replay step PROPERTIES EXCLUDE_FROM_ALL ON)
  return()
endif()

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE reporting)
  need_library(${name} cmocka cmocka.h)
endforeach()

# The tests compile these themselves, in many ways. Here they only meet the warnings and the linter.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c ../examples/*.c ../bench/*.c)
add_library(programs OBJECT ${programs})
