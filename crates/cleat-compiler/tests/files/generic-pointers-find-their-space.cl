// options: -cl-std=CL3.0
// no-ir: addrspace\(4\)
typedef struct { const float *from; float *to; } Job;

void copy(const Job *job, int n, int step) {
    const float *from = job->from;
    for (int i = 0; i < n; i++, from += step)
        job->to[i] = *from; // remark: contiguous load
}

kernel void k(global float *values, int n, int step) {
    float own[64];
    Job job = {values + get_global_id(0), own};
    copy(&job, n, step);
    values[get_global_id(0)] = own[step];
}
