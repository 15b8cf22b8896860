/* Marks ten frames. With an argument, it first starts the OpenCL library of that name. */
#include <accel_frame.h>
#include <unistd.h>

int main(int count, char **arguments) {
    if (count > 1) {
        void *library = dlopen(arguments[1], RTLD_NOW | RTLD_LOCAL);
        int (*get_platforms)(unsigned, void *, unsigned *) = library ? dlsym(library, "clGetPlatformIDs") : NULL;
        unsigned platforms;
        if (!get_platforms || get_platforms(0, NULL, &platforms)) return 1;
    }
    for (int mark = 0; mark <= 10; mark++) {
        accel_frame_mark();
        usleep(2000);
    }
    return 0;
}
