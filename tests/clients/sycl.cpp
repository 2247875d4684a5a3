// A SYCL program as people write them. Each check compares what the device gave with the host's answer.
#include <sycl/sycl.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

using namespace sycl;

constexpr size_t ITEMS = 4096, GROUP = 64;

static int input(size_t i) { return int(i * 2654435761u % 2001) - 1000; }

// Runs `work` on each work-item, and compares what it returns with `wanted` of the global ID.
template <int SubGroup, class Work, class Wanted> static bool each_item(queue &q, Work work, Wanted wanted)
{
    long *out = malloc_shared<long>(ITEMS, q);
    q.parallel_for(nd_range<1>(ITEMS, GROUP), [=](nd_item<1> item) [[sycl::reqd_sub_group_size(SubGroup)]] {
        out[item.get_global_id(0)] = work(item, input(item.get_global_id(0)));
    }).wait_and_throw();
    bool is_right = true;
    for (size_t i = 0; i < ITEMS; i++)
        is_right &= out[i] == wanted(i);
    free(out, q);
    return is_right;
}

static long sum_of(size_t first, size_t end)
{
    long sum = 0;
    while (first < end)
        sum += input(first++);
    return sum;
}

static bool tiled_product(queue &q)
{
    constexpr size_t N = 64, TILE = 16;
    std::vector<float> a(N * N), c(N * N);
    for (size_t i = 0; i < N * N; i++)
        a[i] = input(i) % 16;
    {
        buffer<float, 2> in(a.data(), {N, N}), out(c.data(), {N, N});
        q.submit([&](handler &h) {
            accessor x(in, h, read_only);
            accessor y(out, h, write_only, no_init);
            local_accessor<float, 2> left({TILE, TILE}, h), right({TILE, TILE}, h);
            h.parallel_for(nd_range<2>({N, N}, {TILE, TILE}), [=](nd_item<2> item) {
                size_t row = item.get_local_id(0), column = item.get_local_id(1);
                float sum = 0;
                for (size_t at = 0; at < N; at += TILE) {
                    left[row][column] = x[item.get_global_id(0)][at + column];
                    right[row][column] = x[at + row][item.get_global_id(1)];
                    group_barrier(item.get_group());
                    for (size_t k = 0; k < TILE; k++)
                        sum += left[row][k] * right[k][column];
                    group_barrier(item.get_group());
                }
                y[item.get_global_id()] = sum;
            });
        });
    }
    for (size_t i = 0; i < N * N; i++)
        for (size_t k = 0; k < N; k++)
            c[i] -= a[i / N * N + k] * a[k * N + i % N];
    return std::count(c.begin(), c.end(), 0.f) == N * N;
}

static bool reductions(queue &q)
{
    constexpr size_t COUNT = 100003;
    long *sum = malloc_shared<long>(1, q);
    float *most = malloc_host<float>(1, q);
    *sum = 5, *most = 0;
    q.parallel_for(range<1>(COUNT), reduction(sum, plus<>()), reduction(most, maximum<>()), [](id<1> i, auto &s, auto &m) {
        s += input(i);
        m.combine(input(i) * 0.5f);
    }).wait_and_throw();
    return *sum == 5 + sum_of(0, COUNT) && *most == 500;
}

static bool group_algorithms(queue &q)
{
    auto work = [](nd_item<1> item, int x) {
        auto g = item.get_group();
        return reduce_over_group(g, x, plus<>()) + 3 * exclusive_scan_over_group(g, x, plus<>()) + group_broadcast(g, x, 5)
            + all_of_group(g, x >= -1000);
    };
    return each_item<16>(q, work, [](size_t i) {
        size_t first = i / GROUP * GROUP;
        return sum_of(first, first + GROUP) + 3 * sum_of(first, i) + input(first + 5) + 1;
    });
}

template <int N> static bool sub_groups(queue &q)
{
    auto work = [](nd_item<1> item, int x) {
        auto g = item.get_sub_group();
        int next = shift_group_left(g, x, 1);
        return reduce_over_group(g, x, plus<>()) + 3 * inclusive_scan_over_group(g, x, plus<>()) + 5 * permute_group_by_xor(g, x, 3)
            + 7 * select_from_group(g, x, 2) + (g.get_local_linear_id() + 1 < N ? next : 0)
            + long(ext::oneapi::group_ballot(g, x > 0).count());
    };
    return each_item<N>(q, work, [](size_t i) {
        size_t first = i / N * N;
        long positive = 0;
        for (size_t lane = 0; lane < N; lane++)
            positive += input(first + lane) > 0;
        return sum_of(first, first + N) + 3 * sum_of(first, i + 1) + 5 * input(i ^ 3) + 7 * input(first + 2)
            + (i + 1 < first + N ? input(i + 1) : 0) + positive;
    });
}

