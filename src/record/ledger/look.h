/* One look at one thread, through its files in /proc. The watcher decides when. */
#pragma once
#include "record/recorder.h"

enum sight { SIGHT_GONE, SIGHT_ENDED, SIGHT_SAME, SIGHT_CHANGED };

enum sight watch_look(struct recorder *recorder, struct thread *thread);
/* Reads what changes slowly, and writes the ledger. */
void watch_take_snapshot(struct recorder *recorder, struct thread *thread, uint64_t now);

/* After its id has changed. */
void watcher_reopen(struct watcher *watcher, struct thread *thread);
/* A process that has ended keeps its counts until its parent has waited for it. */
void watcher_read_last_counts(struct tasks *tasks, struct thread *thread);
bool watch_read_counts(struct watcher *watcher, struct thread *thread, struct scheduler_counts *counts);
bool watch_is_running(struct watcher *watcher, struct thread *thread);
