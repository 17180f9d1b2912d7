/* Just enough of libnvidia-ml.so.1 for three GPUs, of which the second has fallen off the bus.
   Like an old driver, it lacks the calls for MIG, core counts and remapped rows. */
#include <stdio.h>

enum { OK = 0, UNSUPPORTED = 3, LOST = 15 };
typedef long device;

int nvmlInit(void) { return OK; }
int nvmlShutdown(void) { return OK; }
const char *nvmlErrorString(int status) { return status == LOST ? "GPU is lost" : "error"; }
int nvmlSystemGetDriverVersion(char *text, unsigned size) { snprintf(text, size, "535.104.05"); return OK; }
int nvmlSystemGetCudaDriverVersion(int *version) { *version = 12020; return OK; }
int nvmlDeviceGetCount(unsigned *count) { *count = 3; return OK; }
int nvmlDeviceGetHandleByIndex(unsigned index, device *d) { *d = 0x10000 + index; return index == 1 ? LOST : OK; }
int nvmlDeviceGetUUID(device d, char *text, unsigned size) { snprintf(text, size, "GPU-%08lx-4445-5667-899a-abbccddeeff0", d); return OK; }
int nvmlDeviceGetName(device d, char *text, unsigned size) { snprintf(text, size, d & 2 ? "A100" : "V100"); return OK; }
int nvmlDeviceGetMemoryInfo(device d, unsigned long long *memory) { memory[0] = 16ULL << 30; return OK; }
int nvmlDeviceGetCudaComputeCapability(device d, int *major, int *minor) { *major = d & 2 ? 8 : 7; *minor = 0; return OK; }
int nvmlDeviceGetEccMode(device d, int *now, int *next) { *now = *next = 1; return OK; }
int nvmlDeviceGetPciInfo(device d, void *pci) { return UNSUPPORTED; }
int nvmlDeviceGetMaxClockInfo(device d, int type, unsigned *clock) { return UNSUPPORTED; }
int nvmlDeviceGetComputeMode(device d, int *mode) { *mode = 0; return OK; }
int nvmlDeviceGetTotalEccErrors(device d, int type, int counter, unsigned long long *count) { *count = 0; return OK; }
