/* Built for another C library, as a program and as that system's libOpenCL.so.1. */
#ifdef LIBRARY
int clUnloadCompiler(void) { return 7; }
#else
int clUnloadCompiler(void);
int main(void) { return clUnloadCompiler(); }
#endif
