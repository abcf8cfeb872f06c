/* Stands in for NVML. Each nvmlInit reads the file HOST, whose lines are:
 *
 *   card ID MINOR BUS NAME           NVML's index is its place among these lines
 *   mig ID PARENT GI NAME            an instance, which puts its parent in MIG mode
 *   link ID ID                       two NVLinks between two cards
 *   process ID PID MIB PERCENT C|G   one that computes, or one that draws
 *   fail ID CODE                     its handle cannot be had; ID "init" is nvmlInit itself
 *   stall FILE                       nvmlInit makes FILE, and waits until that is removed
 *
 * A card has 40 GiB, an instance 5 GiB, and the UUID is the ID. Errors are those that NVIDIA's
 * reference gives. To check the prototypes against it, compile with -DNVML_H and its nvml.h. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef NVML_H
#include <nvml.h>
#else
typedef enum {
    NVML_SUCCESS = 0,
    NVML_ERROR_INVALID_ARGUMENT = 2,
    NVML_ERROR_NOT_SUPPORTED = 3,
    NVML_ERROR_NOT_FOUND = 6,
    NVML_ERROR_INSUFFICIENT_SIZE = 7,
    NVML_ERROR_DRIVER_NOT_LOADED = 9,
    NVML_ERROR_ARGUMENT_VERSION_MISMATCH = 25,
} nvmlReturn_t;
typedef struct nvmlDevice_st *nvmlDevice_t;
typedef unsigned nvmlEnableState_t;
typedef struct {
    char busIdLegacy[16];
    unsigned domain, bus, device, pciDeviceId, pciSubSystemId;
    char busId[32];
} nvmlPciInfo_t;
typedef struct { unsigned version; unsigned long long total, reserved, free, used; } nvmlMemory_v2_t;
typedef struct { unsigned gpu, memory; } nvmlUtilization_t;
typedef struct {
    unsigned pid;
    unsigned long long usedGpuMemory;
    unsigned gpuInstanceId, computeInstanceId;
} nvmlProcessInfo_t;
typedef struct {
    unsigned pid;
    unsigned long long timeStamp;
    unsigned smUtil, memUtil, encUtil, decUtil;
} nvmlProcessUtilizationSample_t;
#define nvmlMemory_v2 (sizeof(nvmlMemory_v2_t) | 2 << 24)
#endif

enum { MOST = 8 };
struct process { unsigned pid, mib, percent; char kind; };
struct nvmlDevice_st {
    char id[32], name[96];
    unsigned minor, bus, gi, failure, process_count;
    nvmlDevice_t parent, peer, instances[MOST];
    struct process processes[MOST];
};
static struct nvmlDevice_st all[2 * MOST];
static nvmlDevice_t cards[MOST];
static unsigned count, card_count;

#define EACH_PROCESS(it, device) \
    for (struct process *it = device->processes; it < device->processes + device->process_count; it++)

static nvmlDevice_t find(const char *id) {
    for (unsigned place = 0; place < count; place++)
        if (!strcmp(all[place].id, id)) return &all[place];
    return NULL;
}

static nvmlReturn_t read_line(const char *line) {
    nvmlDevice_t next = &all[count];
    char id[32], other[200];
    struct process process;
    unsigned code;
    if (sscanf(line, "card %s %u %x %[^\n]", next->id, &next->minor, &next->bus, next->name) == 4) {
        cards[card_count++] = &all[count++];
    } else if (sscanf(line, "mig %s %s %u %[^\n]", next->id, id, &next->gi, next->name) == 4) {
        next->parent = find(id);
        next->parent->instances[next->gi] = &all[count++];
    } else if (sscanf(line, "link %s %s", id, other) == 2) {
        find(id)->peer = find(other), find(other)->peer = find(id);
    } else if (sscanf(line, "process %s %u %u %u %c", id, &process.pid, &process.mib, &process.percent, &process.kind) == 5) {
        find(id)->processes[find(id)->process_count++] = process;
    } else if (sscanf(line, "fail %s %u", id, &code) == 2) {
        if (!strcmp(id, "init")) return code;
        find(id)->failure = code;
    } else if (sscanf(line, "stall %s", other) == 1) {
        fclose(fopen(other, "w"));
        while (!access(other, F_OK)) usleep(10000);
    }
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlInit_v2(void) {
    FILE *file = fopen(HOST, "r");
    if (!file) return NVML_ERROR_DRIVER_NOT_LOADED;
    memset(all, 0, sizeof all), count = card_count = 0;
    nvmlReturn_t status = NVML_SUCCESS;
    for (char line[256]; !status && fgets(line, sizeof line, file);) status = read_line(line + strspn(line, " "));
    fclose(file);
    return status;
}

nvmlReturn_t nvmlShutdown(void) { return NVML_SUCCESS; }

static nvmlReturn_t give(unsigned *to, unsigned value) { return *to = value, NVML_SUCCESS; }

static nvmlReturn_t give_text(char *to, unsigned room, const char *text) {
    return (unsigned)snprintf(to, room, "%s", text) < room ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

static nvmlReturn_t give_handle(nvmlDevice_t *to, nvmlDevice_t device) {
    *to = device;
    return device ? device->failure : NVML_ERROR_NOT_FOUND;
}

nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *to) { return give(to, card_count); }
nvmlReturn_t nvmlDeviceGetHandleByUUID(const char *uuid, nvmlDevice_t *to) { return give_handle(to, find(uuid)); }
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t it, char *to, unsigned room) { return give_text(to, room, it->name); }
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t it, char *to, unsigned room) { return give_text(to, room, it->id); }

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *to) {
    return index < card_count ? give_handle(to, cards[index]) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetMinorNumber(nvmlDevice_t it, unsigned *to) {
    return it->parent ? NVML_ERROR_INVALID_ARGUMENT : give(to, it->minor);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t it, nvmlPciInfo_t *to) {
    if (it->parent) return NVML_ERROR_INVALID_ARGUMENT;
    *to = (nvmlPciInfo_t){ .bus = it->bus };
    snprintf(to->busId, sizeof to->busId, "00000000:%02X:00.0", it->bus);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t it, nvmlMemory_v2_t *to) {
    if (to->version != nvmlMemory_v2) return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    to->total = (it->parent ? 5ULL : 40ULL) << 30, to->used = to->reserved = 0;
    EACH_PROCESS(process, it) to->used += (unsigned long long)process->mib << 20;
    to->free = to->total - to->used;
    return NVML_SUCCESS;
}

/* Instances lie in the slots of their ids, so there are gaps. */
nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t it, unsigned *now, unsigned *pending) {
    *now = *pending = 0;
    for (unsigned slot = 0; slot < MOST; slot++) *now |= it->instances[slot] != NULL;
    return strstr(it->name, "A100") ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t it, unsigned *to) { return give(to, it->parent ? 0 : MOST); }

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t it, unsigned slot, nvmlDevice_t *to) {
    return slot < MOST ? give_handle(to, it->instances[slot]) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t it, unsigned *to) {
    return it->parent ? give(to, it->gi) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t it, unsigned *to) {
    return it->parent ? give(to, 0) : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t it, unsigned link, nvmlEnableState_t *to) {
    if (!it->peer) return NVML_ERROR_NOT_SUPPORTED;
    *to = link < 2;
    return link < 4 ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t it, unsigned link, nvmlPciInfo_t *to) {
    return it->peer && link < 2 ? nvmlDeviceGetPciInfo_v3(it->peer, to) : NVML_ERROR_NOT_SUPPORTED;
}

