/* Most of OpenCV's functions open a trace region, whether or not tracing is on. The outermost one on each
 * thread is a stage's call. */
#include "agent/loaded.h"
#include "agent/opencv/opencv.h"
#include "agent/opencv/region_name.h"
#include "agent/stages.h"

/* As in opencv2/core/utils/trace.hpp. The inline destructor calls `destroy` if there are any flags. */
struct region {
    void *implementation;
    int flags;
};

struct region_location {
    void *extra;
    const char *name, *file;
    int line, flags;
};

enum { IS_FUNCTION = 1, IS_APPLICATION_CODE = 2 };
enum { IS_OUTERMOST = 1 << 29 }; /* ours, in a region's flags; OpenCV uses the lowest two */
enum { KNOWN_LOCATIONS = 1024 };

typedef void region_constructor(struct region *region, const struct region_location *location);
typedef void region_destructor(struct region *region);
INTERPOSES region_constructor whyslow_construct_region;
INTERPOSES region_destructor whyslow_destroy_region;
OPENCV_SYMBOL(whyslow_construct_region, CONSTRUCT_REGION);
OPENCV_SYMBOL(whyslow_destroy_region, DESTROY_REGION);

static region_constructor *real_constructor;
static region_destructor *real_destructor;
/* Not if the core library was linked with -Bsymbolic. Then nothing tells a pool's work from a user's call. */
static bool sees_every_region;
static uint64_t known_locations[KNOWN_LOCATIONS]; /* an address times WHYSLOW_NAMES_, plus its name's id */

static PER_THREAD struct {
    const struct region *region;
    struct whyslow_call_ call; /* has no ticket if the region is no stage */
} outermost;

void regions_on_unload(void) {
    if (!__atomic_exchange_n(&real_constructor, NULL, __ATOMIC_ACQ_REL))
        return;
    for (size_t i = 0; i < KNOWN_LOCATIONS; i++)
        WHYSLOW_STORE_(known_locations[i], 0);
}

static void construct_idle(struct region *region, const struct region_location *location) {
    (void)location;
    *region = (struct region){0};
}

static __attribute__((noinline)) region_constructor *find_real_functions(void) {
    struct definition constructor = loaded_definition(CONSTRUCT_REGION);
    if (!constructor.address)
        return construct_idle;
    WHYSLOW_STORE_(sees_every_region, constructor.is_interposable);
    WHYSLOW_STORE_(real_destructor, (region_destructor *)loaded_definition(DESTROY_REGION).address);
    WHYSLOW_STORE_(real_constructor, (region_constructor *)constructor.address);
    return (region_constructor *)constructor.address;
}

/* 0 if it is no stage. Among those are "parallel_for" and "parallel_for_body", which so hide what they run.
 */
static uint32_t name_id_of(const struct region_location *location) {
    uint64_t address = (uintptr_t)location,
             *slot = &known_locations[address / sizeof *location % KNOWN_LOCATIONS],
             known = WHYSLOW_LOAD_(*slot);
    if (known / WHYSLOW_NAMES_ == address)
        return known % WHYSLOW_NAMES_;
    char name[WHYSLOW_NAME_SIZE_];
    bool is_stage = region_name(location->name, name, sizeof name) && strcmp(name, "cv::parallel_for_") != 0;
    uint32_t id = is_stage ? whyslow_find_name_(whyslow_thread_1_.shared, name, WHYSLOW_REGION_) : 0;
    WHYSLOW_STORE_(*slot, address * WHYSLOW_NAMES_ + id);
    return id;
}

static __attribute__((noinline)) void construct_outermost(struct region *region,
                                                          const struct region_location *location,
                                                          region_constructor *construct) {
    construct(region, location);
    if (!WHYSLOW_LOAD_(sees_every_region) || !agent_records_stages())
        return;
    uint32_t id = name_id_of(location), site = whyslow_thread_1_.first_site + id;
    region->flags |= IS_OUTERMOST;
    outermost.region = region;
    outermost.call = id ? whyslow_open_call_(&site, "", WHYSLOW_REGION_) : (struct whyslow_call_){0};
}

void whyslow_construct_region(struct region *region, const struct region_location *location) {
    region_constructor *construct = WHYSLOW_LOAD_(real_constructor);
    if (!construct)
        construct = find_real_functions();
    if (outermost.region || (location->flags & (IS_FUNCTION | IS_APPLICATION_CODE)) != IS_FUNCTION)
        construct(region, location);
    else
        construct_outermost(region, location, construct);
}

void whyslow_destroy_region(struct region *region) {
    if (region == outermost.region) {
        if (agent.channel)
            whyslow_end_(outermost.call, WHYSLOW_REGION_);
        outermost.region = NULL;
    }
    region->flags &= ~IS_OUTERMOST;
    if (!region->flags)
        return;
    if (!WHYSLOW_LOAD_(real_constructor))
        find_real_functions();
    WHYSLOW_LOAD_(real_destructor)(region);
}
