#include "core/portable/views.hpp"

#include <cstring>

namespace miniclust {
namespace {

template <class Word>
void fill_words(const ExecSpace& exec, void* to, std::size_t count, const void* value) {
  Word word = 0;
  std::memcpy(&word, value, sizeof word);
  auto* words = static_cast<Word*>(to);
  Kokkos::parallel_for(
      "miniclust::views::fill", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) { words[i] = word; });
}

}  // namespace

void detail::fill_bytes(const ExecSpace& exec, void* to, std::size_t count, const void* value,
                        std::size_t value_bytes) {
  if (value_bytes == 1) fill_words<std::uint8_t>(exec, to, count, value);
  if (value_bytes == 4) fill_words<std::uint32_t>(exec, to, count, value);
  if (value_bytes == 8) fill_words<std::uint64_t>(exec, to, count, value);
}

void detail::copy_bytes(const ExecSpace& exec, void* to, const void* from, std::size_t bytes,
                        Direction direction) {
  if (bytes == 0) return;
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  if (direction == Direction::within_device)
    return Kokkos::deep_copy(exec, Vector<char>(target, bytes), Vector<const char>(source, bytes));
  using Host = Kokkos::View<char*, Kokkos::LayoutRight, Kokkos::HostSpace>;
  if (direction == Direction::to_host)
    Kokkos::deep_copy(exec, Host(target, bytes), Vector<const char>(source, bytes));
  else
    Kokkos::deep_copy(exec, Vector<char>(target, bytes), Host::const_type(source, bytes));
  exec.fence("miniclust::views::copy");
}

}  // namespace miniclust