static nvmlReturn_t list(nvmlDevice_t it, char kind, unsigned *room, nvmlProcessInfo_t *to) {
    unsigned found = 0, fits = *room;
    EACH_PROCESS(process, it) if (process->kind == kind && found++ < fits)
        to[found - 1] = (nvmlProcessInfo_t){ process->pid, (unsigned long long)process->mib << 20, ~0U, ~0U };
    *room = found;
    return found > fits ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses_v3(nvmlDevice_t it, unsigned *room, nvmlProcessInfo_t *to) {
    return list(it, 'C', room, to);
}

nvmlReturn_t nvmlDeviceGetGraphicsRunningProcesses_v3(nvmlDevice_t it, unsigned *room, nvmlProcessInfo_t *to) {
    return list(it, 'G', room, to);
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t it, nvmlUtilization_t *to) {
    *to = (nvmlUtilization_t){ 0, 0 };
    EACH_PROCESS(process, it) to->gpu += process->percent;
    return it->parent ? NVML_ERROR_NOT_SUPPORTED : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetProcessUtilization(
    nvmlDevice_t it, nvmlProcessUtilizationSample_t *to, unsigned *room, unsigned long long since
) {
    if (it->parent) return NVML_ERROR_NOT_SUPPORTED;
    unsigned found = 0, fits = to ? *room : 0;
    EACH_PROCESS(process, it) if (process->percent && found++ < fits)
        to[found - 1] = (nvmlProcessUtilizationSample_t){ process->pid, since + 1, process->percent, 0, 0, 0 };
    *room = found;
    return !found ? NVML_ERROR_NOT_FOUND : found > fits ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}
