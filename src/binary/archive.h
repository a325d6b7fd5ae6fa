/* Android maps libraries straight from an APK, a zip file in which they are stored whole. Its loader calls
 * them ARCHIVE!/MEMBER, and so do we. */
#pragma once
#include "base/cursor.h"

#define ARCHIVE_SEPARATOR "!/"

struct archive_member {
    struct span name, bytes;
};

/* Both are false for a member that is compressed. */
bool archive_member_at(struct span archive, uint64_t offset, struct archive_member *member);
bool archive_member_named(struct span archive, const char *name, struct archive_member *member);
/* As open_regular, but for such a path it gives a copy of the member. */
int open_file_or_member(const char *path);
