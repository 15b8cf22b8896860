/* A module with a loader of its own, as a Python extension is. Its destructor launches once more. */
#include "scenario.h"

static cl_kernel farewell;

static void work(void) {
    launch_and_wait("first", 10);
    farewell = new_kernel("second");
}

int plug_in_main(void) { return run_scenario("work", (struct scenario[]){SCENARIO(work), {0}}); }

__attribute__((destructor)) static void unload(void) {
    if (getenv("LAUNCH_AT_UNLOAD")) SHOW(launch(queue, farewell, NULL, NULL));
}
