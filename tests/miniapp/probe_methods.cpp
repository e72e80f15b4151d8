// Methods that show what the executable does around a method. They replace the registry.

#include <chrono>
#include <thread>

#include "core/parallel/stage.hpp"
#include "core/portable/errors.hpp"
#include "miniapp/device/data.hpp"
#include "miniapp/methods/method.hpp"

namespace miniclust::app {
namespace {

void fail_on_last_rank(const Job& job) {
  if (job.comm.rank() != job.comm.size() - 1) return;
  if (job.deck.is("echo.fail", "fault")) throw std::runtime_error("planted fault");
  if (job.deck.is("echo.fail", "memory")) throw std::bad_alloc();
}

/// Adds 1 to every row's counter in each step, with a chance to save after each.
std::vector<double> count_steps(const Context& context, const Job& job, std::vector<double> counters) {
  Observer& observer = *context.observer;
  int step = 0;
  if (const Snapshot* saved = observer.restored_checkpoint()) {
    step = static_cast<int>(saved->shared.at("step").at(0));
    const std::vector<std::byte>& bytes = saved->rows.at("counters").data;
    std::copy(bytes.begin(), bytes.end(), std::as_writable_bytes(std::span(counters)).begin());
  }
  while (step < job.deck.integer("echo.steps")) {
    Stage stage(context, "step");
    stage.record.iterations = 1;
    stage.record.counts["rows"] = static_cast<double>(counters.size());
    std::this_thread::sleep_for(std::chrono::duration<double>(job.deck.real("echo.pause")));
    for (double& counter : counters) ++counter;
    ++step;
    if (!observer.checkpoint_due()) continue;
    const auto bytes = std::as_bytes(std::span(counters));
    Snapshot snapshot;
    snapshot.shared["step"] = {static_cast<double>(step)};
    snapshot.rows["counters"] = {sizeof(double), {bytes.begin(), bytes.end()}};
    observer.save_checkpoint(snapshot);
  }
  return counters;
}

template <class Real>
std::vector<double> first_column(const ExecSpace& exec, const Matrix<const Real>& points) {
  const auto column = make_vector<double>(exec, "miniclust::echo::column", points.extent(0));
  Kokkos::parallel_for(
      "miniclust::echo::first_column", range(exec, column.size()),
      KOKKOS_LAMBDA(std::int64_t i) { column(i) = points(i, 0); });
  return to_host(exec, column);
}

/// Writes the points as they were loaded, label 0 for each, and the first column plus the steps.
template <class Real>
void echo(Job& job) {
  const Context context = make_context(job);
  const Matrix<const Real> points = load_points<Real>(context, job);
  fail_on_last_rank(job);
  const std::vector<double> start = first_column(context.exec, points);
  const auto counters = compute(context, job, [&] { return count_steps(context, job, start); });
  put_rows(context, job, "/loaded", points);
  put_rows(context, job, "/counters", to_device(context.exec, "miniclust::echo::counters", counters));
  put_labels(context, job, points,
             to_device(context.exec, "miniclust::echo::labels", std::vector<Label>(counters.size(), 0)), 1);
}

}  // namespace

const std::vector<Method>& all_methods() {
  static const std::vector<Method> methods = {
      {.name = "echo",
       .keys = {Key("echo.steps", "0", "Steps.").integer(0),
                Key("echo.pause", "0", "Seconds a step.").real(0),
                Key("echo.fail", "never", "A failure on the last rank.").words({"never", "fault", "memory"}),
                Key("echo.shift", "true", "Whether to allow an offset.").boolean()},
       .allows_shift = [](const Deck& deck) { return deck.flag("echo.shift"); },
       .plan =
           [](Job& job) {
             return std::vector<MemoryNeed>{
                 {"the points", static_cast<double>(job.my_rows().count) * job.dimensions * job.real_bytes(),
                  "use more ranks"}};
           },
       .run = [](Job& job) { job.is_double() ? echo<double>(job) : echo<float>(job); }}};
  return methods;
}

}  // namespace miniclust::app
