#pragma once

#include <limits>
#include <span>
#include <vector>

#include "miniapp/files/dataset.hpp"

namespace miniclust::app {

/// How a dataset's stored numbers stand for values, by the conventions of netCDF and CF: `_Unsigned`, then
/// the fill value, `missing_value` and the valid range, and last `scale_factor` and `add_offset`.
class Packing {
 public:
  Packing() = default;
  explicit Packing(const h5::Dataset& dataset);

  /// Whether every stored number stands for itself.
  [[nodiscard]] bool is_plain() const;
  [[nodiscard]] bool scales() const { return scale_ != 1 || offset_ != 0; }

  /// Turns stored numbers into values, with NaN for the missing ones. T is float, double or long double.
  template <class T>
  void unpack(std::span<T> numbers) const;

 private:
  static constexpr long double unbounded = std::numeric_limits<long double>::infinity();

  long double wrap_ = 0;  ///< What a negative number lacks, if the type only seems to be signed.
  std::vector<long double> missing_;
  long double least_ = -unbounded;
  long double most_ = unbounded;
  double scale_ = 1;
  double offset_ = 0;
};

}  // namespace miniclust::app
