// no-ir: masked\.(gather|scatter).*splat \(i1 true\)

typedef struct { float x, y, z, w; } Point;

// Reading y too would do no harm, but writing it would.
kernel void move(global Point *points) {
    global Point *p = &points[get_global_id(0)];
    float x = p->x, z = p->z, w = p->w;
    p->x = z * w, p->z = x + w, p->w = -x;
}
