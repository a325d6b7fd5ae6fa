/* One function's kept code, instruction by instruction, with its cost, its loops and what replays saw. */
#pragma once
#include "analysis/instruction_costs.h"
#include "profile/ranking.h"

struct annotated_instruction {
    uint64_t address;
    const char *assembly;
    const char *file, *source; /* the annotated function's own line: for inlined code, that of the call */
    uint32_t line;
    const char *inlined; /* the function that it comes from, or "" */
    bool is_foreign;     /* it belongs to a function that the annotated one is inlined in */
    double raw_s;        /* of the samples that landed here */
    double own_s;        /* of those that are blamed on it */
    double below_s;      /* in what it calls, and in the kernel */
    double runs;         /* for each turn of its innermost loop; negative if unknown */
    const char *accesses;
    uint32_t depth;   /* of loops */
    uint32_t starts;  /* how many loops begin here */
    const char *loop; /* describes the innermost of those */
    bool is_in_hot_loop;
    uint32_t size;
};

struct annotated_line {
    const char *file, *source;
    uint32_t number;
    double raw_s, own_s, below_s, runs;
    bool has_code; /* false if the compiler has merged it into another, or has dropped it */
};

struct annotated_code {
    ARRAY(struct annotated_instruction) instructions;
    const char *host; /* the function that it is inlined in, or "" */
    double seconds;
    uint32_t module; /* the capture's */
};

struct annotation {
    uint32_t function;
    struct ranking callees;              /* the functions below it that have much time of their own */
    ARRAY(struct annotated_line) lines;  /* by file and number */
    ARRAY(struct annotated_code) copies; /* the costliest first; none if no code was kept */
};

/* What the annotations of all of a profile's functions rest on. */
struct code_evidence {
    const struct capture *capture;
    struct profile *profile;
    struct instruction_costs costs;
    struct sightings sightings;
};

void code_evidence_init(const struct capture *capture, struct profile *profile,
                        struct code_evidence *evidence);
void code_evidence_deinit(struct code_evidence *evidence);
#define AUTO_CODE_EVIDENCE __attribute__((cleanup(code_evidence_deinit))) struct code_evidence

/* Its text lives in the profile. */
void annotation_init(const struct code_evidence *evidence, uint32_t function, struct annotation *annotation);
void annotation_deinit(struct annotation *annotation);
