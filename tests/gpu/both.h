/* One context with the first GPU and the CPU. The harness's `device` and `queue` are the GPU's. */
#ifndef BOTH_H
#define BOTH_H

#include "harness.h"

extern cl_device_id cpu;
extern cl_command_queue cpu_queue;
extern char last_reason[1024]; /* what the context's callback heard last */

void setup_both(void); /* skips the case where there is no GPU */
cl_kernel kernel_for_both(const char *source, const char *options);
cl_kernel kernel_for_gpu(const char *source, const char *options);
void run_on(cl_command_queue on, cl_kernel kernel, size_t global);
void *contents(cl_command_queue through, cl_mem buffer, size_t size);

#endif
