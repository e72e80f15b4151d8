#include "core/graph/labels.hpp"

#include <algorithm>
#include <limits>

#include "core/portable/atomics.hpp"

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

}  // namespace miniclust
