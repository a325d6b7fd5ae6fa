/* An instruction, reduced to how it moves and combines 64-bit numbers. The agent cannot load the recorder's
 * decoder into the program, and needs only what compilers put around a subtraction. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* x86-64. The general registers have their numbers in the encoding, and the vector registers follow. */
enum {
    RESULT_REGISTER = 0,
    STACK_REGISTER = 4,
    FRAME_REGISTER = 5,
    GENERAL_REGISTERS = 16,
    FLOAT_RESULT_REGISTER = 16,
    STEP_REGISTERS = 32,
    ABSENT_REGISTER = 0xff,
    KEPT_BY_CALLS = 0xf038,
    LONGEST_STEP = 24, /* what the decoder may read, even of nonsense */
};

enum action {
    ACTION_STOP, /* traps, jumps to a computed address, or is not known */
    ACTION_NONE,
    ACTION_SPOIL,    /* to = anything */
    ACTION_COPY,     /* to = from, perhaps converted between integer and double */
    ACTION_ADDRESS,  /* to = &from */
    ACTION_ADD,      /* to = left + from */
    ACTION_SUBTRACT, /* to = left - from */
    ACTION_SCALE,    /* to = left * from, or left / from */
    ACTION_PUSH,     /* from */
    ACTION_POP,      /* to */
    ACTION_LEAVE,
    ACTION_CALL,
    ACTION_JUMP,
    ACTION_BRANCH,
    ACTION_RETURN,
};

enum operand_kind { OPERAND_UNKNOWN, OPERAND_REGISTER, OPERAND_CONSTANT, OPERAND_MEMORY };

struct operand {
    uint8_t kind, base, index, scale; /* a register is its own base */
    bool is_thread_local;
    int64_t number; /* the constant, or the displacement */
};

struct step {
    enum action action;
    struct operand to, left, from;
    uintptr_t next, target; /* the target is 0 if it is computed */
    uint32_t also_spoiled;  /* a bit for each register */
    uint8_t more_words;     /* that a vector's store spoils, after the first */
    bool is_double;         /* of a copy: it is from a double to an integer */
};

struct step step_at(uintptr_t address);

/* Ours for cv::getTickCount calls this with the registers as they will be once it has returned. Only those
 * that calls keep are filled in. */
int64_t timers_read_clock(const uint64_t registers[GENERAL_REGISTERS], uintptr_t return_address);
