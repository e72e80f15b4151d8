#include "core/dbscan/clustering.hpp"

#include <cmath>

#include "core/dbscan/passes.hpp"
#include "core/graph/labels.hpp"
#include "core/numerics/scaling.hpp"
#include "core/parallel/row_arrays.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/buffer_pool.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {
namespace {

/// Over the columns that vary, or 1 if none does.
double mean_spacing(const Bounds& bounds, const std::vector<double>& periods, GlobalId rows) {
  double log_volume = -std::log(static_cast<double>(rows));
  int columns = 0;
  for (std::size_t j = 0; j < bounds.low.size(); ++j) {
    if (bounds.high[j] == bounds.low[j]) continue;
    log_volume += std::log(!periods.empty() && periods[j] > 0 ? periods[j] : bounds.high[j] - bounds.low[j]);
    ++columns;
  }
  return columns == 0 ? 1 : std::exp(log_volume / columns);
}

/// (items) Whether each is core, by a walk or from a checkpoint. Copies learn it from their originals.
template <class Real>
Vector<std::int32_t> find_core(const Context& context, const Domain<Real>& domain, int min_points) {
  const ExecSpace& exec = context.exec;
  Vector<std::int32_t> core;
  if (const Snapshot* restored = context.observer->restored_checkpoint()) {
    const auto by_row = from_row_array<std::int32_t>(exec, restored->rows.at("core"));
    return fetch_rows(context, flat(by_row), domain.tree.rows);
  }
  {
    Stage stage(context, "core");
    core = mark_core(context, domain, min_points, stage.record);
    const auto known = domain.halo.with_ghosts(context, core);
    const auto copies = domain.copy_items;
    const auto originals = domain.originals;
    Kokkos::parallel_for(
        "miniclust::dbscan::copy_core", range(exec, copies.size()),
        KOKKOS_LAMBDA(std::int64_t i) { core(copies(i)) = known(originals(i)); });
  }
  if (context.observer->checkpoint_due())
    context.observer->save_checkpoint({{}, {{"core", to_row_array(exec, domain.to_rows(context, core))}}});
  return core;
}

/// The sets of all ranks, in which each copy joins its original. An item without a root gets the group -1.
template <class Real>
Groups join_sets(const Context& context, const Domain<Real>& domain, const Vector<const LocalId>& roots) {
  const ExecSpace& exec = context.exec;
  const LocalId items = domain.tree.size;
  if (context.comm.size() == 1) return {convert<GlobalId>(exec, roots), items, items};
  const GlobalId first = domain.halo.first();
  const auto numbers = domain.halo.with_ghosts(
      context, tabulate<GlobalId>(
                   exec, "miniclust::dbscan::roots", items,
                   KOKKOS_LAMBDA(std::int64_t i) { return roots(i) < 0 ? -1 : first + roots(i); }));
  const auto copies = domain.copy_items;
  const auto originals = domain.originals;
  const auto edges = make_matrix<LocalId>(exec, "miniclust::dbscan::edges", copies.size(), 2);
  const Halo halo(context, items,
                  tabulate<GlobalId>(
                      exec, "miniclust::dbscan::edges", edges.size(),
                      KOKKOS_LAMBDA(std::int64_t end) {
                        return numbers(end % 2 == 0 ? copies(end / 2) : originals(end / 2));
                      }),
                  flat(edges));
  const Groups joined = find_components(context, halo, edges);
  const auto group = joined.group;
  return {tabulate<GlobalId>(
              exec, "miniclust::dbscan::groups", items,
              KOKKOS_LAMBDA(std::int64_t i) { return roots(i) < 0 ? -1 : group(roots(i)); }),
          joined.owned, joined.total};
}

/// Takes the copies, and the members of groups with fewer than `least` own points, out of their groups.
template <class Real>
void drop_small_groups(const Context& context, const Ball<Real>& ball, const Groups& groups, GlobalId least) {
  const ExecSpace& exec = context.exec;
  const auto group = groups.group;
  const auto slot = make_vector<LocalId>(exec, "miniclust::dbscan::slots", group.size());
  const Halo halo(context, groups.owned, group, slot);
  const auto sizes = make_filled<GlobalId>(exec, "miniclust::dbscan::sizes", halo.slots(), 0);
  add_by_key(
      exec, "miniclust::dbscan::sizes", slot.size(), as_column(sizes),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t* terms) {
        terms[0] = ball.is_copy(i) ? 0 : 1;
        return slot(i);
      });
  halo.combine(context, sizes, Combine::sum);
  Kokkos::parallel_for(
      "miniclust::dbscan::drop_small", range(exec, slot.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (slot(i) >= 0 && (ball.is_copy(i) || sizes(slot(i)) < least)) group(i) = -1;
      });
}

