/* A program's top-level phases: the functions that `main` calls. Where one of them has nearly all the time
 * and divides it among several of its own, those take its place. */
#pragma once
#include "profile/stages/code_roles.h"

/* Fills in each stack's phase, from the roles. */
void find_phases(const struct profile *profile, struct stack_facts *facts);
