// no-ir: masked\.(gather|scatter)
// no-ir: memcpy

typedef struct { short cell[12][64]; } Table;

kernel void bump(global Table *tables, int rows) {
    Table mine = tables[get_global_id(0)];
    for (int row = 0; row < rows; row++)
        mine.cell[row][rows] += 1; // remark: contiguous load
    tables[get_global_id(0)] = mine;
}
