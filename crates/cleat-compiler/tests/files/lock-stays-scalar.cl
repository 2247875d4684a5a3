// width: 1

// In a vector, the lane that holds the lock would wait for the others for ever.
kernel void locked(global int *lock, global volatile int *count) {
    while (atomic_cmpxchg(lock, 0, 1) != 0) {}
    *count += 1;
    atomic_xchg(lock, 0);
}
