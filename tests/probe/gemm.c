/* Five matrix products through CLBlast, which makes and releases a kernel for each launch. */
#include "scenario.h"

#include <clblast_c.h>

enum { SIDE = 32 };

static void multiply(void) {
    static float ones[SIDE * SIDE];
    TIMES(SIDE * SIDE) ones[turn] = 1;
    cl_mem a = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones, NULL);
    cl_mem c = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof ones, ones, NULL);
    TIMES(5) OK(CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, SIDE, SIDE, SIDE, 1, a, 0,
                             SIDE, a, 0, SIDE, 1, c, 0, SIDE, &queue, NULL));
    OK(clEnqueueReadBuffer(queue, c, CL_TRUE, 0, sizeof ones, ones, 0, NULL, NULL));
    SHOW(ones[SIDE]);
}

int main(void) { return run_scenario("multiply", (struct scenario[]){SCENARIO(multiply), {0}}); }
