// The stand-in for NVIDIA's driver. It refuses what the driver's documentation forbids, and does a stream's
// work only when that is waited for.
//
// SEQ_EMULATED_GPU may describe another device, as in "count=2 capability=7.5 megabytes=20".
#include "emulator/emulator.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SHARED_BYTES = 48 << 10, MULTIPROCESSOR_THREADS = 256, MOST_DEVICES = 8, MEGABYTE = 1 << 20 };

struct CUctx_st {
  int retained;
};

struct CUfunc_st {
  const SeqGpuKernel *kernel;
  int shared_bytes;
};

struct CUmod_st {
  const SeqGpuCode *code;
  struct CUfunc_st functions[];
};

typedef enum { UPLOAD, DOWNLOAD, COPY, FILL, LAUNCH, AWAIT } JobKind;

typedef struct Job {
  JobKind kind;
  CUdeviceptr address;
  const void *from;
  void *to;
  CUdeviceptr source;
  size_t bytes;
  uint32_t word;
  Grid grid;
  SeqLaunch *launch;
  CUstream other;
  uint64_t other_jobs; // that must be done first
  struct Job *next;
} Job;

struct CUstream_st {
  Job *first, *last;
  uint64_t queued, done;
};

struct CUevent_st {
  CUstream stream;
  uint64_t jobs;
};

static struct {
  bool is_started, is_misdescribed;
  double count, capability, version, multiprocessors, shared_bytes, megabytes;
  size_t allocated;
  struct CUctx_st contexts[MOST_DEVICES];
  const char *fault; // once a launch has failed
} device;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local CUcontext current;

static CUresult valid_if(bool is_valid) { return is_valid ? SEQ_CUDA_SUCCESS : SEQ_CUDA_ERROR_INVALID_VALUE; }
static CUresult made(const void *handle) { return handle ? SEQ_CUDA_SUCCESS : SEQ_CUDA_ERROR_OUT_OF_MEMORY; }

// The device

// Three multiprocessors divide few sizes evenly.
static bool read_settings(const char *text) {
  const struct {
    const char *key;
    double *value, usual;
  } settings[] = {{"count=", &device.count, 1},
                  {"capability=", &device.capability, 9},
                  {"cuda=", &device.version, 13},
                  {"multiprocessors=", &device.multiprocessors, 3},
                  {"shared=", &device.shared_bytes, 227 << 10},
                  {"megabytes=", &device.megabytes, 4096}};
  enum { COUNT = sizeof settings / sizeof *settings };
  for (int i = 0; i < COUNT; i++) *settings[i].value = settings[i].usual;
  for (char *end = NULL; *(text += strspn(text, " ")); text = end) {
    int i = 0;
    while (i < COUNT && strncmp(text, settings[i].key, strlen(settings[i].key)) != 0) i++;
    if (i == COUNT) return false;
    text += strlen(settings[i].key);
    *settings[i].value = strtod(text, &end);
    if (end == text || !(*settings[i].value >= 0 && *settings[i].value < 1e6)) return false;
  }
  return device.count <= MOST_DEVICES && device.multiprocessors >= 1 &&
         device.multiprocessors <= MOST_BLOCKS / 2.0 && device.shared_bytes >= DEFAULT_SHARED_BYTES;
}

static CUresult cuInit(unsigned flags) {
  const char *text = getenv("SEQ_EMULATED_GPU");
  device.is_misdescribed = !read_settings(text ? text : "");
  device.is_started = device.count >= 1;
  return flags || device.is_misdescribed ? SEQ_CUDA_ERROR_INVALID_VALUE
         : device.is_started             ? SEQ_CUDA_SUCCESS
                                         : SEQ_CUDA_ERROR_NO_DEVICE;
}

static int tenths(double number) { return (int)((number * 10) + 0.5); }

static CUresult cuDriverGetVersion(int *version) {
  *version = (tenths(device.version) / 10 * 1000) + (tenths(device.version) % 10 * 10);
  return SEQ_CUDA_SUCCESS;
}

static CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == SEQ_CUDA_ERROR_LAUNCH_FAILED ? device.fault
          : device.is_misdescribed
              ? "SEQ_EMULATED_GPU takes count, capability, cuda, multiprocessors, shared and "
                "megabytes, as in count=2, and shared from 49152 on"
              : "the emulator refuses a call";
  return SEQ_CUDA_SUCCESS;
}

static CUresult for_device(CUdevice which) {
  return device.is_started ? valid_if(which >= 0 && which < device.count) : SEQ_CUDA_ERROR_NOT_INITIALIZED;
}

static CUresult cuDeviceGetCount(int *count) {
  *count = (int)device.count;
  return for_device(0);
}

static CUresult cuDeviceGet(CUdevice *found, int ordinal) { return for_device(*found = ordinal); }

static CUresult cuDeviceGetName(char *name, int room, CUdevice which) {
  snprintf(name, (size_t)room, "emulated GPU %d", which);
  return for_device(which);
}

static CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice which) {
  switch (attribute) {
  case SEQ_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = (int)device.multiprocessors; break;
  case SEQ_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: *value = MULTIPROCESSOR_THREADS; break;
  case SEQ_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = tenths(device.capability) / 10; break;
  case SEQ_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = tenths(device.capability) % 10; break;
  case SEQ_CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH: *value = 1; break;
  case SEQ_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: *value = (int)device.shared_bytes; break;
  default: return SEQ_CUDA_ERROR_INVALID_VALUE;
  }
  return for_device(which);
}

static CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice which) {
  if (for_device(which) == SEQ_CUDA_SUCCESS) (*context = &device.contexts[which])->retained++;
  return for_device(which);
}

// The last release destroys the context, and any fault with it.
static CUresult cuDevicePrimaryCtxRelease(CUdevice which) {
  if (for_device(which) != SEQ_CUDA_SUCCESS || !device.contexts[which].retained)
    return SEQ_CUDA_ERROR_INVALID_CONTEXT;
  if (!--device.contexts[which].retained) device.fault = NULL;
  return SEQ_CUDA_SUCCESS;
}

static CUresult cuCtxGetCurrent(CUcontext *context) {
  *context = current;
  return for_device(0);
}

static CUresult cuCtxSetCurrent(CUcontext context) {
  current = context;
  return for_device(0);
}

// All other calls need a context on their own thread, and take turns.

static void unlock(const bool *is_held) {
  if (*is_held) pthread_mutex_unlock(&lock);
}

#define IN_CONTEXT()                                                                                         \
  if (!current || !current->retained) return SEQ_CUDA_ERROR_INVALID_CONTEXT;                                 \
  __attribute__((cleanup(unlock))) const bool is_held = pthread_mutex_lock(&lock) == 0

// Modules

// The image is a model's SeqGpuCode, in place of PTX.
static CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  IN_CONTEXT();
  const SeqGpuCode *code = image;
  *module = malloc(sizeof **module + ((size_t)code->kernel_count * sizeof(struct CUfunc_st)));
  if (*module) (*module)->code = code;
  for (int32_t i = 0; *module && i < code->kernel_count; i++)
    (*module)->functions[i] = (struct CUfunc_st){&code->kernels[i], DEFAULT_SHARED_BYTES};
  return made(*module);
}

static CUresult cuModuleUnload(CUmodule module) {
  IN_CONTEXT();
  free(module);
  return SEQ_CUDA_SUCCESS;
}

static CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
  IN_CONTEXT();
  for (*function = module->functions; *function < module->functions + module->code->kernel_count; ++*function)
    if (!strcmp((*function)->kernel->name, name)) return SEQ_CUDA_SUCCESS;
  return SEQ_CUDA_ERROR_NOT_FOUND;
}

static CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  IN_CONTEXT();
  function->shared_bytes = value;
  return valid_if(attribute == SEQ_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
                  value <= device.shared_bytes);
}

// Streams

static void drain(CUstream stream, uint64_t jobs);

