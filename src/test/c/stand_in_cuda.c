/* A strict stand-in for libcuda.so.1. Device memory is host memory, with every allocation tracked.
 * STAND_IN_FAIL=function:N makes the Nth call of that function fail. Leaks are printed at exit. */
#include "stand_in.h"

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, LAUNCH_FAILED = 719 };
enum { DEVICES = 2, MOST_BLOCKS = 256, MAJOR = 75, MINOR = 76, TEST_DOUBLE = 0x47470001 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct { char *start; size_t size; void *context; } blocks[MOST_BLOCKS];
static int contexts[DEVICES];
static __thread void *current;
static _Atomic int events, calls_of_failing;
_Atomic int stand_in_handles;

void *stand_in_context(void) { return current; }

int stand_in_fails(const char *function) {
  const char *plan = getenv("STAND_IN_FAIL");
  size_t length = strlen(function);
  return plan && !strncmp(plan, function, length) && plan[length] == ':' && ++calls_of_failing == atoi(plan + length + 1);
}

int stand_in_holds(const void *start, size_t size) {
  const char *from = start;
  int found = size == 0;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < MOST_BLOCKS && !found; i++)
    found = blocks[i].start && blocks[i].context == current && from >= blocks[i].start && from + size <= blocks[i].start + blocks[i].size;
  pthread_mutex_unlock(&lock);
  return found;
}

__attribute__((destructor)) static void report_leaks(void) {
  int live = 0;
  for (int i = 0; i < MOST_BLOCKS; i++) live += blocks[i].start != NULL;
  fprintf(stderr, "stand-in leaks: %d allocations, %d events, %d handles\n", live, events, stand_in_handles);
}

int cuInit(unsigned flags) { return flags ? INVALID_VALUE : setting("STAND_IN_INIT_STATUS", 0); }
int cuDriverGetVersion(int *version) { *version = 12060; return 0; }
int cuDeviceGetCount(int *count) { *count = DEVICES; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return index < 0 || index >= DEVICES ? INVALID_DEVICE : 0; }
int cuDeviceGetName(char *name, int length, int device) { snprintf(name, length, "GemmGuard stand-in %d", device); return 0; }

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  /* Device 1 is a Volta, which has neither TF32 nor BF16. */
  *value = attribute == MAJOR ? setting("STAND_IN_MAJOR", 8) - device : 0;
  return attribute == MAJOR || attribute == MINOR || attribute == TEST_DOUBLE ? 0 : INVALID_VALUE;
}

int cuDevicePrimaryCtxRetain(void **context, int device) { *context = &contexts[device]; contexts[device]++; return 0; }
int cuDevicePrimaryCtxRelease_v2(int device) { return contexts[device]-- > 0 ? 0 : INVALID_CONTEXT; }
int cuCtxGetCurrent(void **context) { *context = current; return 0; }
int cuCtxGetDevice(int *device) { *device = current ? (int *)current - contexts : -1; return current ? 0 : INVALID_CONTEXT; }
int cuCtxSetCurrent(void *context) { current = context; return 0; }
int cuCtxSynchronize(void) { return !current ? INVALID_CONTEXT : stand_in_fails("cuCtxSynchronize") ? LAUNCH_FAILED : 0; }

int cuMemAlloc_v2(uintptr_t *pointer, size_t size) {
  if (!current) return INVALID_CONTEXT;
  if (size == 0) return INVALID_VALUE;
  if (stand_in_fails("cuMemAlloc")) return OUT_OF_MEMORY;
  int status = OUT_OF_MEMORY;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < MOST_BLOCKS && status; i++) {
    if (blocks[i].start) continue;
    blocks[i].start = memset(malloc(size), 0xff, size);
    blocks[i].size = size;
    blocks[i].context = current;
    *pointer = (uintptr_t)blocks[i].start;
    status = 0;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

int cuMemFree_v2(uintptr_t pointer) {
  int status = INVALID_VALUE;
  pthread_mutex_lock(&lock);
  for (int i = 0; i < MOST_BLOCKS && status; i++) {
    if (blocks[i].start != (char *)pointer || blocks[i].context != current) continue;
    free(blocks[i].start);
    blocks[i].start = NULL;
    status = 0;
  }
  pthread_mutex_unlock(&lock);
  return status;
}

static int copy(const char *function, void *to, const void *from, const void *on_device, size_t size) {
  if (!stand_in_holds(on_device, size)) return INVALID_VALUE;
  if (stand_in_fails(function)) return LAUNCH_FAILED;
  memcpy(to, from, size);
  return 0;
}

int cuMemcpyHtoD_v2(void *to, const void *from, size_t size) { return copy("cuMemcpyHtoD", to, from, to, size); }
int cuMemcpyDtoH_v2(void *to, const void *from, size_t size) { return copy("cuMemcpyDtoH", to, from, from, size); }

int cuEventCreate(double **event, unsigned flags) {
  if (!current || flags) return INVALID_CONTEXT;
  if (stand_in_fails("cuEventCreate")) return OUT_OF_MEMORY;
  *event = calloc(1, sizeof **event);
  events++;
  return 0;
}

int cuEventRecord(double *event, void *stream) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  *event = now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
  return stream ? INVALID_VALUE : 0;
}

int cuEventSynchronize(double *event) { return *event ? 0 : INVALID_VALUE; }
int cuEventDestroy_v2(double *event) { free(event); events--; return 0; }

int cuEventElapsedTime(float *milliseconds, double *start, double *end) {
  /* A fixed answer lets a test see that the events' clock, and not the host's, was used. */
  *milliseconds = setting("STAND_IN_EVENT_MILLISECONDS", 0);
  if (*milliseconds == 0) *milliseconds = *end - *start;
  return *start && *end ? 0 : INVALID_VALUE;
}
