#include "core/portable/select.hpp"

namespace miniclust {

Vector<LocalId> inverse_permutation(const ExecSpace& exec, const Vector<const LocalId>& order) {
  const auto places = make_vector<LocalId>(exec, "miniclust::select::places", order.size());
  Kokkos::parallel_for(
      "miniclust::select::invert", range(exec, order.size()),
      KOKKOS_LAMBDA(std::int64_t i) { places(order(i)) = static_cast<LocalId>(i); });
  return places;
}

}  // namespace miniclust
