#pragma once

#include <cstddef>

#include "core/parallel/router.hpp"

namespace miniclust {

/// Local copies of some items of an array that is dealt out over the ranks in consecutive blocks.
/// A rank's *slots* are its own items followed by these copies, its *ghosts*. Values are contiguous
/// vectors or matrices with a row for each slot. On one rank there are no ghosts and nothing is done.
class Halo {
 public:
  Halo() = default;

  /// This rank owns `owned` items and refers to those numbered `wanted`, in any order and with
  /// repeats. Sets `slots(i)` to the slot of `wanted(i)`, or to -1 where that is negative.
  Halo(const Context& context, std::size_t owned, const Vector<const GlobalId>& wanted,
       const Vector<LocalId>& slots);

  [[nodiscard]] LocalId owned() const { return owned_; }
  [[nodiscard]] LocalId slots() const { return owned_ + static_cast<LocalId>(ghost_ids_.size()); }
  /// The global number of slot 0, and the count over all ranks.
  [[nodiscard]] GlobalId first() const { return first_; }
  [[nodiscard]] GlobalId total() const { return total_; }
  /// (ghosts) Their global numbers, rising.
  [[nodiscard]] Vector<const GlobalId> ghost_ids() const { return ghost_ids_; }

  /// The global number of each slot, for use in kernels.
  struct Numbers {
    GlobalId first;
    LocalId owned;
    Vector<const GlobalId> ghosts;
    KOKKOS_FUNCTION GlobalId operator()(std::int64_t slot) const {
      return slot < owned ? first + slot : ghosts(slot - owned);
    }
  };
  [[nodiscard]] Numbers numbers() const { return {first_, owned_, ghost_ids_}; }

  /// Sets each ghost's row of `values` to its owner's.
  template <class View>
  void pull(const Context& context, const View& values) const {
    if (context.comm.size() == 1) return;
    const auto asked = gather(context.exec, "miniclust::halo::asked", values, requested_);
    router_.backward_in_order(context, asked, ghost_part(values).data());
  }

  /// Values for every slot, from values for the owned items. On one rank, `values` itself.
  template <class View>
  [[nodiscard]] View with_ghosts(const Context& context, const View& values) const {
    if (context.comm.size() == 1) return values;
    const auto all = make_like(context.exec, "miniclust::halo::with_ghosts", values, slots());
    copy(context.exec, all, values);
    pull(context, all);
    return all;
  }

  /// Combines each ghost's value into its owner's. T is a signed integer, float or double.
  template <class T>
  void push(const Context& context, const Matrix<T>& values, Combine how) const;
  template <class T>
  void push(const Context& context, const Vector<T>& values, Combine how) const {
    push(context, as_column(values), how);
  }

  /// The same, after which the ghosts have their owners' values too.
  template <class View>
  void combine(const Context& context, const View& values, Combine how) const {
    push(context, values, how);
    pull(context, values);
  }

 private:
  template <class View>
  [[nodiscard]] auto ghost_part(const View& values) const {
    const std::size_t width = values.extent(1);
    return Vector<typename View::value_type>(values.data() + owned_ * width, ghost_ids_.size() * width);
  }

  LocalId owned_ = 0;
  GlobalId first_ = 0;
  GlobalId total_ = 0;
  Vector<GlobalId> ghost_ids_;
  Router router_;              ///< From ghosts to their owners.
  Vector<LocalId> requested_;  ///< The owned item that each arriving ghost stands for.
};

/// The rows numbered `wanted` of an array that is dealt out over the ranks in blocks. None may be negative.
template <class View>
auto fetch_rows(const Context& context, const View& values, const Vector<const GlobalId>& wanted) {
  if (context.comm.size() == 1) return gather(context.exec, "miniclust::halo::fetched", values, wanted);
  const auto slots = make_vector<LocalId>(context.exec, "miniclust::halo::slots", wanted.size());
  const Halo halo(context, values.extent(0), wanted, slots);
  return gather(context.exec, "miniclust::halo::fetched", halo.with_ghosts(context, values), slots);
}

}  // namespace miniclust
