#include <algorithm>

#include "core/pic/clustering.hpp"
#include "core/portable/errors.hpp"
#include "miniapp/deck/common_keys.hpp"
#include "miniapp/device/data.hpp"
#include "miniapp/methods/method.hpp"
#include "miniapp/methods/pic_memory.hpp"

namespace miniclust::app {
namespace {

std::vector<Key> graph_keys() {
  return {
      Key("input.edges", "", "A graph in place of points: an e x 2 dataset of vertex numbers, from 0.")
          .text(),
      Key("input.weights", "",
          "Dataset with a weight for each edge or, for the catalogue alone, each point. Unset: all 1.")
          .text()
          .list(),
      Key("input.vertices", "",
          "Vertices of the graph. Unset: as many as input.truth has, or up to the last one named.")
          .integer(2),
  };
}

bool reads_points(const Deck& deck) { return !deck.has("input.edges"); }

PicParams params_of(const Job& job) {
  auto params = job.deck.read<PicParams>();
  params.periodic = job.periodic;
  return params;
}

/// Refuses values that would be silently ignored.
void check_combination(const Deck& deck, const PicParams& params) {
  const bool graph = !reads_points(deck);
  if (params.neighbors && (graph || params.affinity != PicAffinity::knn))
    deck.fail("pic.neighbors", "applies only to points with pic.affinity=knn");
  if (params.width && params.affinity != PicAffinity::rbf)
    deck.fail("pic.width", "applies only to pic.affinity=rbf");
  if (graph && params.affinity != PicAffinity::knn)
    deck.fail("pic.affinity", "needs points, but input.edges gives the affinity already");
  if (graph && params.subsample < 1) deck.fail("pic.subsample", "needs points, but the input is a graph");
  if (graph && deck.given("input.generate")) deck.fail("input.edges", "does not go with input.generate");
  if (!graph && deck.has("input.vertices"))
    deck.fail("input.vertices", "belongs to a graph; give input.edges too");
  if (graph && deck.texts("input.weights").size() > 1)
    deck.fail("input.weights", "must be one dataset for a graph");
}

RowRange my_edges(Job& job) {
  return even_share(job.input().shape(job.deck.text("input.edges")).front(), job.comm.rank(),
                    job.comm.size());
}

/// Reads the edges in batches, so that --dry-run holds little.
GlobalId count_named_vertices(Job& job, GlobalId edges) {
  constexpr GlobalId batch = 1 << 20;
  const InputFile file(job.comm, job.input().path());
  GlobalId last = 0;
  for (GlobalId first = 0; first < edges; first += batch * job.comm.size()) {
    const RowRange part =
        even_share(std::min(edges - first, batch * job.comm.size()), job.comm.rank(), job.comm.size());
    for (const GlobalId vertex :
         file.read_rows<GlobalId>(job.deck.text("input.edges"), {first + part.first, part.count}))
      last = std::max(last, std::min(vertex, std::numeric_limits<GlobalId>::max() - 1));
  }
  return job.comm.max(last) + 1;
}

/// Checks the datasets, sets job.points to the number of vertices, and returns that of the edges.
GlobalId open_graph(Job& job) {
  const Deck& deck = job.deck;
  if (deck.texts("input.file").size() != 1) deck.fail("input.edges", "needs one input.file");
  const std::vector<GlobalId> shape = job.input().shape(deck.text("input.edges"));
  if (shape.size() != 2 || shape[1] != 2)
    deck.fail("input.edges",
              "must be an e x 2 dataset, with a row for each edge; weights go in input.weights");
  if (deck.has("input.weights")) {
    const std::vector<GlobalId> weights = job.input().shape(deck.text("input.weights"));
    if (weights != std::vector{shape[0]} && weights != std::vector<GlobalId>{shape[0], 1})
      deck.fail("input.weights", concat("needs one value for each of ", shape[0], " edges"));
  }
  if (deck.has("input.vertices")) {
    job.points = deck.integer<GlobalId>("input.vertices");
  } else {
    job.points = count_named_vertices(job, shape[0]);
    if (deck.has("input.truth"))
      for (const GlobalId extent : job.input().shape(deck.text("input.truth")))
        job.points = std::max(job.points, extent);
  }
  job.log->note(concat("input: a graph of ", job.points, " vertices and ", shape[0], " edges"));
  return shape[0];
}

std::vector<MemoryNeed> plan(Job& job) {
  const PicParams params = params_of(job);
  check_combination(job.deck, params);
  const GlobalId edges = reads_points(job.deck) ? 0 : open_graph(job);
  check_params(params, job.points);
  if (reads_points(job.deck)) return plan_pic_points(job, params, first_graph(params, true));
  return {{"the graph and its embedding",
           estimate_graph_memory(params, job.points, edges, job.real_bytes(), job.comm.size()),
           "use more ranks, number the vertices without gaps, or lower pic.clusters"}};
}

void refine_plan(Job& job, std::vector<MemoryNeed>& needs) {
  const PicParams params = params_of(job);
  if (reads_points(job.deck) && params.affinity == PicAffinity::knn) needs = plan_pic_by_trial(job, params);
}

EdgeList load_graph(const Context& context, Job& job) {
  const RowRange mine = my_edges(job);
  EdgeList graph;
  graph.vertices = job.points;
  graph.edges = to_device(context.exec, "miniclust::read::edges",
                          job.input().read_rows<GlobalId>(job.deck.text("input.edges"), mine), 2);
  if (job.deck.has("input.weights"))
    graph.weights = to_device(context.exec, "miniclust::read::weights",
                              job.input().read_rows<double>(job.deck.text("input.weights"), mine));
  return graph;
}

template <class Real, class Input, class... Check>
void cluster(const Context& context, Job& job, const Input& input, const Check&... check) {
  const PicParams params = params_of(job);
  const Vector<const double> weights = load_weights(context, job);
  const PicResult<Real> result =
      compute(context, job, [&] { return cluster_pic<Real>(context, input, params, check...); });
  Matrix<const Real> points(static_cast<const Real*>(nullptr), result.labels.size(), 0);
  if constexpr (!std::is_same_v<Input, EdgeList>) points = input;
  put_labels(context, job, points, result.labels, result.clusters, {.weights = weights});
  put_rows(context, job, "/embedding", result.embedding);
  job.result.put("/model/eigenvalues", result.eigenvalues);
  job.report.set("converged", result.converged);
  job.report.set("separated", result.separated);
  job.report.set("iterations", result.products);
  job.report.set("eigenvalues", result.eigenvalues);
  if (result.used.neighbors) job.report.set("neighbors", *result.used.neighbors);
  if (result.used.width) job.report.set("width", *result.used.width);
}

template <class Real>
void run_in(Job& job) {
  const Context context = make_context(job);
  if (reads_points(job.deck))
    cluster<Real>(context, job, load_points<Real>(context, job), check_pic_memory(job, params_of(job)));
  else
    cluster<Real>(context, job, load_graph(context, job));
}

}  // namespace

Method pic_method() {
  return {.name = "pic",
          .summary = "power iteration clustering of points or of a graph",
          .keys = keys_of<PicParams>(graph_keys()),
          .reads_points = reads_points,
          .allows_shift = [](const Deck& deck) { return !deck.is("pic.affinity", "cosine"); },
          .wraps = [](const Deck& deck) { return deck.is("pic.affinity", "knn"); },
          .plan = plan,
          .refine_plan = refine_plan,
          .run = [](Job& job) { job.is_double() ? run_in<double>(job) : run_in<float>(job); }};
}

}  // namespace miniclust::app
