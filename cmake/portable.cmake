# whyslow-record: static and small, for a board. It has no x86 decoder, since that is a shared library.
list(FILTER recording_sources EXCLUDE REGEX "src/(base/linux/libraries|machine/(blame|routine|operation|x86_(decode|operation)|replay/x86_[a-z]+|arm/.*_operation)|record/hooks/x86_patch)\\.c$")
add_executable(whyslow-record ${recording_sources} ${portable_sources} src/portable/wide_atomics.c)
target_include_directories(whyslow-record PRIVATE src include ${CMAKE_BINARY_DIR}/generated)
target_compile_definitions(whyslow-record PRIVATE DECODES_X86=0)
target_compile_options(whyslow-record PRIVATE -Os -ffunction-sections -fdata-sections -Wno-psabi)
target_link_options(whyslow-record PRIVATE -static -s -Wl,--gc-sections)
target_link_libraries(whyslow-record PRIVATE pthread)