static bool atomics(queue &q)
{
    float *bins = malloc_device<float>(16, q), got[16];
    event counted = q.parallel_for(range<1>(ITEMS), q.fill(bins, 0.f, 16), [=](id<1> i) {
        atomic_ref<float, memory_order::relaxed, memory_scope::device>(bins[input(i) & 15]) += 0.5f;
    });
    q.copy(bins, got, 16, counted).wait_and_throw();
    for (size_t i = 0; i < ITEMS; i++)
        got[input(i) & 15] -= 0.5f;
    return std::count(got, got + 16, 0.f) == 16;
}

static bool linked_list(queue &q)
{
    struct node { node *next; int value; };
    node *nodes = malloc_shared<node>(100, q);
    for (size_t i = 0; i < 100; i++)
        nodes[i] = {i ? nodes + i - 1 : nullptr, input(i)};
    auto work = [=](nd_item<1> item, int) {
        long sum = 0;
        for (node *at = nodes + item.get_global_id(0) % 100; at; at = at->next)
            sum += at->value;
        return sum;
    };
    return each_item<8>(q, work, [](size_t i) { return sum_of(0, i % 100 + 1); });
}

constexpr specialization_id<int> STEPS(1);

static bool specialization(queue &q)
{
    int *out = malloc_shared<int>(1, q);
    for (int steps : {3, 10}) {
        q.submit([&](handler &h) {
            h.set_specialization_constant<STEPS>(steps);
            h.single_task([=](kernel_handler k) { *out = 1 << k.get_specialization_constant<STEPS>(); });
        }).wait_and_throw();
        if (*out != 1 << steps)
            return false;
    }
    return true;
}

static bool hierarchical(queue &q)
{
    long *out = malloc_shared<long>(ITEMS / GROUP, q);
    q.submit([&](handler &h) {
        h.parallel_for_work_group(range<1>(ITEMS / GROUP), range<1>(GROUP), [=](group<1> g) {
            int shared[GROUP];
            g.parallel_for_work_item([&](h_item<1> item) { shared[item.get_local_id(0)] = input(item.get_global_id(0)); });
            long sum = 0;
            for (int value : shared)
                sum += value;
            out[g.get_group_id(0)] = sum;
        });
    }).wait_and_throw();
    for (size_t g = 0; g < ITEMS / GROUP; g++)
        if (out[g] != sum_of(g * GROUP, (g + 1) * GROUP))
            return false;
    return true;
}

static bool mathematics(queue &q)
{
    auto formula = [](size_t i) {
        float x = input(i) / 256.f;
        float4 v(x, 1, 2, -x);
        return std::erf(x) + sycl::exp(double(x)) + dot(v, v) + float(half(x) * half(2)) + std::hypot(x, 1.f);
    };
    double *out = malloc_host<double>(ITEMS, q);
    q.parallel_for(range<1>(ITEMS), [=](id<1> i) { out[i] = formula(i); }).wait_and_throw();
    for (size_t i = 0; i < ITEMS; i++)
        if (!(std::abs(out[i] - formula(i)) < 1e-4))
            return false;
    return true;
}

int main()
{
    queue q([](const device &one) { return one.is_cpu() && one.get_platform().get_info<info::platform::name>() == "Cleat" ? 1 : -1; });
    const std::pair<const char *, bool (*)(queue &)> checks[] = {
        {"buffers and local accessors", tiled_product},
        {"reductions", reductions},
        {"group algorithms", group_algorithms},
        {"sub-groups of 8", sub_groups<8>},
        {"sub-groups of 32", sub_groups<32>},
        {"atomics", atomics},
        {"pointers in memory", linked_list},
        {"specialization constants", specialization},
        {"hierarchical kernels", hierarchical},
        {"mathematics", mathematics},
    };
    int failures = 0;
    for (auto [name, check] : checks) {
        bool is_right = false;
        try {
            is_right = check(q);
        } catch (const exception &error) {
            std::puts(error.what());
        }
        std::printf("%s %s\n", is_right ? "pass" : "FAIL", name);
        std::fflush(stdout);
        failures += !is_right;
    }
    return failures > 0;
}
