/* Shares the few breakpoints among the wanted functions. A name gets all that it needs, or none. */
#pragma once
#include "record/hooks/breakpoints.h"
#include "record/hooks/hook_link.h"

/* One breakpoint may have several. */
enum breakpoint_role { SEES_RETURN_SITE = 1, SEES_START = 2, SEES_PIECE_START = 4, SEES_RETURN = 8 };

struct planned_breakpoint {
    uint64_t address;
    size_t name;
    unsigned roles;
    const char *module_path;
};

struct placed_module {
    const struct module_plan *plan;
    uint64_t bias;
};

struct breakpoint_plan {
    ARRAY(struct placed_module) modules;
    ARRAY(struct planned_breakpoint) breakpoints;
};

/* For the modules that the process has now. What is found and refused goes to the link's wanted functions. */
void breakpoint_plan_init(struct hook_link *link, pid_t pid, struct breakpoint_plan *plan);
void breakpoint_plan_deinit(struct breakpoint_plan *plan);
