#include "core/arrays/call.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <limits>

#include "core/numerics/rounding.hpp"
#include "core/numerics/weights.hpp"
#include "core/parallel/router.hpp"
#include "core/portable/errors.hpp"
#include "core/portable/select.hpp"

namespace miniclust::arrays {
namespace {

std::mutex one_call_at_a_time;

/// A process may end while another of its threads is still in a call.
void stop_kokkos() {
  const std::unique_lock turn(one_call_at_a_time, std::try_to_lock);
  if (turn && Kokkos::is_initialized()) Kokkos::finalize();
}

Context start_context(const CallOptions& options) {
  if (Kokkos::is_finalized()) throw std::logic_error("miniclust was called after Kokkos::finalize");
  const bool wants_gpu = on_gpu && options.gpu >= 0;
  if (!Kokkos::is_initialized()) {
    Kokkos::InitializationSettings settings;
    if (wants_gpu) settings.set_device_id(options.gpu);
    Kokkos::initialize(settings.set_disable_warnings(true));
    std::atexit(stop_kokkos);
  }
  Context context(options.comm != nullptr ? *options.comm : Communicator::without_mpi(), ExecSpace(),
                  options.observer);
  context.comm.share_input_errors([&] {
    if (wants_gpu && options.gpu != Kokkos::device_id())
      throw InputError(concat("the array is on GPU ", options.gpu, ", but this process computes on GPU ",
                              Kokkos::device_id(), "; move it there"));
  });
  return context;
}

template <class Stored>
KOKKOS_INLINE_FUNCTION Stored value_at(const ArrayRef<Stored>& array, std::int64_t i, std::int64_t j) {
  return array.data[i * array.row_stride + j * array.column_stride];
}

/// Rounds once. The offset of integers is a whole number.
template <class Real, class Stored>
KOKKOS_INLINE_FUNCTION Real less_offset(Stored value, double offset) {
  if constexpr (std::is_integral_v<Stored>) {
    const std::int64_t whole = offset < 0x1p63 ? static_cast<std::int64_t>(offset) : INT64_MAX;
    const std::uint64_t above = static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(whole);
    return value >= whole ? static_cast<Real>(above) : -static_cast<Real>(~above + 1);
  } else {
    return static_cast<Real>(value - offset);
  }
}

/// In the memory where the array lies. `overflows` counts the finite values that `Real` cannot hold.
template <class Real, class Space, class Stored>
Kokkos::View<const Real**, Kokkos::LayoutRight, typename Space::memory_space> in_row_order(
    const Space& space, const ArrayRef<Stored>& array, const std::vector<double>& offset,
    GlobalId& overflows) {
  using Memory = typename Space::memory_space;
  using Rows = Kokkos::View<Real**, Kokkos::LayoutRight, Memory>;
  const auto columns = static_cast<std::int64_t>(array.columns);
  if constexpr (std::is_same_v<Real, Stored>)
    if (array.row_stride == columns && (columns == 1 || array.column_stride == 1) &&
        std::ranges::count(offset, 0.0) == columns)
      return typename Rows::const_type(array.data, array.rows, array.columns);
  const Rows rows(Kokkos::view_alloc(space, Kokkos::WithoutInitializing, "miniclust::arrays::rows"),
                  array.rows, array.columns);
  const Kokkos::View<double*, Memory> shift("miniclust::arrays::offset", array.columns);
  Kokkos::deep_copy(shift, Kokkos::View<const double*, Kokkos::HostSpace>(offset.data(), array.columns));
  Kokkos::parallel_reduce(
      "miniclust::arrays::reorder",
      Kokkos::RangePolicy<Space, Kokkos::IndexType<std::int64_t>>(space, 0, array.rows),
      KOKKOS_LAMBDA(std::int64_t i, GlobalId& count) {
        for (std::int64_t j = 0; j < columns; ++j) {
          const Stored value = value_at(array, i, j);
          rows(i, j) = less_offset<Real>(value, shift(j));
          if (Kokkos::isinf(rows(i, j)) && !Kokkos::isinf(static_cast<double>(value))) ++count;
        }
      },
      overflows);
  return rows;
}

template <class Real, class Stored>
Matrix<const Real> in_device_memory(const ExecSpace& exec, const ArrayRef<Stored>& array,
                                    const std::vector<double>& offset, GlobalId& overflows) {
  if (array.on_device) return in_row_order<Real>(exec, array, offset, overflows);
  return Kokkos::create_mirror_view_and_copy(
      MemorySpace(), in_row_order<Real>(Kokkos::DefaultHostExecutionSpace(), array, offset, overflows));
}

/// (rows, columns)
template <class Stored>
std::vector<double> pick_rows(const ExecSpace& exec, const ArrayRef<Stored>& array,
                              const std::vector<GlobalId>& rows) {
  const auto columns = static_cast<std::int64_t>(array.columns);
  if (array.on_device) {
    const Vector<GlobalId> wanted = to_device(exec, "miniclust::arrays::sample", rows);
    return to_host(exec, tabulate<double>(
                             exec, "miniclust::arrays::sample", std::ssize(rows) * columns,
                             KOKKOS_LAMBDA(std::int64_t i) {
                               return value_at(array, wanted(i / columns), i % columns);
                             }));
  }
  std::vector<double> values;
  for (const GlobalId row : rows)
    for (std::int64_t j = 0; j < columns; ++j) values.push_back(static_cast<double>(value_at(array, row, j)));
  return values;
}

template <class Stored>
constexpr int digits_of(const ArrayRef<Stored>& /*array*/) {
  return std::is_integral_v<Stored> ? 64 : std::numeric_limits<Stored>::digits;
}

GlobalId rows_of(const AnyArray& array) {
  return std::visit([](const auto& typed) { return static_cast<GlobalId>(typed.rows); }, array);
}

template <class Stored>
void check_array(const ArrayRef<Stored>& array, const Communicator& comm) {
  const auto columns = static_cast<GlobalId>(array.columns);
  const GlobalId most = comm.max(columns);
  comm.share_input_errors([&] {
    if (columns == 0) throw InputError("the points have no columns");
    if (columns != most)
      throw InputError(concat("one rank's array has ", columns, " columns, but another's has ", most));
    if (array.data == nullptr && array.rows > 0) throw InputError("an array has rows, but its data is null");
    if (array.on_device && !on_gpu)
      throw InputError("the array is on a GPU, but this miniclust is built for CPUs; copy it to the host");
  });
  check_local_count(comm, static_cast<GlobalId>(array.rows));
  // Waits for the work, on any stream, that fills it.
  if (array.on_device) Kokkos::fence("miniclust::arrays::wait");
}

}  // namespace

Call::Call(const CallOptions& options) : turn(one_call_at_a_time), context(start_context(options)) {}

int count_columns(const Context& context, const AnyArray& array) {
  std::visit([&](const auto& typed) { check_array(typed, context.comm); }, array);
  return std::visit([](const auto& typed) { return static_cast<int>(typed.columns); }, array);
}

std::vector<double> find_offset(const Context& context, const AnyArray& array, int digits,
                                const std::vector<bool>& free) {
  const Communicator& comm = context.comm;
  const int stored_digits = comm.max(std::visit([](const auto& typed) { return digits_of(typed); }, array));
  const std::vector<GlobalId> starts = comm.offsets(rows_of(array));
  std::vector<GlobalId> mine;
  for (const RowRange run : RoundingSample::runs_of(starts.back()))
    for (GlobalId row = std::max(run.first, starts[comm.rank()]);
         row < std::min(run.first + run.count, starts[comm.rank() + 1]); ++row)
      mine.push_back(row - starts[comm.rank()]);
  const RoundingSample sample(
      comm.all_gather(
          std::visit([&](const auto& typed) { return pick_rows(context.exec, typed, mine); }, array)),
      starts.back(), stored_digits, free);
  if (digits == std::numeric_limits<float>::digits)
    if (const std::string loss = sample.single_precision_loss(); !loss.empty()) throw PrecisionError(loss);
  std::vector<double> offset = sample.offsets(digits);
  for (std::size_t j = 0; j < offset.size(); ++j)
    if (offset[j] != 0)
      context.observer->note(concat("column ", j, " sits far from zero: computing relative to ", offset[j]));
  return offset;
}

template <class Real>
Matrix<const Real> load_rows(const Context& context, const AnyArray& array,
                             const std::vector<double>& offset) {
  const std::size_t columns = count_columns(context, array);
  if (!offset.empty() && offset.size() != columns)
    throw InputError(concat("the points have ", columns, " columns, but the model has ", offset.size()));
  const std::vector<double> shift = offset.empty() ? std::vector<double>(columns) : offset;
  GlobalId overflows = 0;
  const Matrix<const Real> rows = std::visit(
      [&](const auto& typed) { return in_device_memory<Real>(context.exec, typed, shift, overflows); },
      array);
  if (context.comm.any(overflows > 0)) throw PrecisionError("has a value too large for single precision");
  return rows;
}

MINICLUST_INSTANTIATE(load_rows);

Vector<const double> load_weights(const Context& context, const AnyArray& weights, std::size_t rows) {
  if (!context.comm.any(rows_of(weights) > 0)) return {};
  const Matrix<const double> column = load_rows<double>(context, weights);
  if (column.extent(1) != 1)
    throw InputError(concat("the weights have ", column.extent(1), " columns; use one"));
  const Vector<const double> values = convert<double>(context.exec, flat(column));
  check_weights(context, values, rows);
  return values;
}

std::vector<double> add_offset(std::vector<double> values, const std::vector<double>& offset, double sign) {
  for (std::size_t i = 0; i < values.size() && !offset.empty(); ++i)
    values[i] += sign * offset[i % offset.size()];
  return values;
}

}  // namespace miniclust::arrays
