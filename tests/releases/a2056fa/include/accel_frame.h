/* Frame marks for accel-exporter. Call accel_frame_mark() once a frame, always at the same point:
 *
 *     for (;;) {
 *         accel_frame_mark();
 *         process_frame();
 *     }
 *
 * There is nothing to link (before glibc 2.34: -ldl). Without the probe the call does nothing.
 * It may be made from any thread, in C, C++ or JNI code.
 *
 * SPDX-License-Identifier: Apache-2.0
 */
#ifndef ACCEL_FRAME_H
#define ACCEL_FRAME_H

#include <dlfcn.h>
#include <string.h>

typedef void (*accel_frame_function_)(void);

/* The probe may be preloaded, or loaded as an OpenCL layer, or bundled as libOpenCL.so. */
static inline accel_frame_function_ accel_frame_find_(void) {
    const char *const libraries[] = {NULL, "libaccel_probe.so", "libOpenCL.so", "libOpenCL.so.1"};
    accel_frame_function_ function = NULL;
    size_t index;
    for (index = 0; index < sizeof libraries / sizeof *libraries && !function; index++) {
        void *library = dlopen(libraries[index], RTLD_LAZY | RTLD_NOLOAD);
        void *symbol = library ? dlsym(library, "accel_probe_frame_mark") : NULL;
        if (symbol) {
            memcpy(&function, &symbol, sizeof function);
        } else if (library) {
            dlclose(library);
        }
    }
    dlerror();
    return function;
}

/* Says that one frame has ended and the next begins. */
static inline void accel_frame_mark(void) {
    static accel_frame_function_ found;
    static unsigned calls;
    accel_frame_function_ mark = __atomic_load_n(&found, __ATOMIC_ACQUIRE);
    if (!mark) {
        /* The probe may arrive later, with OpenCL: look again at the 2nd, 4th, 8th call and so on. */
        unsigned call = __atomic_add_fetch(&calls, 1u, __ATOMIC_RELAXED);
        if ((call & (call - 1u)) != 0u || (mark = accel_frame_find_()) == NULL) {
            return;
        }
        __atomic_store_n(&found, mark, __ATOMIC_RELEASE);
    }
    mark();
}

#endif
