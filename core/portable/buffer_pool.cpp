#include "core/portable/buffer_pool.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace miniclust {
namespace {

thread_local BufferPool* active_pool = nullptr;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

/// Up to this size a buffer has a power of two of rows, so that it suits more requests.
constexpr std::size_t small_bytes = on_gpu ? 1 << 16 : 1 << 12;

template <class View>
View allocate(const ExecSpace& exec, const std::string& label, std::size_t rows, std::size_t columns) {
  const auto properties = Kokkos::view_alloc(exec, Kokkos::WithoutInitializing, label);
  if constexpr (View::rank == 1)
    return View(properties, rows);
  else
    return View(properties, rows, columns);
}

template <class View>
View make_view(const ExecSpace& exec, const std::string& label, std::size_t rows, std::size_t columns) {
  BufferPool* pool = BufferPool::serving(exec);
  if (pool == nullptr || rows * columns == 0) return allocate<View>(exec, label, rows, columns);
  return pool->take<View>(label, rows, columns);
}

}  // namespace

BufferPool::BufferPool(ExecSpace exec, std::size_t slack) : exec_(std::move(exec)), slack_(slack) {
#ifndef __SANITIZE_ADDRESS__  // Reuse would hide overruns from it.
  if (active_pool == nullptr) active_pool = this;
#endif
}

BufferPool::~BufferPool() {
  if (active_pool == this) active_pool = nullptr;
}

BufferPool* BufferPool::serving(const ExecSpace& exec) {
  return active_pool != nullptr && active_pool->exec_ == exec ? active_pool : nullptr;
}

bool BufferPool::Buffer::idle() const {
  return std::visit([](const auto& held) { return held.use_count() == 1; }, view);
}

template <class View>
View BufferPool::take(const std::string& label, std::size_t rows, std::size_t columns) {
  const std::size_t row_bytes = columns * sizeof(typename View::value_type);
  const std::size_t wanted = rows * row_bytes <= small_bytes ? std::bit_ceil(rows) : rows;
  const std::size_t most_bytes =
      std::max(wanted * row_bytes / 4 * 5, std::min(small_bytes, 64 * wanted * row_bytes));
  auto best = buffers_.end();
  for (auto buffer = buffers_.begin(); buffer != buffers_.end(); ++buffer) {
    const View* view = std::get_if<View>(&buffer->view);
    if (view != nullptr && view->extent(1) == columns && view->extent(0) >= rows &&
        buffer->bytes <= most_bytes && buffer->idle() &&
        (best == buffers_.end() || buffer->bytes <= best->bytes))
      best = buffer;
  }
  if (best == buffers_.end()) {
    trim(wanted * row_bytes);
    buffers_.push_back({allocate<View>(exec_, label, wanted, columns), wanted * row_bytes});
  } else {
    std::rotate(best, best + 1, buffers_.end());
  }
  return head(std::get<View>(buffers_.back().view), rows);
}

template Vector<float> BufferPool::take(const std::string&, std::size_t, std::size_t);
template Vector<std::int32_t> BufferPool::take(const std::string&, std::size_t, std::size_t);

void BufferPool::make_room(std::size_t bytes) {
  trim(bytes);
  limit_ -= bytes;
}

void BufferPool::trim(std::size_t bytes) {
  std::size_t held = bytes;
  std::size_t used = bytes;
  for (const Buffer& buffer : buffers_) {
    held += buffer.bytes;
    if (!buffer.idle()) used += buffer.bytes;
  }
  limit_ = std::max(limit_, used);
  std::erase_if(buffers_, [&](const Buffer& buffer) {
    if (held <= limit_ + slack_ || buffer.bytes <= slack_ / 64 || !buffer.idle()) return false;
    held -= buffer.bytes;
    return true;
  });
}

void detail::make_room(const ExecSpace& exec, std::size_t bytes) {
  if (BufferPool* pool = BufferPool::serving(exec)) pool->make_room(bytes);
}

#define MINICLUST_DEFINE_ALLOCATIONS(T)                                                      \
  template <>                                                                                \
  Vector<T> make_vector(const ExecSpace& exec, const std::string& label, std::size_t size) { \
    return make_view<Vector<T>>(exec, label, size, 1);                                       \
  }                                                                                          \
  template <>                                                                                \
  Matrix<T> make_matrix(const ExecSpace& exec, const std::string& label, std::size_t rows,   \
                        std::size_t columns) {                                               \
    return make_view<Matrix<T>>(exec, label, rows, columns);                                 \
  }
MINICLUST_DEFINE_ALLOCATIONS(std::uint8_t)
MINICLUST_DEFINE_ALLOCATIONS(std::int32_t)
MINICLUST_DEFINE_ALLOCATIONS(std::uint32_t)
MINICLUST_DEFINE_ALLOCATIONS(std::int64_t)
MINICLUST_DEFINE_ALLOCATIONS(std::uint64_t)
MINICLUST_DEFINE_ALLOCATIONS(float)
MINICLUST_DEFINE_ALLOCATIONS(double)

}  // namespace miniclust
