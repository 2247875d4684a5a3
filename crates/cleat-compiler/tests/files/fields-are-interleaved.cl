// local: 64
// no-ir: masked\.(gather|scatter)
// ir: shufflevector

typedef struct { float x, y, z; } Point;

kernel void turn(global Point *points) {
    global Point *p = &points[get_group_id(0) * 64 + get_local_id(0)];
    Point old = *p;
    p->x = old.y * old.z, p->y = old.x + old.z, p->z = -old.x;
}
