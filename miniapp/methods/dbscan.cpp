#include "core/dbscan/clustering.hpp"
#include "core/portable/errors.hpp"
#include "miniapp/deck/common_keys.hpp"
#include "miniapp/device/data.hpp"
#include "miniapp/methods/method.hpp"

namespace miniclust::app {
namespace {

DbscanParams params_of(const Job& job) {
  auto params = job.deck.read<DbscanParams>();
  params.periodic = job.periodic;
  return params;
}

std::vector<MemoryNeed> plan(Job& job) {
  if (!job.deck.is("input.scaling", "auto") && !job.deck.is("input.scaling", "none"))
    job.deck.fail("input.scaling", "does not go with dbscan, whose radius is in the input's units");
  const DbscanParams params = params_of(job);
  check_params(params, job.points, job.dimensions);
  if (params.radius) check_radius(*params.radius, params.periodic, job.real_bytes());
  return {{"the points and their tree",
           estimate_memory(params, job.points, job.dimensions, job.real_bytes(), job.comm.size()) +
               weight_bytes(job),
           "use more ranks"}};
}

template <class Real>
void run_in(Job& job) {
  const Context context = make_context(job);
  const Matrix<const Real> points = load_points<Real>(context, job);
  const Vector<const double> weights = load_weights(context, job);
  const DbscanParams params = params_of(job);
  const DbscanResult result = compute(context, job, [&] { return cluster_dbscan(context, points, params); });
  put_labels(context, job, points, result.labels, result.clusters, {.weights = weights});
  if (params.min_points > 1) put_rows(context, job, "/core", result.core);
  job.report.set("radius", result.radius);
  job.result.set_attribute("radius", result.radius, "/model");
}

}  // namespace

Method dbscan_method() {
  return {.name = "dbscan",
          .summary = "exact DBSCAN and friends-of-friends, at a given radius",
          .keys = keys_of<DbscanParams>({weights_key("They count in the catalogue alone.")}),
          .wraps = [](const Deck& /*deck*/) { return true; },
          .plan = plan,
          .run = [](Job& job) { job.is_double() ? run_in<double>(job) : run_in<float>(job); }};
}

}  // namespace miniclust::app
