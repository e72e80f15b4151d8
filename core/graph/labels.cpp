#include "core/graph/labels.hpp"

#include <algorithm>
#include <limits>

#include "core/portable/atomics.hpp"
#include "core/portable/sort.hpp"

namespace miniclust {

std::vector<Label> number_by_first_row(const Context& context, const Vector<Label>& labels, Label count,
                                       const Vector<const GlobalId>& rows) {
  const ExecSpace& exec = context.exec;
  constexpr GlobalId unused = std::numeric_limits<GlobalId>::max();
  const GlobalId offset = context.comm.offsets(static_cast<GlobalId>(labels.size()))[context.comm.rank()];
  const auto first = make_filled(exec, "miniclust::labels::first_rows", count, unused);
  // Runs of one label are long, so each makes one offer.
  constexpr std::int64_t block = 32;
  const std::int64_t size = labels.size();
  Kokkos::parallel_for(
      "miniclust::labels::first_rows", range(exec, ceil_div(size, block)),
      KOKKOS_LAMBDA(std::int64_t thread) {
        const std::int64_t end = Kokkos::min((thread + 1) * block, size);
        GlobalId least = unused;
        for (std::int64_t i = thread * block; i < end; ++i) {
          least = Kokkos::min(least, rows.size() > 0 ? rows(i) : offset + i);
          if (i + 1 < end && labels(i + 1) == labels(i)) continue;
          if (labels(i) != noise_label) lower_atomically(first(labels(i)), least);
          least = unused;
        }
      });
  const std::vector<GlobalId> first_rows = all_reduce_to_host(context, first, Combine::min);

  std::vector<Label> old_labels;
  for (Label label = 0; label < count; ++label)
    if (first_rows[label] != unused) old_labels.push_back(label);
  std::sort(old_labels.begin(), old_labels.end(),
            [&](Label a, Label b) { return first_rows[a] < first_rows[b]; });
  std::vector<Label> new_labels(count, noise_label);
  for (std::size_t i = 0; i < old_labels.size(); ++i) new_labels[old_labels[i]] = static_cast<Label>(i);

  const auto renamed = to_device(exec, "miniclust::labels::renamed", new_labels);
  Kokkos::parallel_for(
      "miniclust::labels::rename", range(exec, labels.size()), KOKKOS_LAMBDA(std::int64_t i) {
        if (labels(i) != noise_label) labels(i) = renamed(labels(i));
      });
  return old_labels;
}

GroupLabels label_groups(const Context& context, const Groups& groups, const Vector<const GlobalId>& rows) {
  const ExecSpace& exec = context.exec;
  const Communicator& comm = context.comm;
  constexpr GlobalId unused = std::numeric_limits<GlobalId>::max();
  const auto slot = make_vector<LocalId>(exec, "miniclust::labels::slots", rows.size());
  const Halo halo(context, groups.owned, groups.group, slot);
  const auto first = make_filled(exec, "miniclust::labels::first_rows", halo.slots(), unused);
  Kokkos::parallel_for(
      "miniclust::labels::first_rows", range(exec, rows.size()), KOKKOS_LAMBDA(std::int64_t v) {
        if (slot(v) >= 0) lower_atomically(first(slot(v)), rows(v));
      });
  halo.push(context, first, Combine::min);

  // Each rank sorts the first rows of one range, and so numbers them.
  const auto used = select_indices(
      exec, "miniclust::labels::used", groups.owned,
      KOKKOS_LAMBDA(std::int64_t g) { return first(g) != unused; });
  auto keys = gather(exec, "miniclust::labels::first_rows", first, used);
  Router router;
  if (comm.size() > 1) {
    const GlobalId last = comm.max(max_of<GlobalId>(
        exec, "miniclust::labels::last_row", keys.size(), KOKKOS_LAMBDA(std::int64_t i) { return keys(i); }));
    router = route_to_owners(context, comm.offsets(std::max<GlobalId>(last, 0) / comm.size() + 1), keys);
    keys = router.forward(context, keys);
  }
  const auto order = make_sequence<LocalId>(exec, "miniclust::labels::order", keys.size());
  sort_by_key(exec, Vector<std::uint64_t>(reinterpret_cast<std::uint64_t*>(keys.data()), keys.size()), order);
  const std::vector<GlobalId> offsets = comm.offsets(static_cast<GlobalId>(keys.size()));
  auto numbers = gather(exec, "miniclust::labels::numbers",
                        make_sequence(exec, "miniclust::labels::numbers", keys.size(),
                                      static_cast<Label>(offsets[comm.rank()])),
                        inverse_permutation(exec, order));
  if (comm.size() > 1) numbers = router.backward(context, numbers);

  const auto labels = make_filled(exec, "miniclust::labels::of_group", halo.slots(), noise_label);
  Kokkos::parallel_for(
      "miniclust::labels::of_group", range(exec, used.size()),
      KOKKOS_LAMBDA(std::int64_t i) { labels(used(i)) = numbers(i); });
  halo.pull(context, labels);
  return {tabulate<Label>(
              exec, "miniclust::labels::of_vertex", rows.size(),
              KOKKOS_LAMBDA(std::int64_t v) { return slot(v) < 0 ? noise_label : labels(slot(v)); }),
          head(labels, groups.owned), static_cast<Label>(offsets.back())};
}

}  // namespace miniclust
