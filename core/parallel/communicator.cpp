#include "core/parallel/communicator.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <stdexcept>

#include "core/parallel/requests.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

template <class T>
MPI_Datatype mpi_type() {
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? MPI_FLOAT : MPI_DOUBLE;
  return sizeof(T) == 4 ? MPI_INT32_T : MPI_INT64_T;
}

MPI_Op mpi_operation(Combine how) {
  if (how == Combine::sum) return MPI_SUM;
  return how == Combine::min ? MPI_MIN : MPI_MAX;
}

template <class Start, class... Arguments>
void collective(const Communicator& comm, const char* name, const Start& start, Arguments... arguments) {
  const MpiTimer timer(comm);
  MPI_Request request = MPI_REQUEST_NULL;
  check_mpi(start(arguments..., comm.raw(), &request), name);
  complete(request);
  comm.count_round();
}

}  // namespace

void check_mpi(int status, const char* call) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(concat(call, " failed: ", text.data()));
}

struct Communicator::Shared {
  explicit Shared(MPI_Comm original) {
    if (original != MPI_COMM_NULL) check_mpi(MPI_Comm_dup(original, &comm), "MPI_Comm_dup");
  }
  Shared(const Shared&) = delete;
  Shared& operator=(const Shared&) = delete;
  ~Shared() {
    if (comm == MPI_COMM_NULL) return;
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized == 0) MPI_Comm_free(&comm);
  }

  MPI_Comm comm = MPI_COMM_NULL;
  std::int64_t bytes_sent = 0;
  std::int64_t rounds = 0;
  std::int64_t messages = 0;
  double mpi_seconds = 0;
};

Communicator::Communicator(MPI_Comm comm, bool gpu_aware)
    : shared_(std::make_shared<Shared>(comm)), gpu_aware_(gpu_aware) {
  if (comm == MPI_COMM_NULL) return;
  check_mpi(MPI_Comm_rank(raw(), &rank_), "MPI_Comm_rank");
  check_mpi(MPI_Comm_size(raw(), &size_), "MPI_Comm_size");
}

MPI_Comm Communicator::raw() const { return shared_->comm; }

std::int64_t Communicator::bytes_sent() const { return shared_->bytes_sent; }

void Communicator::count_sent(std::size_t bytes) const {
  if (size_ > 1) shared_->bytes_sent += static_cast<std::int64_t>(bytes);
}

std::int64_t Communicator::rounds() const { return shared_->rounds; }

std::int64_t Communicator::messages() const { return shared_->messages; }

void Communicator::count_round(std::int64_t messages) const {
  ++shared_->rounds;
  shared_->messages += messages;
}

double Communicator::mpi_seconds() const { return shared_->mpi_seconds; }

void Communicator::count_mpi_seconds(double seconds) const { shared_->mpi_seconds += seconds; }

template <class T>
void Communicator::all_reduce(std::span<T> values, Combine how) const {
  if (size_ == 1) return;
  count_sent(values.size_bytes());
  for_each_piece(values.size(), max_message_bytes / sizeof(T), [&](std::size_t first, int count) {
    collective(*this, "MPI_Iallreduce", MPI_Iallreduce, MPI_IN_PLACE, &values[first], count, mpi_type<T>(),
               mpi_operation(how));
  });
}

template void Communicator::all_reduce(std::span<std::int32_t>, Combine) const;
template void Communicator::all_reduce(std::span<std::int64_t>, Combine) const;
template void Communicator::all_reduce(std::span<float>, Combine) const;
template void Communicator::all_reduce(std::span<double>, Combine) const;

void Communicator::all_gather_items(const void* mine, void* all, std::size_t item_bytes,
                                    const std::vector<GlobalId>& starts) const {
  if (size_ == 1) {
    std::copy_n(static_cast<const std::byte*>(mine), starts.back() * item_bytes,
                static_cast<std::byte*>(all));
    return;
  }
  if (starts.back() > INT32_MAX) throw std::length_error("all_gather is for fewer than 2^31 items");
  const std::vector<int> places(starts.begin(), starts.end());
  std::vector<int> counts(size_);
  for (int r = 0; r < size_; ++r) counts[r] = places[r + 1] - places[r];
  MPI_Datatype item = MPI_DATATYPE_NULL;
  check_mpi(MPI_Type_contiguous(static_cast<int>(item_bytes), MPI_BYTE, &item), "MPI_Type_contiguous");
  check_mpi(MPI_Type_commit(&item), "MPI_Type_commit");
  collective(*this, "MPI_Iallgatherv", MPI_Iallgatherv, mine, counts[rank_], item, all, counts.data(),
             places.data(), item);
  MPI_Type_free(&item);
  count_sent(counts[rank_] * item_bytes);
}

void Communicator::broadcast_bytes(std::span<std::byte> bytes, int root) const {
  if (size_ == 1) return;
  for_each_piece(bytes.size(), max_message_bytes, [&](std::size_t first, int count) {
    collective(*this, "MPI_Ibcast", MPI_Ibcast, bytes.data() + first, count, MPI_BYTE, root);
  });
  if (rank_ == root) count_sent(bytes.size());
}

std::vector<GlobalId> Communicator::offsets(GlobalId count) const {
  if (size_ == 1) return {0, count};
  std::vector<GlobalId> starts(size_ + 1, 0);
  collective(*this, "MPI_Iallgather", MPI_Iallgather, &count, 1, MPI_INT64_T, &starts[1], 1, MPI_INT64_T);
  count_sent(sizeof count);
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

std::vector<GlobalId> Communicator::all_to_all(const std::vector<GlobalId>& values) const {
  if (size_ == 1) return values;
  std::vector<GlobalId> received(size_);
  collective(*this, "MPI_Ialltoall", MPI_Ialltoall, values.data(), 1, MPI_INT64_T, received.data(), 1,
             MPI_INT64_T);
  count_sent(size_ * sizeof(GlobalId));
  return received;
}

void Communicator::share_input_errors(const std::function<void()>& work) const {
  std::string message;
  int failed = size_;
  try {
    work();
  } catch (const InputError& error) {
    message = error.what();
    failed = rank_;
  }
  const int first = min(failed);
  if (first == size_) return;
  message.resize(max(rank_ == first ? static_cast<GlobalId>(message.size()) : 0));
  broadcast(std::span<char>(message), first);
  throw InputError(message);
}

RowRange even_share(GlobalId total, int rank, int ranks) {
  const GlobalId base = total / ranks;
  const GlobalId extra = total % ranks;
  return {base * rank + std::min<GlobalId>(rank, extra), base + (rank < extra ? 1 : 0)};
}

}  // namespace miniclust
