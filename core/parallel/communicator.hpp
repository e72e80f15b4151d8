#pragma once

#include <mpi.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <type_traits>
#include <vector>

#include "core/portable/types.hpp"

namespace miniclust {

enum class Combine : std::uint8_t { sum, min, max };

/// Throws std::runtime_error unless `status` is MPI_SUCCESS.
void check_mpi(int status, const char* call);

/// A private duplicate of an MPI communicator, with collectives on host memory. Copies share the
/// duplicate and its counts of bytes sent and of time. Every method but the accessors is collective.
class Communicator {
 public:
  /// With `gpu_aware`, messages go from device memory; without, they are staged through the host.
  explicit Communicator(MPI_Comm comm = MPI_COMM_WORLD, bool gpu_aware = false);
  /// One rank that never calls MPI, which need not have started. Its raw() is MPI_COMM_NULL.
  static Communicator without_mpi() { return Communicator(MPI_COMM_NULL); }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool gpu_aware() const { return gpu_aware_; }
  [[nodiscard]] MPI_Comm raw() const;
  [[nodiscard]] std::int64_t bytes_sent() const;
  void count_sent(std::size_t bytes) const;
  /// The collective calls and the waits for a set of messages, and the messages that this rank has sent.
  [[nodiscard]] std::int64_t rounds() const;
  [[nodiscard]] std::int64_t messages() const;
  void count_round(std::int64_t messages = 0) const;
  /// The time that this rank has spent in MPI's calls, which includes waiting for other ranks.
  [[nodiscard]] double mpi_seconds() const;
  void count_mpi_seconds(double seconds) const;

  /// In place. T is a signed integer of 32 or 64 bits, float or double.
  template <class T>
  void all_reduce(std::span<T> values, Combine how) const;

  template <class T>
  [[nodiscard]] T sum(T value) const {
    return reduced(value, Combine::sum);
  }
  template <class T>
  [[nodiscard]] T min(T value) const {
    return reduced(value, Combine::min);
  }
  template <class T>
  [[nodiscard]] T max(T value) const {
    return reduced(value, Combine::max);
  }
  [[nodiscard]] bool any(bool value) const { return max(value ? 1 : 0) != 0; }

  /// Every rank's values, joined in rank order. Lengths may differ.
  template <class T>
  [[nodiscard]] std::vector<T> all_gather(const std::vector<T>& values) const {
    static_assert(std::is_trivially_copyable_v<T>);
    const std::vector<GlobalId> starts = offsets(static_cast<GlobalId>(values.size()));
    std::vector<T> all(starts.back());
    all_gather_items(values.data(), all.data(), sizeof(T), starts);
    return all;
  }

  /// Gives every rank the `values` of `root`, which all have sized alike.
  template <class T>
  void broadcast(std::span<T> values, int root) const {
    broadcast_bytes(std::as_writable_bytes(values), root);
  }

  /// size() + 1 running totals of `count`: rank r has the items from offsets[r] to offsets[r + 1].
  [[nodiscard]] std::vector<GlobalId> offsets(GlobalId count) const;

  /// Element r of the result is what rank r had at this rank's position.
  [[nodiscard]] std::vector<GlobalId> all_to_all(const std::vector<GlobalId>& values) const;

  /// Runs `work`, which must not communicate. If it throws InputError on any rank, every rank
  /// throws the error of the lowest such rank.
  void share_input_errors(const std::function<void()>& work) const;

 private:
  struct Shared;

  template <class T>
  [[nodiscard]] T reduced(T value, Combine how) const {
    all_reduce(std::span<T>(&value, 1), how);
    return value;
  }
  void all_gather_items(const void* mine, void* all, std::size_t item_bytes,
                        const std::vector<GlobalId>& starts) const;
  void broadcast_bytes(std::span<std::byte> bytes, int root) const;

  std::shared_ptr<Shared> shared_;
  int rank_ = 0;
  int size_ = 1;
  bool gpu_aware_ = false;
};

/// The rows from `first` up to `first + count`.
struct RowRange {
  GlobalId first = 0;
  GlobalId count = 0;
};

/// The share of `total` rows that falls to `rank` when they are dealt out evenly, in order.
RowRange even_share(GlobalId total, int rank, int ranks);

}  // namespace miniclust
