#include "symbols/source_code.h"

#include "base/file.h"
#include "base/text.h"

#include <unistd.h>

static bool has_name_of_source(const char *path) {
    static const char extensions[] = " c cc cp cpp cxx c++ cppm ixx h hh hp hpp hxx h++ i ii inc inl ipp tcc "
                                     "tpp txx impl def m mm cu cuh cl hip ispc s sx asm"
                                     " y yy l ll rl re py pyx pxd pxi rs go zig d di f for f77 f90 f95 f03 "
                                     "f08 adb ads pas pp swift nim cr ml hs jl v odin vala cob ";
    const char *dot = strrchr(path_name(path), '.');
    if (!dot) /* as the headers of C++ and Eigen */
        return strstr(path, "/include/");
    AUTO_FREE char *word = format_text(" %s ", dot + 1);
    return !strchr(dot, ' ') && strcasestr(extensions, word);
}

int open_source_code(const char *path) {
    AUTO_FREE char *real_path = realpath(path, NULL);
    int fd = real_path ? open_regular(real_path) : -1;
    char start[128] = "";
    if (fd < 0 || has_name_of_source(real_path))
        return fd;
    if (read(fd, start, sizeof start - 1) > 0)
        start[strcspn(start, "\n")] = 0;
    if (!starts_with(start, "#!") || !strstr(start, "python") || lseek(fd, 0, SEEK_SET))
        close_fd(&fd);
    return fd;
}
