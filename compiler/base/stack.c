#include "base/stack.h"

#include <sched.h>
#include <stdio.h>

int count_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

bool start_on_deep_stack(pthread_t *thread, void *(*work)(void *), void *context) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, DEEP_STACK_BYTES);
  bool started = pthread_create(thread, &attributes, work, context) == 0;
  pthread_attr_destroy(&attributes);
  return started;
}

typedef struct {
  int (*work)(void *);
  void *context;
  int status;
} ThreadCall;

static void *run_call(void *argument) {
  ThreadCall *call = argument;
  call->status = call->work(call->context);
  return NULL;
}

int run_on_deep_stack(int (*work)(void *), void *context) {
  ThreadCall call = {work, context, 1};
  pthread_t thread;
  if (start_on_deep_stack(&thread, run_call, &call))
    pthread_join(thread, NULL);
  else
    fputs("seqc: error: out of memory\n", stderr);
  return call.status;
}
