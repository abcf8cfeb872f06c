/* Stands in for NVML: three GPUs, of which a process outside the queue is using the first. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, INSUFFICIENT_SIZE = 7 };

int nvmlInit_v2(void) { return SUCCESS; }
int nvmlShutdown(void) { return SUCCESS; }

int nvmlDeviceGetCount_v2(unsigned *count) {
    *count = 3;
    return SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t *device) {
    *device = index + 1;
    return SUCCESS;
}

int nvmlDeviceGetName(uintptr_t device, char *name, unsigned length) {
    snprintf(name, length, "%s", device < 3 ? "NVIDIA A100-SXM4-40GB" : "Tesla T4");
    return SUCCESS;
}

int nvmlDeviceGetMinorNumber(uintptr_t device, unsigned *minor) {
    *minor = device - 1;
    return SUCCESS;
}

int nvmlDeviceGetComputeRunningProcesses_v3(uintptr_t device, unsigned *count, void *processes) {
    unsigned room = *count;
    *count = device == 1;
    if (*count > room) return INSUFFICIENT_SIZE;
    if (*count) memset(processes, 0, sizeof(unsigned));
    return SUCCESS;
}
