#pragma once

// What every call on plain arrays begins with: its turn, its context, and its arrays in device memory.

#include <mutex>
#include <vector>

#include "core/arrays/cluster.hpp"
#include "core/parallel/context.hpp"

namespace miniclust::arrays {

/// Waits for the calls of other threads, and starts Kokkos unless it is running.
struct Call {
  explicit Call(const CallOptions& options);

  std::scoped_lock<std::mutex> turn;
  Context context;
};

/// The columns of `array`. Throws InputError unless every rank has the same number, above 0.
int count_columns(const Context& context, const AnyArray& array);

/// What to subtract from each column before it is rounded to `digits`, as the executable does. A column that
/// is not `free` to move gets 0.
std::vector<double> find_offset(const Context& context, const AnyArray& array, int digits,
                                const std::vector<bool>& free);

/// The array less `offset`, which may be empty. It is copied only if it is not that already, in row-major
/// order.
template <class Real>
Matrix<const Real> load_rows(const Context& context, const AnyArray& array,
                             const std::vector<double>& offset = {});

/// Empty, or a valid weight for each of `rows`.
Vector<const double> load_weights(const Context& context, const AnyArray& weights, std::size_t rows);

/// Row-major `values` with `sign` times `offset` added to each row.
std::vector<double> add_offset(std::vector<double> values, const std::vector<double>& offset,
                               double sign = 1);

}  // namespace miniclust::arrays
