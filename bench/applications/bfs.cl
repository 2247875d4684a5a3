typedef struct {
    int first_edge;
    int edge_count;
} Node;

__kernel void expand(__global const Node *nodes, __global const int *edges, __global char *frontier,
                     __global char *reached, __global const char *visited, __global int *depth, int n)
{
    int id = get_global_id(0);
    if (id < n && frontier[id]) {
        frontier[id] = 0;
        for (int e = nodes[id].first_edge; e < nodes[id].first_edge + nodes[id].edge_count; e++) {
            int neighbour = edges[e];
            if (!visited[neighbour]) {
                depth[neighbour] = depth[id] + 1;
                reached[neighbour] = 1;
            }
        }
    }
}

__kernel void advance(__global char *frontier, __global char *reached, __global char *visited, int n)
{
    int id = get_global_id(0);
    if (id < n && reached[id]) {
        frontier[id] = 1;
        visited[id] = 1;
        reached[id] = 0;
    }
}
