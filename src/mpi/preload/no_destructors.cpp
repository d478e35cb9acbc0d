// A program may call MPI from a handler of `exit` or a static destructor that runs after those of this library would.
// So none of its static objects is ever destroyed: the compiler registers their destructors through this function.

// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming): the ABI names it
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/, void* /*library*/) { return 0; }
