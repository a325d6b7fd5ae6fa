#include "channel/preload.h"

#include "channel/own_abi.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#define AMPLE_MEMORY ((rlim_t)64 << 30)

/* The buffers are small, since the caller may have little stack. */
enum { MOST_SEGMENTS = 18, MOST_SCRIPTS = 4, PIECE = 512, MOST_SEARCHED = 64 << 10 };

static struct inode_identity identity_of(const char *path) {
    struct stat status;
    return stat(path, &status) ? (struct inode_identity){0}
                               : (struct inode_identity){status.st_dev, status.st_ino};
}

static bool has_identity(const char *path, struct inode_identity identity) {
    struct inode_identity found = identity_of(path);
    return found.device == identity.device && found.inode == identity.inode;
}

void habitat_find(struct habitat *habitat) {
    *habitat = (struct habitat){identity_of(OWN_LOADER), identity_of("/proc/self/ns/pid"),
                                identity_of("/proc/self/ns/time")};
}

bool habitat_has_our_namespaces(const struct habitat *habitat) {
    return has_identity("/proc/self/ns/pid", habitat->pid_namespace) &&
           has_identity("/proc/self/ns/time", habitat->time_namespace);
}

static bool read_at(int fd, uint64_t offset, void *bytes, size_t size) {
    return pread(fd, bytes, size, (off_t)offset) == (ssize_t)size;
}

static uint64_t file_offset_of(const ElfW(Phdr) * segments, size_t count, uint64_t address) {
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && address - segments[i].p_vaddr < segments[i].p_filesz)
            return segments[i].p_offset + address - segments[i].p_vaddr;
    return 0;
}

static bool text_at_has(int fd, uint64_t offset, const char *part) {
    char text[64] = "";
    return pread(fd, text, sizeof text - 1, (off_t)offset) > 0 && strstr(text, part);
}

static bool file_has(int fd, uint64_t offset, uint64_t size, const char *part, size_t part_size) {
    char piece[PIECE];
    for (uint64_t done = 0; done < size && done < MOST_SEARCHED; done += sizeof piece - part_size) {
        ssize_t got = pread(fd, piece, sizeof piece, (off_t)(offset + done));
        if (got > 0 && memmem(piece, (size_t)got, part, part_size))
            return true;
    }
    return false;
}

/* A sanitizer has to be the first library, and the first to meet each thread. gcc links one as the first
 * library needed, and clang into the program, which then exports its hundreds of interceptors. */
static bool has_sanitizer(int fd, const ElfW(Phdr) * segments, size_t count, const ElfW(Phdr) * dynamic) {
    uint64_t strings = 0, strings_size = 0, first_needed = 0;
    ElfW(Dyn) entries[PIECE / sizeof(ElfW(Dyn))];
    for (uint64_t done = 0; done < dynamic->p_filesz && done < MOST_SEARCHED; done += sizeof entries) {
        ssize_t got = pread(fd, entries, sizeof entries, (off_t)(dynamic->p_offset + done));
        for (ssize_t i = 0; i < got / (ssize_t)sizeof *entries && entries[i].d_tag != DT_NULL; i++) {
            if (entries[i].d_tag == DT_STRTAB)
                strings = file_offset_of(segments, count, entries[i].d_un.d_ptr);
            else if (entries[i].d_tag == DT_STRSZ)
                strings_size = entries[i].d_un.d_val;
            else if (entries[i].d_tag == DT_NEEDED && !first_needed)
                first_needed = entries[i].d_un.d_val;
        }
    }
    return text_at_has(fd, strings + first_needed, "san.so") ||
           text_at_has(fd, strings + first_needed, "clang_rt.") ||
           file_has(fd, strings, strings_size, "__interceptor_", strlen("__interceptor_"));
}