template <class Real>
void find_labels(const Context& context, Domain<Real> domain, const DbscanParams& params,
                 DbscanResult& result) {
  const ExecSpace& exec = context.exec;
  const bool all_core = params.min_points == 1;
  const Vector<std::int32_t> core =
      all_core ? Vector<std::int32_t>() : find_core(context, domain, params.min_points);
  Groups groups;
  {
    Stage stage(context, "link");
    groups = join_sets(context, domain, link_core(context, domain, core, stage.record));
    if (!all_core) attach_borders(context, domain, core, groups.group, stage.record);
  }
  const Stage stage(context, "labels");
  domain.parts = domain.tree.tiles = domain.tree.boxes = {};
  drop_small_groups(context, domain.ball, groups, params.min_cluster_size.value_or(all_core ? 2 : 1));
  const GroupLabels labels = label_groups(context, std::exchange(groups, {}), domain.tree.rows);
  result.labels = domain.to_rows(context, labels.of_vertex);
  result.clusters = labels.count;
  result.core = all_core ? make_filled<std::int32_t>(exec, "miniclust::dbscan::core", result.labels.size(), 1)
                         : domain.to_rows(context, core);
}

}  // namespace

template <class Real>
DbscanResult cluster_dbscan(const Context& context, const Matrix<const Real>& points,
                            const DbscanParams& params) {
  const ExecSpace& exec = context.exec;
  check_local_count(context.comm, static_cast<GlobalId>(points.extent(0)));
  const GlobalId rows = context.comm.sum(static_cast<GlobalId>(points.extent(0)));
  check_params(params, rows, points.extent_int(1));
  const std::vector<double> periods = periods_of(params.periodic, points.extent_int(1));
  const Snapshot* restored = context.observer->restored_checkpoint();
  const bool finished = restored != nullptr && restored->rows.contains("labels");
  const BufferPool pool(context.exec);
  DbscanResult result;
  Domain<Real> domain;
  {
    const Stage stage(context, "tree");
    const Bounds bounds = find_bounds(context, points);
    result.radius = params.radius.value_or(params.mean_spacing_fraction.value_or(0) *
                                           mean_spacing(bounds, periods, rows));
    check_radius(result.radius, periods, sizeof(Real));
    context.observer->note(
        concat(params.min_points == 1 ? "friends-of-friends" : "DBSCAN", " at the radius ", result.radius));
    if (!finished) domain = make_domain(context, points, result.radius, periods);
  }
  if (finished) {
    const auto column = [&](const char* name) {
      return convert<std::int32_t>(exec, flat(from_row_array<std::int32_t>(exec, restored->rows.at(name))));
    };
    return {column("labels"), column("core"), static_cast<Label>(restored->shared.at("clusters").at(0)),
            result.radius};
  }
  find_labels(context, std::exchange(domain, {}), params, result);
  if (context.observer->checkpoint_due())
    context.observer->save_checkpoint(
        {{{"clusters", {static_cast<double>(result.clusters)}}},
         {{"core", to_row_array(exec, result.core)}, {"labels", to_row_array(exec, result.labels)}}});
  return result;
}

MINICLUST_INSTANTIATE(cluster_dbscan);

}  // namespace miniclust
