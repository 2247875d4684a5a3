// no-asm(avx2): idivl.*\n.*\n.*idivl

kernel void add_rows(global float *m, global const float *row, global const float *column, int width) {
    int i = get_global_id(0);
    float a = row[i % width]; // remark: mostly contiguous load
    float b = column[i / width]; // remark: mostly uniform load
    m[i] = a + b;
}