static void run_job(const Job *job) {
  switch (job->kind) {
  case UPLOAD:
  case FILL: seq_emulated_store(job->address, job->from, job->word, job->bytes); break;
  case DOWNLOAD: seq_emulated_fetch(job->to, job->address, job->bytes); break;
  case COPY: seq_emulated_copy(job->address, job->source, job->bytes); break;
  case LAUNCH: device.fault = seq_run_grid(job->grid, job->launch); break;
  case AWAIT: drain(job->other, job->other_jobs); break;
  }
}

static void drain(CUstream stream, uint64_t jobs) {
  for (; stream->done < jobs; stream->done++) {
    Job *job = stream->first;
    stream->first = job->next;
    if (!device.fault) run_job(job);
    free(job->launch);
    free(job);
  }
}

static CUresult enqueue(CUstream stream, Job description) {
  Job *job = malloc(sizeof *job);
  if (!job) {
    free(description.launch);
    return SEQ_CUDA_ERROR_OUT_OF_MEMORY;
  }
  *job = description;
  *(stream->first ? &stream->last->next : &stream->first) = job;
  stream->last = job;
  stream->queued++;
  return SEQ_CUDA_SUCCESS;
}

static CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  IN_CONTEXT();
  if (flags > SEQ_CU_STREAM_NON_BLOCKING) return SEQ_CUDA_ERROR_INVALID_VALUE;
  return made(*stream = calloc(1, sizeof **stream));
}

static CUresult cuStreamSynchronize(CUstream stream) {
  IN_CONTEXT();
  drain(stream, stream->queued);
  return device.fault ? SEQ_CUDA_ERROR_LAUNCH_FAILED : SEQ_CUDA_SUCCESS;
}

static CUresult cuStreamDestroy(CUstream stream) {
  CUresult result = cuStreamSynchronize(stream);
  free(stream);
  return result;
}

static CUresult cuEventCreate(CUevent *event, unsigned flags) {
  IN_CONTEXT();
  return flags & ~(unsigned)SEQ_CU_EVENT_DISABLE_TIMING ? SEQ_CUDA_ERROR_INVALID_VALUE
                                                        : made(*event = calloc(1, sizeof **event));
}

static CUresult cuEventDestroy(CUevent event) {
  IN_CONTEXT();
  free(event);
  return SEQ_CUDA_SUCCESS;
}

static CUresult cuEventRecord(CUevent event, CUstream stream) {
  IN_CONTEXT();
  *event = (struct CUevent_st){stream, stream->queued};
  return SEQ_CUDA_SUCCESS;
}

static CUresult cuEventSynchronize(CUevent event) {
  IN_CONTEXT();
  if (event->stream) drain(event->stream, event->jobs);
  return device.fault ? SEQ_CUDA_ERROR_LAUNCH_FAILED : SEQ_CUDA_SUCCESS;
}

static CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  IN_CONTEXT();
  return flags || !event->stream
             ? valid_if(!flags)
             : enqueue(stream, (Job){AWAIT, .other = event->stream, .other_jobs = event->jobs});
}

// Memory

static CUresult cuMemGetInfo(size_t *left, size_t *all) {
  IN_CONTEXT();
  *all = (size_t)(device.megabytes * MEGABYTE);
  *left = *all - device.allocated;
  return SEQ_CUDA_SUCCESS;
}

static CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  IN_CONTEXT();
  if (!bytes) return SEQ_CUDA_ERROR_INVALID_VALUE;
  bytes = (bytes + sizeof(uint32_t) - 1) / sizeof(uint32_t) * sizeof(uint32_t);
  *address = (double)device.allocated + (double)bytes <= device.megabytes * MEGABYTE
                 ? seq_emulated_allocate(bytes)
                 : 0;
  if (*address) device.allocated += bytes;
  return *address ? SEQ_CUDA_SUCCESS : SEQ_CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult cuMemFree(CUdeviceptr address) {
  IN_CONTEXT();
  size_t bytes = seq_emulated_free(address);
  device.allocated -= bytes;
  return valid_if(bytes);
}

