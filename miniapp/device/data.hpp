#pragma once

// What an adapter needs to move a job's data to and from the device. Every function is collective.

#include <algorithm>
#include <limits>
#include <memory>
#include <string>

#include "core/metrics/catalogue.hpp"
#include "miniapp/device/transfer.hpp"
#include "miniapp/files/checksum.hpp"
#include "miniapp/run/clock.hpp"
#include "miniapp/run/job.hpp"
#include "miniapp/run/points.hpp"

namespace miniclust::app {

Context make_context(const Job& job);

/// This rank's block of the points, read or generated: less job.offset, and without skipped rows.
template <class Real>
Matrix<const Real> load_points(const Context& context, Job& job);

/// This rank's block of a fair sample of about `wanted` points; of all, if there are no more.
template <class Real>
Matrix<const Real> load_sample(const Context& context, Job& job, GlobalId wanted);

/// The input.weights of the loaded points, or nothing if there are none.
Vector<const double> load_weights(const Context& context, Job& job);
/// What those take on a rank.
inline double weight_bytes(const Job& job) {
  return job.weight_table ? 8 * static_cast<double>(job.my_rows().count) : 0;
}

/// The true labels of the loaded points. Needs job.has_truth().
Vector<const Label> load_truth(const Context& context, const Job& job);

/// Returns what `work` does, and adds its time to the report's compute_seconds. Read all input first:
/// a checkpoint is matched against it and restored here.
template <class Work>
auto compute(const Context& context, Job& job, const Work& work) {
  job.begin_computing();
  context.exec.fence("miniclust::compute::start");
  const double start = elapsed_seconds();
  auto result = work();
  context.exec.fence("miniclust::compute::finish");
  job.compute_seconds += elapsed_seconds() - start;
  return result;
}

/// The loaded rows among this rank's input rows `wanted`.
RowRange loaded_rows(const Job& job, RowRange wanted);

/// This rank's input rows `wanted`, in host memory, from a `view` of the loaded ones among them. Skipped rows
/// come back as -1 or NaN. On a CPU the view is not copied. Not collective.
template <class View>
std::shared_ptr<const void> rows_on_host(const ExecSpace& exec, const Job& job, const View& view,
                                         RowRange wanted) {
  using T = typename View::non_const_value_type;
  std::size_t gaps = wanted.count - view.extent(0);
  if (!on_gpu && gaps == 0) {
    exec.fence("miniclust::write::rows");
    return {std::make_shared<View>(view), view.data()};
  }
  const std::size_t width = view.extent(1);
  const std::shared_ptr<T[]> host(new T[wanted.count * width]);
  copy_to_host(exec, view, host.get());
  // From the end, each run of kept rows moves past the skipped rows before it.
  const auto skipped = std::ranges::lower_bound(job.skipped, wanted.first);
  for (std::size_t end = wanted.count; gaps > 0; --gaps) {
    const std::size_t gap = skipped[static_cast<std::ptrdiff_t>(gaps) - 1] - wanted.first;
    std::copy_backward(&host[(gap + 1 - gaps) * width], &host[(end - gaps) * width],
                       host.get() + end * width);
    std::fill_n(&host[gap * width], width,
                std::is_integral_v<T> ? T(-1) : std::numeric_limits<T>::quiet_NaN());
    end = gap;
  }
  return host;
}

/// A `view` that stays on the device, and is fetched piece by piece while it is written.
template <class View>
OutputFile::Array in_pieces(const ExecSpace& exec, const View& view) {
  const std::size_t row_bytes = view.extent(1) * sizeof(typename View::value_type);
  const auto make_piece = [transfer = std::make_shared<Transfer>(exec), view, row_bytes](RowRange wanted) {
    const auto rest = std::as_bytes(std::span(view.data(), view.size())).subspan(wanted.first * row_bytes);
    return std::shared_ptr<const void>(transfer, transfer->download(rest, wanted.count * row_bytes));
  };
  return {element_type<typename View::non_const_value_type>(),
          nullptr,
          view.extent(0),
          View::rank == 1 ? 0 : view.extent(1),
          true,
          make_piece,
          ceil_div(Transfer::piece_bytes, row_bytes)};
}

/// Adds a vector or matrix to the result, with one row for each loaded point (or any rows, if the method
/// reads its own input).
template <class View>
void put_rows(const Context& context, Job& job, const std::string& name, const View& view) {
  const bool large = view.size() * sizeof(typename View::value_type) > 4 * Transfer::piece_bytes;
  if (on_gpu && large && job.skipped.empty() && !is_checked_dataset(name))
    return job.result.put_array(name, in_pieces(context.exec, view));
  const std::size_t rows = view.extent(0) + job.skipped.size();
  job.result.put_array(name, {element_type<typename View::non_const_value_type>(),
                              rows_on_host(context.exec, job, view, {0, static_cast<GlobalId>(rows)}), rows,
                              View::rank == 1 ? 0 : view.extent(1), true});
}

/// Adds /labels and the catalogue /clusters to the result, and to the report `clusters`, `noise_points` and,
/// with truth, the scores. `points` has no columns if the input is a graph.
template <class Real>
void put_labels(const Context& context, Job& job, const Matrix<const Real>& points,
                const Vector<const Label>& labels, Label clusters, CatalogueOptions options = {});

}  // namespace miniclust::app
