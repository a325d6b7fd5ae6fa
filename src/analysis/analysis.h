/* Says why a run is slow: fills in a profile's findings, what each stage mostly does, and the warnings about
 * the measurement that follow from those. docs/causes.md has the rules. */
#pragma once
#include "capture/capture.h"
#include "profile/profile.h"

void analyze(const struct capture *capture, struct profile *profile);
/* By what they may save. But a large specific cause is moved up past plain work, and all that is behind that.
 */
void rank_findings(struct profile *profile);
