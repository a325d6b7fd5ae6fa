/* How the user can get better names for a module. */
#pragma once
#include "capture/names.h"
#include "capture/records.h"

struct remedy_request {
    const struct module_record *module;
    struct module_names *names;
    bool is_significant; /* worth a look through the package database */
};

/* Sets the remedy of each. */
void add_remedies(const struct remedy_request *requests, size_t count);