static const char *obstacle_in_binary(const struct preload *preload, int fd) {
    ElfW(Ehdr) header;
    ElfW(Phdr) segments[MOST_SEGMENTS];
    if (!read_at(fd, 0, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != (IS_WIDE ? ELFCLASS64 : ELFCLASS32) || header.e_machine != OWN_MACHINE)
        return "it is not " OWN_ABI " binary";
    if (header.e_phnum > MOST_SEGMENTS ||
        !read_at(fd, header.e_phoff, segments, header.e_phnum * sizeof *segments))
        return "its program headers are too many, or cannot be read";
    const ElfW(Phdr) *loader = NULL, *dynamic = NULL;
    for (size_t i = 0; i < header.e_phnum; i++) {
        loader = segments[i].p_type == PT_INTERP ? &segments[i] : loader;
        dynamic = segments[i].p_type == PT_DYNAMIC ? &segments[i] : dynamic;
    }
    char path[256] = "";
    if (!loader || !dynamic)
        return "it is linked statically";
    if (loader->p_filesz >= sizeof path || !read_at(fd, loader->p_offset, path, (size_t)loader->p_filesz) ||
        !has_identity(path, preload->habitat.loader))
        return "it uses another C library";
    return has_sanitizer(fd, segments, header.e_phnum, dynamic) ? "it is built with a sanitizer" : NULL;
}

/* Replaces `path` with a script's interpreter. False if it is no script. */
static bool find_interpreter(int fd, char path[256]) {
    char line[256] = "";
    if (pread(fd, line, sizeof line - 1, 0) < 2 || line[0] != '#' || line[1] != '!')
        return false;
    const char *start = line + 2 + strspn(line + 2, " \t");
    size_t length = strcspn(start, " \t\n");
    memcpy(path, start, length);
    path[length] = 0;
    return true;
}

const char *preload_obstacle(const struct preload *preload, const char *program) {
    /* The loader complains aloud of a library that it cannot open. */
    if (faccessat(AT_FDCWD, preload->agent_path, R_OK, AT_EACCESS) || geteuid() != getuid() ||
        getegid() != getgid() || access(preload->channel_entry + strlen(CHANNEL_VARIABLE), R_OK | W_OK) ||
        !habitat_has_our_namespaces(&preload->habitat))
        return "it cannot reach whyslow's files";
    struct rlimit space, data;
    if (getrlimit(RLIMIT_AS, &space) || getrlimit(RLIMIT_DATA, &data) || space.rlim_cur < AMPLE_MEMORY ||
        data.rlim_cur < AMPLE_MEMORY)
        return "its memory is limited, and the agent would use some";
    char interpreter[256];
    for (int scripts = 0; scripts < MOST_SCRIPTS; scripts++, program = interpreter) {
        struct stat status;
        bool is_plain =
            !stat(program, &status) && S_ISREG(status.st_mode) && !(status.st_mode & (S_ISUID | S_ISGID));
        int fd = is_plain ? open(program, O_RDONLY | O_CLOEXEC) : -1;
        if (fd < 0)
            return "it is set-user-id, or cannot be read";
        bool is_script = find_interpreter(fd, interpreter);
        const char *obstacle = is_script ? NULL : obstacle_in_binary(preload, fd);
        close(fd);
        if (!is_script)
            return obstacle;
    }
    return "it is a script within scripts";
}

/* Linkers put notes just after the program headers. */
enum preload_need preload_need_without_agent(const char *program) {
    static const char note[] = "\10\0\0\0\0\0\0\0\1\0\0\0whyslow";
    struct stat status;
    int fd = !stat(program, &status) && S_ISREG(status.st_mode) ? open(program, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return PRELOAD_NOTHING;
    bool has_note = file_has(fd, 0, 4096, note, sizeof note);
    close(fd);
    return has_note ? PRELOAD_STAGES : PRELOAD_NOTHING;
}

size_t environment_count(char *const *environment) {
    size_t count = 0;
    while (environment && environment[count])
        count++;
    return count;
}

/* As the loader does, it takes the last. */
static const char *value_of(char *const *environment, const char *variable) {
    for (size_t i = environment_count(environment); i--;)
        if (!strncmp(environment[i], variable, strlen(variable)))
            return environment[i] + strlen(variable);
    return "";
}

static size_t needed_entry_size(const struct preload *preload, char *const *environment) {
    return sizeof PRELOAD_VARIABLE "::" + strlen(preload->agent_path) + strlen(preload->gl_path) +
           strlen(value_of(environment, PRELOAD_VARIABLE));
}

size_t preload_entry_size(const struct preload *preload, char *const *environment) {
    size_t size = needed_entry_size(preload, environment);
    return size < PRELOAD_ENTRY_SIZE ? size : PRELOAD_ENTRY_SIZE;
}

bool preload_extend(const struct preload *preload, enum preload_need need, char *const *environment,
                    char **extended, char *entry, size_t room) {
    const char *others = value_of(environment, PRELOAD_VARIABLE);
    if (!need || *value_of(environment, CHANNEL_VARIABLE) ||
        (need == PRELOAD_AGENT ? needed_entry_size(preload, environment) > room || strstr(others, "san.so")
                               : !*preload->stages_entry))
        return false;
    size_t count = environment_count(environment);
    for (size_t i = 0; i < count; i++)
        extended[i] = environment[i];
    if (need == PRELOAD_AGENT) {
        char *end = stpcpy(stpcpy(stpcpy(entry, PRELOAD_VARIABLE), preload->agent_path), ":");
        stpcpy(stpcpy(stpcpy(end, preload->gl_path), *preload->gl_path ? ":" : ""), others);
        extended[count++] = entry;
    }
    extended[count] = (char *)(need == PRELOAD_AGENT ? preload->channel_entry : preload->stages_entry);
    extended[count + 1] = NULL;
    return true;
}