static CUresult cuMemAllocHost(void **data, size_t bytes) {
  IN_CONTEXT();
  if (!bytes) return SEQ_CUDA_ERROR_INVALID_VALUE;
  *data = (double)bytes <= device.megabytes * MEGABYTE ? malloc(bytes) : NULL;
  if (*data) memset(*data, 0xff, bytes);
  return made(*data);
}

static CUresult cuMemFreeHost(void *data) {
  IN_CONTEXT();
  free(data);
  return SEQ_CUDA_SUCCESS;
}

static CUresult enqueue_transfer(CUstream stream, Job job) {
  IN_CONTEXT();
  return seq_emulated_holds(job.address, job.bytes) ? enqueue(stream, job) : SEQ_CUDA_ERROR_INVALID_VALUE;
}

static CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
  return enqueue_transfer(stream, (Job){UPLOAD, to, from, .bytes = bytes});
}

static CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return enqueue_transfer(stream, (Job){DOWNLOAD, from, .to = to, .bytes = bytes});
}

static CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return seq_emulated_holds(from, bytes)
             ? enqueue_transfer(stream, (Job){COPY, to, .source = from, .bytes = bytes})
             : SEQ_CUDA_ERROR_INVALID_VALUE;
}

static CUresult cuMemsetD32Async(CUdeviceptr to, unsigned word, size_t count, CUstream stream) {
  return enqueue_transfer(stream, (Job){FILL, to, .bytes = count * sizeof(uint32_t), .word = word});
}

// Launches

// `others` is the product of the sizes along the second and third axes, which no kernel uses.
static CUresult enqueue_launch(CUfunction function, Grid grid, unsigned others, CUstream stream,
                               void **parameters) {
  IN_CONTEXT();
  grid.kernel = function->kernel;
  if (others != 1 || !grid.blocks || grid.blocks > MOST_BLOCKS ||
      grid.threads != (unsigned)grid.kernel->warps * SEQ_WARP ||
      grid.shared_bytes > (unsigned)function->shared_bytes)
    return SEQ_CUDA_ERROR_INVALID_VALUE;
  if (grid.is_cooperative && grid.blocks > device.multiprocessors)
    return SEQ_CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE;
  size_t bytes = sizeof(SeqLaunch) + ((size_t)grid.kernel->word_count * sizeof(uint64_t));
  SeqLaunch *copy = malloc(bytes);
  return copy ? enqueue(stream, (Job){LAUNCH, .grid = grid, .launch = memcpy(copy, parameters[0], bytes)})
              : made(copy);
}

static CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned blocks_y, unsigned blocks_z,
                               unsigned threads, unsigned threads_y, unsigned threads_z,
                               unsigned shared_bytes, CUstream stream, void **parameters, void **extra) {
  return extra ? SEQ_CUDA_ERROR_INVALID_VALUE
               : enqueue_launch(function, (Grid){NULL, blocks, threads, shared_bytes, false},
                                blocks_y * blocks_z * threads_y * threads_z, stream, parameters);
}

static CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned blocks, unsigned blocks_y,
                                          unsigned blocks_z, unsigned threads, unsigned threads_y,
                                          unsigned threads_z, unsigned shared_bytes, CUstream stream,
                                          void **parameters) {
  return enqueue_launch(function, (Grid){NULL, blocks, threads, shared_bytes, true},
                        blocks_y * blocks_z * threads_y * threads_z, stream, parameters);
}

void *seq_gpu_emulator(const char *name) {
#define AS_CALL(call, ...) .call = call, // NOLINT(bugprone-macro-parentheses)
#define AS_NAME(call, suffix, ...) {#call #suffix, offsetof(SeqDriver, call)},
  static const SeqDriver calls = {SEQ_DRIVER_CALLS(AS_CALL)};
  static const struct {
    const char *name;
    size_t offset;
  } names[] = {SEQ_DRIVER_CALLS(AS_NAME)};
  void *function = NULL;
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (!strcmp(name, names[i].name))
      memcpy((void *)&function, (const char *)&calls + names[i].offset, sizeof function);
  return function;
}
