# The libraries that Debian does not package for MinGW, from the sources that scripts/install-windows-sources unpacks.
set(WHYSLOW_WINDOWS_SOURCES ${CMAKE_SOURCE_DIR}/build/windows-sources CACHE PATH "Where the libraries' sources are")
set(from ${WHYSLOW_WINDOWS_SOURCES})
set(headers ${CMAKE_BINARY_DIR}/library-headers)
if(NOT EXISTS ${from}/complete OR NOT EXISTS /usr/include/Zycore)
  message(FATAL_ERROR "The libraries' sources are missing. `make cross TARGET=windows` fetches them.")
endif()

# Other people's code is built without our warnings.
function(foreign_library name)
  add_library(${name} STATIC ${ARGN})
  set_target_properties(${name} PROPERTIES COMPILE_OPTIONS "-Werror=implicit-function-declaration;-Wno-attributes;-ffunction-sections")
  target_include_directories(${name} SYSTEM PUBLIC ${headers})
endfunction()

file(COPY /usr/include/Zycore ${from}/elfutils/libelf/elf.h ${from}/elfutils/libelf/libelf.h ${from}/elfutils/libelf/gelf.h
          ${from}/elfutils/libdw/dwarf.h DESTINATION ${headers})
file(COPY ${from}/elfutils/libdw/libdw.h DESTINATION ${headers}/elfutils)
file(COPY ${from}/libiberty/include/ DESTINATION ${headers}/libiberty FILES_MATCHING REGEX "/(demangle|libiberty|ansidecl).h$")

file(GLOB sources ${from}/zydis/src/*.c)
list(FILTER sources EXCLUDE REGEX "Encoder")
foreign_library(zydis ${sources})
target_include_directories(zydis SYSTEM PUBLIC ${from}/zydis/include PRIVATE ${from}/zydis/src)
target_compile_definitions(zydis PUBLIC ZYDIS_STATIC_BUILD ZYCORE_STATIC_BUILD PRIVATE ZYAN_NO_LIBC)

file(GLOB sources ${from}/capstone/*.c ${from}/capstone/arch/ARM/*.c ${from}/capstone/arch/AArch64/*.c)
foreign_library(capstone ${sources})
target_include_directories(capstone SYSTEM PUBLIC ${from}/capstone/include)
target_compile_definitions(capstone PRIVATE CAPSTONE_HAS_ARM CAPSTONE_HAS_ARM64 CAPSTONE_USE_SYS_DYN_MEM)

set(sources cp-demangle rust-demangle safe-ctype)
list(TRANSFORM sources REPLACE ".+" "${from}/libiberty/libiberty/\\0.c")
foreign_library(iberty ${sources})
target_include_directories(iberty PRIVATE ${from}/libiberty/include)
target_compile_definitions(iberty PRIVATE HAVE_STDLIB_H HAVE_STRING_H HAVE_LIMITS_H)

set(glibc ${CMAKE_BINARY_DIR}/elfutils-headers)
foreach(header byteswap.h endian.h error.h libintl.h sys/mman.h)
  file(CONFIGURE OUTPUT ${glibc}/${header} CONTENT "")
endforeach()
file(COPY /usr/include/ar.h DESTINATION ${glibc})
file(CONFIGURE OUTPUT ${glibc}/sys/cdefs.h CONTENT "#define __BEGIN_DECLS\n#define __END_DECLS\n")
configure_file(${CMAKE_CURRENT_LIST_DIR}/elfutils_config.h ${glibc}/config.h COPYONLY)
file(GLOB sources ${from}/elfutils/libelf/*.c ${from}/elfutils/libdw/*.c ${from}/elfutils/lib/next_prime.c
     ${from}/elfutils/libdwelf/dwelf_dwarf_gnu_debugaltlink.c)
# What writes files, or needs the other libraries of elfutils.
list(FILTER sources EXCLUDE REGEX "/elf[0-9]*_(update|checksum)|/gelf_(update|checksum)|/nlist|[_/]cfi|getcfi|/[cf][id]e\\.c|frame-cache|dwarf_frame_|getsrc_file")
file(CONFIGURE OUTPUT ${glibc}/no_frames.c CONTENT "void __libdw_destroy_frame_cache(void *cache) {}\n")
foreign_library(dw ${sources} ${glibc}/no_frames.c)
target_include_directories(dw PRIVATE ${glibc} ${from}/elfutils/lib ${from}/elfutils/libelf ${from}/elfutils/libdw
                           ${from}/elfutils/libdwelf ${from}/elfutils/libebl)
target_compile_definitions(dw PUBLIC uid_t=int gid_t=int PRIVATE HAVE_CONFIG_H)
target_link_libraries(dw PUBLIC z pthread)
