/* Charges the work of pool threads to the stages that handed it out. Nothing records that, so it is inferred.
 *
 * At each sample of a worker, the candidates are the stages that other threads of its process are in, and
 * that wait for threads, run a pool's code, or run the worker's function themselves. jobs.h decides which
 * threads are workers. Among several candidates these decide: which one started the thread, calls that the
 * worker's stack shares with the stage, whose stack it refers to, which stages are open whenever that job
 * runs, and which ends just after it. */
#pragma once
#include "profile/stages/code_roles.h"

/* Needs each sample's own context. */
void charge_pool_work(struct stage_map *map, const struct stack_facts *facts);
