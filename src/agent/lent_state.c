/* The state of whyslow.h, for the program's libraries to bind to. A plugin's own would be lost at dlclose,
 * and each reload would map the memory and take blocks anew. */
#define WHYSLOW_UNMARKED_
#define WHYSLOW_WARNINGS_
#define whyslow_switch_1_ whyslow_unlent_ /* each library keeps its own, which is where a recorder looks */
#include <whyslow.h>
