/* Takes a readable C++ or Rust name apart, for matching it and for making it fit. */
#pragma once

/* With each list of template arguments replaced, brackets and all. For the caller to free. */
char *name_with_templates_as(const char *name, const char *replacement);
/* Past the first namespace or class; NULL if there is none. */
const char *name_past_scope(const char *name);
