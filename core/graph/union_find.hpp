#pragma once

#include "core/portable/views.hpp"

namespace miniclust {

/// Disjoint sets of one rank's items, which any number of threads may join at once. A set's root is its least
/// item, so the outcome does not depend on their order.
struct UnionFind {
  Vector<LocalId> parent;  ///< No greater than the item itself.

  /// Halves the path on the way.
  [[nodiscard]] KOKKOS_FORCEINLINE_FUNCTION LocalId find(LocalId item) const {
    LocalId up = Kokkos::atomic_load(&parent(item));
    while (up != item) {
      const LocalId next = Kokkos::atomic_load(&parent(up));
      if (next != up) Kokkos::atomic_store(&parent(item), next);
      item = up;
      up = next;
    }
    return item;
  }

  /// Returns the root of both.
  KOKKOS_FUNCTION LocalId join(LocalId a, LocalId b) const {  // NOLINT(modernize-use-nodiscard)
    while ((a = find(a)) != (b = find(b))) {
      if (a > b) Kokkos::kokkos_swap(a, b);
      if (Kokkos::atomic_compare_exchange(&parent(b), b, a) == b) break;
    }
    return a;
  }
};

/// Points each item at its farthest ancestor among the items, whose numbers start at `first`.
template <class Id>
static void point_at_roots(const ExecSpace& exec, const Vector<Id>& parent, Id first = 0) {
  const Id end = first + static_cast<Id>(parent.size());
  Kokkos::parallel_for(
      "miniclust::components::compress", range(exec, parent.size()), KOKKOS_LAMBDA(std::int64_t v) {
        // Only this thread writes parent(v), and always an ancestor, so others may take its shortcuts.
        for (Id up = parent(v); up >= first && up < end;) {
          const Id next = Kokkos::atomic_load(&parent(up - first));
          if (next == up) break;
          Kokkos::atomic_store(&parent(v), up = next);
        }
      });
}

}  // namespace miniclust
