#pragma once

// Copies between a GPU and page-locked host memory, which go on while the host reads or writes a file.

#include <algorithm>
#include <cstddef>
#include <span>

#include "core/portable/views.hpp"

namespace miniclust::app {

class Transfer {
 public:
  /// A download comes in pieces of about so many bytes.
  static constexpr std::size_t piece_bytes = std::size_t{4} << 20U;

  explicit Transfer(ExecSpace exec) : exec_(std::move(exec)) {}
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer() { exec_.fence("miniclust::transfer::finish"); }

  /// Starts to copy `block`, which is free again at once, to the device.
  void upload(std::span<const std::byte> block, std::byte* to) {
    const Pinned staged = next_buffer(block.size());
    std::ranges::copy(block, staged.data());
    Kokkos::deep_copy(exec_, Vector<std::byte>(to, block.size()), staged);
  }

  /// The first so many `bytes` of `rest`, which is on the device, until the next call. That call must ask for
  /// the piece after them, whose copy starts now.
  const std::byte* download(std::span<const std::byte> rest, std::size_t bytes) {
    if (coming_ == nullptr) start_download(rest.first(bytes));
    const std::byte* piece = coming_;
    start_download(rest.subspan(bytes, std::min(bytes, rest.size() - bytes)));
    return piece;
  }

 private:
  using Pinned = Kokkos::View<std::byte*, Kokkos::LayoutRight, Kokkos::SharedHostPinnedSpace>;

  /// Waits for the last copy, and returns the buffer that it did not use.
  Pinned next_buffer(std::size_t bytes) {
    exec_.fence("miniclust::transfer::wait");
    std::swap(buffers_[0], buffers_[1]);
    if (buffers_[0].size() < bytes)
      buffers_[0] =
          Pinned(Kokkos::view_alloc(Kokkos::WithoutInitializing, "miniclust::transfer::buffer"), bytes);
    return Kokkos::subview(buffers_[0], std::pair(std::size_t{0}, bytes));
  }

  void start_download(std::span<const std::byte> piece) {
    const Pinned staged = next_buffer(piece.size());
    Kokkos::deep_copy(exec_, staged, Vector<const std::byte>(piece.data(), piece.size()));
    coming_ = piece.empty() ? nullptr : staged.data();
  }

  ExecSpace exec_;
  Pinned buffers_[2];
  const std::byte* coming_ = nullptr;
};

}  // namespace miniclust::app
