/* Graph attention, and the weight that each edge gets. */
#include <clattn/clattn.hpp>
#include <iostream>

int main() try {
    const clattn::Context context;
    const int64_t nodes = 4, channels = 2, edges = 3;
    const std::vector<int64_t> sources{1, 2, 0}, targets{0, 0, 3}; // Node 0 attends to 1 and 2.
    const std::vector<float> features{1, 0, 0, 1, 1, 1, 2, 0};

    clattn::AttentionDesc desc;
    desc.query_count = nodes;
    desc.key_dim = channels;
    desc.uses = CLATTN_USE_WEIGHTS;
    desc.mask.edges(clattn::Graph::from_edges(context, nodes, nodes, sources, targets));
    clattn::Plan plan(context, desc);

    const clattn::Array x(context, {features, {1, 1, nodes, channels}});
    const clattn::Array y(context, {1, 1, nodes, channels}), weights(context, {1, 1, edges, 1});
    clattn::Args args{x, x, x, y};
    args.edge_weights = weights;
    plan.run(args);

    std::vector<float> found(edges);
    weights.download(found);
    for (size_t e = 0; e < found.size(); e++)
        std::cout << targets[e] << " gives " << sources[e] << " the weight " << found[e] << '\n';
} catch (const clattn::Error &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
