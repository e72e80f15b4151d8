#include "core/pic/count.hpp"

#include <algorithm>

#include "core/density/clustering.hpp"
#include "core/hierarchy/group_graph.hpp"
#include "core/parallel/stage.hpp"
#include "core/pic/graphs.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

struct StatelessObserver final : Observer {
  StatelessObserver(Observer& observer, bool reporting) : outer(observer), reports(reporting) {}
  void note(const std::string& text) override {
    if (reports) outer.note(text);
  }
  void warn(const std::string& text) override {
    if (reports) outer.warn(text);
  }
  void stage_started(const std::string& name) override { outer.stage_started(name); }
  void progress(double fraction) override { outer.progress(fraction); }
  void stage_finished(const StageRecord& record) override { outer.stage_finished(record); }
  bool checkpoint_due() override {
    if (outer.restored_checkpoint() == nullptr && outer.checkpoint_due()) outer.save_checkpoint({});
    return false;
  }
  Observer& outer;
  bool reports;
};

int announce_count(const Context& context, GlobalId found, const char* source) {
  if (found > max_pic_clusters)
    throw InputError(concat(source, " shows ", found, " clusters, but pic finds at most ", max_pic_clusters,
                            "; give pic.clusters, or use method density"));
  const int count = static_cast<int>(std::max<GlobalId>(found, 1));
  context.observer->note(concat("chose pic.clusters=", count, ", from ", source));
  return count;
}

}  // namespace

Context without_checkpoints(const Context& context, bool reports) {
  return Context(context.comm, context.exec, std::make_shared<StatelessObserver>(*context.observer, reports));
}

template <class Real>
int count_clusters(const Context& context, const Matrix<const Real>& points, const PicParams& params) {
  DensityParams density;
  density.metric = params.affinity == PicAffinity::cosine ? Metric::cosine : Metric::euclidean;
  density.search = params.search;
  density.periodic = params.periodic;
  if (density.metric == Metric::euclidean) density.scaling = params.scaling;
  return announce_count(
      context, cluster_density(without_checkpoints(context, false), points, density).clusters, "the density");
}

template <class Real>
int count_clusters(const Context& context, const EdgeList& graph, GlobalId vertices,
                   const PicParams& params) {
  // A gap is clear if 1 - eigenvalue grows by this factor across it.
  constexpr double clear_gap = 1.5;
  constexpr int most_trial_clusters = 256;
  const RowRange mine = even_share(vertices, context.comm.rank(), context.comm.size());
  const auto keys = make_sequence(context.exec, "miniclust::pic::vertices", mine.count, mine.first);
  PicParams trial;
  trial.seed = params.seed;
  for (int wanted = 16;; wanted *= 4) {
    trial.clusters = static_cast<int>(std::min<GlobalId>(wanted, vertices));
    const Pieces pieces = find_pieces(context, graph, keys, trial.clusters);
    if (pieces.kept > 1)
      return announce_count(context, pieces.kept + pieces.surplus, "the graph's components");
    const std::vector<double> values =
        cluster_pic<Real>(without_checkpoints(context, false), graph, trial).eigenvalues;
    int best = 1;
    double widest = clear_gap;
    for (int count = 2; count < std::min<int>(trial.clusters, static_cast<int>(values.size())); ++count) {
      const double gap = (1 - values[count]) / std::max(1 - values[count - 1], 1e-6);
      if (gap <= widest) continue;
      widest = gap;
      best = count;
    }
    if (best > 1 || wanted >= std::min<GlobalId>(most_trial_clusters, vertices))
      return announce_count(context, best, "the graph's spectrum");
  }
}

template <class Real>
NeighborDensity density_for_borders(const Context& context, const PointSet<Real>& set,
                                    const NeighborGraph<Real>& graph) {
  const Stage stage(context, "borders");
  return estimate_neighbor_density(context, set, graph, hash_vertices(context.exec, set),
                                   set.points.extent_int(1), {});
}

bool check_borders(const Context& context, const NeighborDensity& density, const Vector<const GlobalId>& rows,
                   const Vector<const Label>& labels, int clusters) {
  constexpr double least_evidence = 0;  // A border that is no sparser or narrower than chance explains.
  const Stage stage(context, "borders");
  const auto owned =
      static_cast<LocalId>(even_share(clusters, context.comm.rank(), context.comm.size()).count);
  GroupGraph graph(context, density,
                   {convert<GlobalId>(context.exec, fetch_rows(context, labels, rows)), owned, clusters}, {});
  if (!graph.choose_joins(Evidence(density, {}), least_evidence, 0).any) return true;
  context.observer->warn(
      "the clusters are not separated: two of them meet where the points are as dense as inside them; try a "
      "lower "
      "pic.clusters, or auto");
  return false;
}

template int count_clusters(const Context&, const Matrix<const float>&, const PicParams&);
template int count_clusters(const Context&, const Matrix<const double>&, const PicParams&);
template int count_clusters<float>(const Context&, const EdgeList&, GlobalId, const PicParams&);
template int count_clusters<double>(const Context&, const EdgeList&, GlobalId, const PicParams&);
MINICLUST_INSTANTIATE(density_for_borders);

}  // namespace miniclust
