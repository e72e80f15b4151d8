#include "core/sparse_grid/seams.hpp"

#include <cmath>
#include <map>

#include "core/sparse_grid/cluster_sums.hpp"
#include "core/sparse_grid/landscape.hpp"

namespace miniclust {
namespace {

/// Edges from one cluster to another.
struct Contact {
  Label from = 0;
  Label to = 0;
  std::int64_t edges = 0;
  std::int64_t spacing = 0;  ///< The sum of log_spacing over both ends of each.
};
using Contacts = std::map<std::pair<Label, Label>, Contact>;

Contacts add_up(const std::vector<Contact>& parts) {
  Contacts sums;
  for (const Contact& part : parts) {
    Contact& sum = sums[{part.from, part.to}];
    sum = {part.from, part.to, sum.edges + part.edges, sum.spacing + part.spacing};
  }
  return sums;
}

template <class Real>
Contacts find_contacts(const Context& context, const Problem<Real>& problem,
                       const Vector<const Label>& own_labels) {
  const ExecSpace& exec = context.exec;
  const auto labels = problem.halo.with_ghosts(context, own_labels);
  const auto radii = problem.halo.with_ghosts(context, problem.radii);
  const auto neighbors = flat(problem.neighbors);
  const int k = problem.neighbors.extent_int(1);
  const auto crossing = select_indices<EdgeId>(
      exec, "miniclust::seams::crossing", neighbors.size(), KOKKOS_LAMBDA(std::int64_t edge) {
        if (neighbors(edge) < 0) return false;
        const Label from = labels(edge / k);
        const Label to = labels(neighbors(edge));
        return from != to && from != noise_label && to != noise_label;
      });
  const auto edges = make_vector<Contact>(exec, "miniclust::seams::edges", crossing.size());
  Kokkos::parallel_for(
      "miniclust::seams::edges", range(exec, edges.size()), KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t from = crossing(i) / k;
        const LocalId to = neighbors(crossing(i));
        edges(i) = {labels(from), labels(to), 1, log_spacing(radii(from)) + log_spacing(radii(to))};
      });
  std::vector<Contact> mine;
  for (const auto& [pair, contact] : add_up(to_host(exec, edges))) mine.push_back(contact);
  return add_up(context.comm.all_gather(mine));
}

}  // namespace

template <class Real>
void join_curve_pieces(const Context& context, const Problem<Real>& problem,
                       const Vector<const Real>& density, const Vector<Label>& labels, Label count) {
  const Contacts contacts = find_contacts<Real>(context, problem, labels);
  if (contacts.empty()) return;
  const auto radii = problem.radii;
  constexpr double weight_of_mean = 64;
  const double mean = problem.estimate.mean;
  const auto sums = sum_by_cluster(
      context, labels, count, KOKKOS_LAMBDA(std::int64_t v, std::int64_t* terms) {
        terms[0] = 1 + static_cast<int>(Kokkos::clamp(weight_of_mean * density(v) / mean, 0.0, 65535.0));
        terms[1] = terms[0] * log_spacing(radii(v));
        terms[2] = 1;
      });
  const auto ridge_spacing = [&](Label c) { return sums[c][1] / sums[c][0]; };

  // Variance over the volume filled, which is 1 for a round Gaussian and 2.5 for one five times as long as
  // wide.
  const int axes = problem.coordinates.extent_int(1);
  const std::vector<double> variances = find_variances(context, problem.coordinates, labels, count);
  const auto is_long = [&](Label c) {
    const double height = mean * sums[c][0] / sums[c][2] / weight_of_mean;
    const double volume = sums[c][2] / sums[count][2] / height;
    return 4 * Kokkos::numbers::pi * variances[c] / axes > 2.5 * std::pow(volume, 2.0 / axes);
  };

  // About k^2 / 7 edges cross an even chain in each direction.
  const std::int64_t square = std::int64_t{problem.neighbors.extent_int(1)} * problem.neighbors.extent_int(1);
  std::vector<std::pair<Label, Label>> seams;
  for (const auto& [pair, forth] : contacts) {
    const auto reverse = contacts.find({forth.to, forth.from});
    if (reverse == contacts.end()) continue;
    const Contact& back = reverse->second;
    const std::int64_t edges = forth.edges + back.edges;
    if (20 * std::min(forth.edges, back.edges) < square || edges > square) continue;
    const double spacing = static_cast<double>(forth.spacing + back.spacing) / static_cast<double>(2 * edges);
    const double thinning =
        spacing_step * (spacing - std::max(ridge_spacing(forth.from), ridge_spacing(forth.to)));
    if (axes * thinning < std::log(3.0) && (is_long(forth.from) || is_long(forth.to))) seams.push_back(pair);
  }
  const auto joined = to_device(context.exec, "miniclust::seams::joined", join_pairs(count, seams));
  Kokkos::parallel_for(
      "miniclust::seams::close", range(context.exec, labels.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (labels(v) != noise_label) labels(v) = joined(labels(v));
      });
}

MINICLUST_INSTANTIATE(join_curve_pieces);

}  // namespace miniclust
