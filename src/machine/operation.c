#include "machine/operation.h"

struct operation decode_operation(const struct arch *arch, struct span bytes, uint64_t address) {
    return (arch->link_register ? arm_operation : x86_operation)(arch, bytes, address);
}

void format_operation(const struct arch *arch, struct span bytes, uint64_t address, struct buffer *text) {
    (arch->link_register ? arm_format : x86_format)(arch, bytes, address, text);
}
