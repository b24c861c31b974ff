/* What the two stand-ins share. They test wiring, and say nothing about NVIDIA's arithmetic or speed. */
#include <stdlib.h>
#include <string.h>

extern _Atomic int stand_in_handles;
void *stand_in_context(void);
int stand_in_fails(const char *function);
int stand_in_holds(const void *start, size_t size);

static inline int setting(const char *name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }
