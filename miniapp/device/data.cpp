#include "miniapp/device/data.hpp"

#include "core/datasets/generate.hpp"
#include "core/metrics/agreement.hpp"
#include "core/parallel/stage.hpp"
#include "core/portable/select.hpp"
#include "miniapp/device/export.hpp"
#include "miniapp/files/xdmf.hpp"
#include "miniapp/run/sample.hpp"

namespace miniclust::app {
namespace {

GlobalId count_noise(const Context& context, const Vector<const Label>& labels) {
  return context.comm.sum(count_where(
      context.exec, "miniclust::score::count_noise", labels.size(),
      KOKKOS_LAMBDA(std::int64_t i) { return labels(i) == noise_label; }));
}

void put_catalogue(Job& job, Catalogue catalogue, std::size_t columns, bool has_peaks) {
  const auto put_places = [&](const std::string& name, std::vector<double>& places) {
    job.result.put_rows("/clusters/" + name, job.to_input_units(std::move(places)), columns);
  };
  job.result.put_rows("/clusters/size", std::move(catalogue.size));
  job.result.put_rows("/clusters/weight", std::move(catalogue.weight));
  if (columns == 0) return;
  job.result.put_rows("/clusters/radius", std::move(catalogue.radius));
  put_places("center", catalogue.center);
  put_places("low", catalogue.low);
  put_places("high", catalogue.high);
  if (!has_peaks) return;
  put_places("peak_position", catalogue.peak_position);
  job.result.put_rows("/clusters/peak_density", std::move(catalogue.peak_density));
}

/// The first three columns in the input's units; missing ones are 0.
template <class Real>
void put_coordinates(const Context& context, Job& job, const Matrix<const Real>& points) {
  const auto coordinates =
      make_matrix<double>(context.exec, "miniclust::write::coordinates", points.extent(0), 3);
  const Vector<double> offset = to_device(context.exec, "miniclust::write::offset", job.offset);
  Kokkos::parallel_for(
      "miniclust::write::coordinates", range(context.exec, points.extent(0)), KOKKOS_LAMBDA(std::int64_t i) {
        for (int axis = 0; axis < 3; ++axis)
          coordinates(i, axis) = axis < points.extent_int(1) ? points(i, axis) + offset(axis) : 0;
      });
  put_rows(context, job, coordinates_dataset, coordinates);
}

template <class Real>
Matrix<const Real> generate_block(const Context& context, Job& job) {
  const Stage stage(context, "generate");
  const LabelledPoints<Real> data = generate<Real>(context, *job.generator);
  job.truth = to_host(context.exec, data.labels);
  job.offset.assign(job.dimensions, 0);
  return data.points;
}

template <class Real>
Matrix<const Real> read_block(const Context& context, Job& job) {
  Stage stage(context, "read");
  const auto points =
      make_matrix<Real>(context.exec, "miniclust::read::points", job.my_rows().count, job.dimensions);
  Transfer transfer(context.exec);
  const std::size_t kept = read_points<Real>(job, [&](std::size_t place, std::span<const Real> block) {
    if (on_gpu)
      return transfer.upload(std::as_bytes(block), reinterpret_cast<std::byte*>(points.data() + place));
    copy_to_device(context.exec, block.data(), Vector<Real>(points.data() + place, block.size()));
  });
  stage.record.bytes = static_cast<double>(points.size() * sizeof(Real));
  if (job.truth_table) job.truth = read_truth(job, job.my_rows());
  return Kokkos::subview(points, Kokkos::pair<std::size_t, std::size_t>(0, kept), Kokkos::ALL);
}

template <class Real>
void put_generated(Job& job) {
  const Context context = make_context(job);
  put_rows(context, job, "/points", load_points<Real>(context, job));
  job.result.put_rows("/labels", std::move(*job.truth));
  job.report.set("clusters", generated_clusters(*job.generator));
}

}  // namespace

Context make_context(const Job& job) { return Context(job.comm, ExecSpace(), job.log); }

template <class Real>
Matrix<const Real> load_points(const Context& context, Job& job) {
  const Matrix<const Real> points =
      job.generator ? generate_block<Real>(context, job) : read_block<Real>(context, job);
  if (job.deck.flag("output.xdmf")) put_coordinates(context, job, points);
  return points;
}

template Matrix<const float> load_points(const Context&, Job&);
template Matrix<const double> load_points(const Context&, Job&);

template <class Real>
Matrix<const Real> load_sample(const Context& context, Job& job, GlobalId wanted) {
  if (!job.generator)
    return to_device(context.exec, "miniclust::read::sample", read_sample<Real>(job, wanted), job.dimensions);
  return generate<Real>(context, first_rows_of(*job.generator, wanted)).points;
}

template Matrix<const float> load_sample(const Context&, Job&, GlobalId);
template Matrix<const double> load_sample(const Context&, Job&, GlobalId);

RowRange loaded_rows(const Job& job, RowRange wanted) {
  const auto loaded_before = [&](GlobalId row) {
    return row - (std::ranges::lower_bound(job.skipped, row) - job.skipped.begin());
  };
  const GlobalId first = loaded_before(wanted.first);
  return {first, loaded_before(wanted.first + wanted.count) - first};
}

Vector<const double> load_weights(const Context& context, Job& job) {
  if (!job.weight_table) return {};
  return to_device(context.exec, "miniclust::read::weights", read_weights(job));
}

Vector<const Label> load_truth(const Context& context, const Job& job) {
  return to_device(context.exec, "miniclust::score::truth", job.truth.value());
}

template <class Real>
void put_labels(const Context& context, Job& job, const Matrix<const Real>& points,
                const Vector<const Label>& labels, Label clusters, CatalogueOptions options) {
  options.periodic = job.periodic;
  put_rows(context, job, "/labels", labels);
  put_catalogue(job, make_catalogue(context, points, labels, clusters, options), points.extent(1),
                context.comm.any(options.density.size() > 0));
  job.report.set("clusters", clusters);
  job.report.set("noise_points", count_noise(context, labels));
  if (!job.has_truth()) return;
  const Stage stage(context, "score");
  const auto rows = static_cast<GlobalId>(labels.size());
  if (!job.truth) job.truth = read_truth(job, {context.comm.offsets(rows)[context.comm.rank()], rows});
  const Agreement agreement = measure_agreement(context, labels, load_truth(context, job));
  job.report.set("ari", agreement.ari);
  job.report.set("jaccard", agreement.jaccard);
  job.report.set("strict_ari", agreement.strict_ari);
  job.report.set("cluster_f1", agreement.cluster_f1);
}

MINICLUST_INSTANTIATE(put_labels);

void generate_points(Job& job) { job.is_double() ? put_generated<double>(job) : put_generated<float>(job); }

void sample_points(Job& job) {
  Sample sample(job);
  if (job.generator) {
    const Context context = make_context(job);
    sample.add(job.my_rows().first, to_host(context.exec, generate<double>(context, *job.generator).points));
  } else {
    job.comm.share_input_errors([&] { sample.add_table(job); });
  }
  sample.put(job);
}

}  // namespace miniclust::app
