#include "core/pic/regularized_affinity.hpp"

#include <algorithm>
#include <numeric>

#include "core/numerics/order_free_sum.hpp"
#include "core/portable/atomics.hpp"
#include "core/portable/select.hpp"

namespace miniclust {
namespace {

std::vector<GlobalId> count_labels(const Context& context, const Vector<const Label>& labels, int clusters) {
  const auto counts = make_filled<GlobalId>(context.exec, "miniclust::regularize::counts", clusters, 0);
  add_by_key(
      context.exec, "miniclust::regularize::count", labels.size(), as_column(counts),
      KOKKOS_LAMBDA(std::int64_t i, std::int64_t* terms) {
        terms[0] = 1;
        return labels(i);
      });
  return all_reduce_to_host(context, counts, Combine::sum);
}

double mean_degree(const Context& context, const Vector<const double>& degree) {
  OrderFreeSum total;
  GlobalId linked = 0;
  Kokkos::parallel_reduce(
      "miniclust::regularize::mean_degree", range(context.exec, degree.size()),
      KOKKOS_LAMBDA(std::int64_t v, OrderFreeSum& sum, GlobalId& count) {
        sum += degree(v);
        count += degree(v) > 0 ? 1 : 0;
      },
      total, linked);
  OrderFreeSum::all_reduce(context.comm, {&total, 1});
  return total.value() / static_cast<double>(context.comm.sum(linked));
}

Vector<double> raise_degrees(const ExecSpace& exec, const Vector<const double>& degree, double added) {
  return tabulate<double>(
      exec, "miniclust::regularize::degrees", degree.size(),
      KOKKOS_LAMBDA(std::int64_t v) { return degree(v) > 0 ? degree(v) + added : 0; });
}

/// Takes out of a step what self-loops of the weight `loop` would put in.
template <class Real>
void cancel_loops(const ExecSpace& exec, const Vector<const double>& degree, double loop,
                  const Step<Real>& step) {
  const std::int64_t width = step.x.extent(1);
  Kokkos::parallel_for(
      "miniclust::regularize::cancel_loops", range(exec, degree.size() * width),
      KOKKOS_LAMBDA(std::int64_t i) {
        const std::int64_t v = i / width;
        if (degree(v) > 0)
          step.velocity(v, i % width) -=
              step.gain * static_cast<Real>(loop / degree(v)) * step.x(v, i % width);
      });
}

/// It is not coarsened: its leading eigenvalues lie far below 1, where few products tell them apart.
template <class Real>
class RegularizedAffinity final : public Affinity<Real> {
 public:
  RegularizedAffinity(const Context& context, const Vector<const GlobalId>& vertex_keys, Arcs&& arcs,
                      const Vector<const double>& plain_degree)
      : added_(mean_degree(context, plain_degree)),
        with_loops_(context, vertex_keys, std::move(arcs),
                    raise_degrees(context.exec, plain_degree, added_)) {
    this->slots = with_loops_.slots;
    this->keys = with_loops_.keys;
    this->degree = with_loops_.degree;
  }

  void multiply(const Context& context, const Vector<Real>& x, const Vector<Real>& y) const override {
    with_loops_.multiply(context, x, y);  // It leaves the loops out.
  }
  void advance(const Context& context, const Step<Real>& step) const override {
    cancel_loops<Real>(context.exec, this->degree, added_, step);
    with_loops_.advance(context, step);
  }
  [[nodiscard]] ProductWork work(int vectors) const override { return with_loops_.work(vectors); }

 private:
  double added_;
  SparseAffinity<Real> with_loops_;
};

}  // namespace

bool has_dangling_cluster(const Context& context, const EdgeList& graph, const Vector<const Label>& labels,
                          int clusters, const std::vector<double>& eigenvalues) {
  const std::vector<GlobalId> sizes = count_labels(context, labels, clusters);
  const GlobalId mean = std::reduce(sizes.begin(), sizes.end()) / clusters;
  if (10 * std::ranges::min(sizes) >= mean) return false;
  if (std::ssize(eigenvalues) > clusters && 1 - eigenvalues[clusters] < 1.5 * (1 - eigenvalues[clusters - 1]))
    return true;
  const std::vector<GlobalId> ends =
      count_labels(context, fetch_rows(context, labels, flat(graph.edges)), clusters);
  for (int c = 0; c < clusters; ++c)
    if (sizes[c] > 0 && (100 * sizes[c] < mean || (10 * sizes[c] < mean && ends[c] < 3 * sizes[c])))
      return true;
  return false;
}

template <class Real>
std::unique_ptr<Affinity<Real>> make_regularized_affinity(const Context& context,
                                                          const Vector<const GlobalId>& keys, Arcs&& arcs,
                                                          const Vector<const double>& degree) {
  return std::make_unique<RegularizedAffinity<Real>>(context, keys, std::move(arcs), degree);
}

MINICLUST_INSTANTIATE(make_regularized_affinity);

}  // namespace miniclust
