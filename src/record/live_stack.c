#include "record/live_stack.h"

#include "record/procfs.h"

enum { SMALLEST_WINDOW = 4096, LARGEST_WINDOW = 256 << 10 };

static void refill(struct stack_memory *memory, uint64_t address) {
    static uint8_t window[LARGEST_WINDOW];
    /* Recursion reads on where it left off, and gets ever larger windows. A large frame is jumped over. */
    bool continues = address - memory->address < memory->bytes.size + SMALLEST_WINDOW;
    size_t size = continues ? LESSER(GREATER(4 * memory->bytes.size, SMALLEST_WINDOW), LARGEST_WINDOW)
                            : SMALLEST_WINDOW;
    memory->address = address - LESSER(address, 128); /* saved registers lie just under a return address */
    memory->bytes = (struct span){
        window, process_read(((struct live_stack *)memory)->tid, memory->address, window, size)};
}

struct live_stack live_stack_of(pid_t tid) {
    return (struct live_stack){{.refill = refill}, tid};
}
