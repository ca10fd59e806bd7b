// The calls of NVIDIA's driver that a model makes. It is loaded when the model starts, so nothing of CUDA's
// is needed to build one. tests/gpu/toolkit_test.c holds each line here to cuda.h.
#pragma once

#include <stddef.h>

#ifndef CUDA_VERSION
typedef unsigned CUresult, CUdevice_attribute, CUfunction_attribute; // enums there
#endif
typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUevent_st *CUevent;

// A call whose parameters have changed keeps its old form under the plain name, and has the new under a
// suffix.
// clang-format off
#define SEQ_DRIVER_CALLS(X) \
  X(cuInit,                    ,    unsigned) \
  X(cuDriverGetVersion,        ,    int *) \
  X(cuGetErrorString,          ,    CUresult, const char **) \
  X(cuDeviceGetCount,          ,    int *) \
  X(cuDeviceGet,               ,    CUdevice *, int) \
  X(cuDeviceGetName,           ,    char *, int, CUdevice) \
  X(cuDeviceGetAttribute,      ,    int *, CUdevice_attribute, CUdevice) \
  X(cuDevicePrimaryCtxRetain,  ,    CUcontext *, CUdevice) \
  X(cuDevicePrimaryCtxRelease, _v2, CUdevice) \
  X(cuCtxGetCurrent,           ,    CUcontext *) \
  X(cuCtxSetCurrent,           ,    CUcontext) \
  X(cuModuleLoadData,          ,    CUmodule *, const void *) \
  X(cuModuleUnload,            ,    CUmodule) \
  X(cuModuleGetFunction,       ,    CUfunction *, CUmodule, const char *) \
  X(cuFuncSetAttribute,        ,    CUfunction, CUfunction_attribute, int) \
  X(cuMemGetInfo,              _v2, size_t *, size_t *) \
  X(cuMemAlloc,                _v2, CUdeviceptr *, size_t) \
  X(cuMemFree,                 _v2, CUdeviceptr) \
  X(cuMemAllocHost,            _v2, void **, size_t) \
  X(cuMemFreeHost,             ,    void *) \
  X(cuMemcpyHtoDAsync,         _v2, CUdeviceptr, const void *, size_t, CUstream) \
  X(cuMemcpyDtoHAsync,         _v2, void *, CUdeviceptr, size_t, CUstream) \
  X(cuMemcpyDtoDAsync,         _v2, CUdeviceptr, CUdeviceptr, size_t, CUstream) \
  X(cuMemsetD32Async,          ,    CUdeviceptr, unsigned, size_t, CUstream) \
  X(cuStreamCreate,            ,    CUstream *, unsigned) \
  X(cuStreamDestroy,           _v2, CUstream) \
  X(cuStreamSynchronize,       ,    CUstream) \
  X(cuStreamWaitEvent,         ,    CUstream, CUevent, unsigned) \
  X(cuEventCreate,             ,    CUevent *, unsigned) \
  X(cuEventDestroy,            _v2, CUevent) \
  X(cuEventRecord,             ,    CUevent, CUstream) \
  X(cuEventSynchronize,        ,    CUevent) \
  X(cuLaunchKernel,            ,    SEQ_LAUNCH_PARAMETERS, void **) \
  X(cuLaunchCooperativeKernel, ,    SEQ_LAUNCH_PARAMETERS)

// The grid's three sizes, the block's three, and the bytes of shared memory.
#define SEQ_LAUNCH_PARAMETERS \
  CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void **

// Each is cuda.h's, with SEQ_ before its name.
#define SEQ_DRIVER_CONSTANTS(X) \
  X(CUDA_SUCCESS, 0) \
  X(CUDA_ERROR_INVALID_VALUE, 1) \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2) \
  X(CUDA_ERROR_NOT_INITIALIZED, 3) \
  X(CUDA_ERROR_STUB_LIBRARY, 34) \
  X(CUDA_ERROR_NO_DEVICE, 100) \
  X(CUDA_ERROR_INVALID_CONTEXT, 201) \
  X(CUDA_ERROR_NOT_FOUND, 500) \
  X(CUDA_ERROR_LAUNCH_FAILED, 719) \
  X(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, 720) \
  X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16) \
  X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 39) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
  X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
  X(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 95) \
  X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97) \
  X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8) \
  X(CU_STREAM_NON_BLOCKING, 1) \
  X(CU_EVENT_DISABLE_TIMING, 2)
// clang-format on

#define SEQ_AS_CONSTANT(name, value) SEQ_##name = (value),
enum { SEQ_DRIVER_CONSTANTS(SEQ_AS_CONSTANT) };

#define SEQ_AS_DRIVER_POINTER(name, suffix, ...)                                                             \
  CUresult (*name)(__VA_ARGS__); // NOLINT(bugprone-macro-parentheses)
typedef struct {
  SEQ_DRIVER_CALLS(SEQ_AS_DRIVER_POINTER)
} SeqDriver;
