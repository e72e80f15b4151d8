#include "core/pic/subspace.hpp"

#include "core/numerics/order_free_sum.hpp"
#include "core/numerics/ritz.hpp"
#include "core/portable/random.hpp"

namespace miniclust {
namespace {

constexpr std::uint64_t block_start_draws = 0x91c2;

/// Fills `mass`, and returns how many vertices have any.
GlobalId find_masses(const Context& context, const Vector<const double>& degree,
                     const Vector<const GlobalId>& copies, const Vector<double>& mass) {
  OrderFreeSum masses;
  GlobalId active = 0;
  Kokkos::parallel_reduce(
      "miniclust::subspace::total_mass", range(context.exec, mass.size()),
      KOKKOS_LAMBDA(std::int64_t v, OrderFreeSum& sum, GlobalId& count) {
        mass(v) = degree(v) * (copies.extent(0) > 0 ? static_cast<double>(copies(v)) : 1);
        sum += mass(v);
        count += mass(v) > 0 ? 1 : 0;
      },
      masses, active);
  OrderFreeSum::all_reduce(context.comm, {&masses, 1});
  const double total = masses.value();
  Kokkos::parallel_for(
      "miniclust::subspace::scale_mass", range(context.exec, total > 0 ? mass.size() : 0),
      KOKKOS_LAMBDA(std::int64_t v) { mass(v) /= total; });
  return context.comm.sum(active);
}

}  // namespace

template <class Real>
Subspace<Real>::Subspace(const Context& context, const Affinity<Real>& affinity, int width, StageRecord& work)
    : vectors(make_matrix<Real>(context.exec, "miniclust::subspace::vectors", affinity.slots, width)),
      velocity(make_matrix<Real>(context.exec, "miniclust::subspace::velocity", affinity.slots, width)),
      previous(make_matrix<Real>(context.exec, "miniclust::subspace::previous", affinity.slots, width)),
      context_(context),
      affinity_(affinity),
      work_(work),
      next_(make_matrix<Real>(context.exec, "miniclust::subspace::next", affinity.slots, width)),
      mass_(make_vector<double>(context.exec, "miniclust::subspace::mass", affinity.owned())),
      active_(find_masses(context, affinity.degree, affinity.copies, mass_)) {}

template <class Real>
void Subspace<Real>::randomize(std::uint64_t seed) {
  const auto x = vectors;
  const auto mass = mass_;
  const auto keys = affinity_.keys;
  Kokkos::parallel_for(
      "miniclust::subspace::randomize", range(context_.exec, keys.size()), KOKKOS_LAMBDA(std::int64_t v) {
        RandomStream random(seed, keys(v), block_start_draws);
        // Column 0 is the leading eigenvector itself.
        for (int j = 0; j < x.extent_int(1); ++j)
          x(v, j) = mass(v) <= 0 ? 0 : j == 0 ? 1 : static_cast<Real>(random.uniform(-1, 1));
      });
}

template <class Real>
void Subspace<Real>::prolong(const CoarseLevel<Real>& level, const Matrix<Real>& coarse) {
  gather_into(context_.exec, level.halo.with_ghosts(context_, head(coarse, level.halo.owned())),
              level.aggregate, vectors);
}

template <class Real>
void Subspace<Real>::advance(double shift, double gain, bool from_rest) {
  if (from_rest) fill(context_.exec, velocity, 0);
  affinity_.advance(context_, {vectors, velocity, next_, static_cast<Real>(shift), static_cast<Real>(gain)});
  const ProductWork product = affinity_.work(vectors.extent_int(1));
  work_.flops += product.flops;
  work_.bytes += product.bytes;
}

/// With t = 1 + (cut - L) / (1 - cut / 2), the steps T_1 - T_0 = (t - 1) T_0 and
/// T_{j+1} - T_j = T_j - T_{j-1} + 2 (t - 1) T_j are the velocities.
template <class Real>
void Subspace<Real>::filter_step(const Filter& filter, int done) {
  advance(filter.cut, (done == 0 ? 1 : 2) / (1 - filter.cut / 2), done == 0);
  std::swap(vectors, next_);
}

template <class Real>
MatrixWithNorms<Real> Subspace<Real>::with_norms(const Matrix<Real>& block) {
  return with_column_norms<Real>(context_, sums_, head(block, affinity_.owned()), mass_);
}

template <class Real>
std::vector<double> Subspace<Real>::inner_products(const MatrixWithNorms<Real>& a,
                                                   const MatrixWithNorms<Real>& b) {
  const auto entries = static_cast<double>(affinity_.owned() * vectors.extent(1));
  work_.flops += 2 * entries * vectors.extent_int(1);
  work_.bytes += 2 * entries * sizeof(Real);
  return cross_products<Real>(context_, sums_, a, b, mass_);
}

template <class Real>
std::vector<double> Subspace<Real>::rayleigh_ritz() {
  advance(0, -1, true);  // The velocity becomes L x.
  const MatrixWithNorms<Real> block = with_norms(vectors);
  const std::vector<double> gram = inner_products(block, block);
  const RitzPairs pairs =
      find_ritz_pairs(gram, inner_products(block, with_norms(velocity)), vectors.extent_int(1));
  multiply_by_small<Real>(context_.exec, block.values, pairs.rotation, next_);
  std::swap(vectors, next_);
  return pairs.values;
}

template <class Real>
std::vector<double> Subspace<Real>::angles_from_previous() {
  const std::vector<double> ones(vectors.extent(1), 1.0);
  const std::vector<double> cosines =
      inner_products({head(previous, affinity_.owned()), ones}, {vectors, ones});
  std::vector<double> sines = ones;
  for (std::size_t i = 0; i < cosines.size(); ++i) sines[i % sines.size()] -= cosines[i] * cosines[i];
  for (double& sine : sines) sine = std::sqrt(Kokkos::max(sine, 0.0));
  return sines;
}

template <class Real>
Matrix<Real> Subspace<Real>::unit_rows(int count) const {
  const auto x = vectors;
  const auto rows =
      make_matrix<Real>(context_.exec, "miniclust::subspace::unit_rows", affinity_.owned(), count);
  Kokkos::parallel_for(
      "miniclust::subspace::unit_rows", range(context_.exec, rows.extent(0)), KOKKOS_LAMBDA(std::int64_t v) {
        Real squared = 0;
        for (int j = 0; j < count; ++j) squared += x(v, j) * x(v, j);
        const Real factor = squared > 0 ? 1 / Kokkos::sqrt(squared) : 0;
        for (int j = 0; j < count; ++j) rows(v, j) = factor * x(v, j);
      });
  return rows;
}

template class Subspace<float>;
template class Subspace<double>;

}  // namespace miniclust
