// C++ for OpenCL: templates, lambdas, members, and a constructor that runs before the first kernel.

/*!
[config]
name: cxx-classes-and-constructors
clc_version_min: 12
build_options: -cl-std=CLC++2021

[test]
name: k, groups of 32 in 64
kernel_name: k
dimensions: 1
global_size: 64 0 0
local_size: 32 0 0
arg_in: 0 buffer uint[64] repeat 77
arg_out: 0 buffer uint[64] repeat 0
!*/

// Each work-item reports the line of a rule that it found broken, or 0.
#define EXPECT(holds) line = (holds) ? line : __LINE__

template <typename T, int N> class Window {
    T items[N] = {};
    int count = 0;

public:
    void push(T item) { items[count++ % N] = item; }

    template <typename F> void each(F &&visit) const
    {
        for (const T &item : items)
            visit(item);
    }
};

struct Squares {
    int of[10];
    Squares() { for (int i = 0; i < 10; i++) of[i] = i * i; }
    ~Squares() { of[0] = -1; }
};

Squares squares;

kernel void k(global uint *broken)
{
    uint line = 0;
    int id = get_global_id(0), sum = 0;
    Window<int, 3> window;
    for (int i = 0; i < 5; i++)
        window.push(id + i);
    window.each([&](int item) { sum += item; });
    EXPECT(sum == 3 * id + 9 && squares.of[id % 10] == id % 10 * (id % 10));
    EXPECT(sub_group_reduce_add(1u) == get_sub_group_size() && sqrt(4.0f * id * id) == 2 * id);
    broken[id] = line;
}
