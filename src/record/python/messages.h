/* What an agent in a Python process sends. A result of false means that the message makes no sense. */
#pragma once
#include "channel/channel.h"
#include "record/recorder.h"

void python_on_start(struct recorder *recorder, struct thread *thread, const struct message *message);
/* Takes the part of a sample's body that comes before its registers. Also false if it is not wanted. */
bool python_on_sample(struct recorder *recorder, struct thread *thread, struct cursor *body,
                      struct raw_sample *sample);
bool python_on_reading(struct recorder *recorder, struct thread *thread, const struct message *message);

/* Whether the agents sample every thread that may run, so that perf need not. */
bool python_agents_sample_all(const struct recorder *recorder);
