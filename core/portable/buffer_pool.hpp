#pragma once

#include <variant>
#include <vector>

#include "core/portable/views.hpp"

namespace miniclust {

/// While a pool lives, make_vector and make_matrix on its thread and execution space instance reuse buffers
/// that no view refers to any more. A GPU takes longer to allocate and free than to run most kernels. The
/// pool frees idle buffers as needed to stay within `slack` bytes of the most memory that was in use at once.
/// A pool inside another does nothing.
class BufferPool {
 public:
  explicit BufferPool(ExecSpace exec, std::size_t slack = on_gpu ? std::size_t{128} << 20U : 0);
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  /// The pool that serves `exec` on this thread, or null.
  static BufferPool* serving(const ExecSpace& exec);

  /// A Vector or Matrix of numbers with so many rows, each of `columns` elements.
  template <class View>
  View take(const std::string& label, std::size_t rows, std::size_t columns);

  /// Frees idle buffers for so many bytes that will be allocated past the pool.
  void make_room(std::size_t bytes);

 private:
  template <class... T>
  using AnyOf = std::variant<Vector<T>..., Matrix<T>...>;
  struct Buffer {
    AnyOf<std::uint8_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double> view;
    std::size_t bytes = 0;

    [[nodiscard]] bool idle() const;
  };

  /// Frees idle buffers, those that were taken longest ago first, until `bytes` more fit under the limit.
  void trim(std::size_t bytes);

  ExecSpace exec_;
  std::size_t slack_;
  std::size_t limit_ = 0;
  std::vector<Buffer> buffers_;  ///< The one taken last comes last.
};

}  // namespace miniclust
