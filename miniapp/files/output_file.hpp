#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "core/parallel/communicator.hpp"

namespace miniclust::app {

/// The version of the layout of results and checkpoints. Files of a later version are refused.
inline constexpr int format_version = 2;

enum class ElementType : std::uint8_t { float32, float64, int32, int64, byte, uint64 };

template <class T>
constexpr ElementType element_type() {
  static_assert(std::is_floating_point_v<T> || std::is_same_v<T, std::byte> ||
                (std::is_signed_v<T> && sizeof(T) >= 4));
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? ElementType::float32 : ElementType::float64;
  if (sizeof(T) == 1) return ElementType::byte;
  return sizeof(T) == 4 ? ElementType::int32 : ElementType::int64;
}

/// The contents of an HDF5 file, collected in memory and then written in one go. Every rank makes
/// the same calls; only write() communicates. Groups are made as the names need them. T is float,
/// double, std::int32_t, std::int64_t or std::byte.
class OutputFile {
 public:
  struct Array {
    ElementType type = ElementType::byte;
    std::shared_ptr<const void> data;
    std::size_t rows = 0;
    std::size_t columns = 0;  ///< Zero for a 1-D dataset.
    bool distributed = false;
    /// For an array that is never held whole. In place of `data`, this gives the next `piece_rows` rows or
    /// fewer, as they are written. It must not communicate.
    std::function<std::shared_ptr<const void>(RowRange)> make_piece{};
    std::size_t piece_rows = 0;
  };
  using Attribute = std::variant<std::int64_t, double, std::string, std::vector<double>>;

  /// This rank's rows, which follow those of the rank before; ranks may have any number. With
  /// `columns`, the dataset is a row-major matrix.
  template <class T>
  void put_rows(const std::string& name, std::vector<T> values, std::size_t columns = 0) {
    put_array(name, as_array(std::move(values), columns, true));
  }
  /// An array that is the same on every rank.
  template <class T>
  void put(const std::string& name, std::vector<T> values, std::size_t columns = 0) {
    put_array(name, as_array(std::move(values), columns, false));
  }
  void put_array(const std::string& name, Array array) { arrays_[name] = std::move(array); }

  /// An attribute of the root, a group or a dataset, which is the same on every rank.
  template <class T>
  void set_attribute(const std::string& name, const T& value, const std::string& object = "/") {
    if constexpr (std::is_integral_v<T>)
      attributes_[{object, name}] = static_cast<std::int64_t>(value);
    else
      attributes_[{object, name}] = value;
  }

  [[nodiscard]] const std::map<std::string, Array>& arrays() const { return arrays_; }

  /// Writes the file, marked as miniclust's and of this `kind`, or throws OutputError on all ranks.
  void write(const Communicator& comm, const std::string& path, const std::string& kind);

 private:
  /// This rank's. `starts` has each rank's first row of the distributed arrays.
  [[nodiscard]] std::uint64_t checksum_terms(
      const Communicator& comm, const std::map<std::string, std::vector<GlobalId>>& starts) const;

  template <class T>
  static Array as_array(std::vector<T> values, std::size_t columns, bool distributed) {
    const auto owner = std::make_shared<std::vector<T>>(std::move(values));
    return {element_type<T>(), std::shared_ptr<const void>(owner, owner->data()),
            owner->size() / (columns == 0 ? 1 : columns), columns, distributed};
  }

  std::map<std::string, Array> arrays_;
  std::map<std::pair<std::string, std::string>, Attribute> attributes_;
};

}  // namespace miniclust::app
