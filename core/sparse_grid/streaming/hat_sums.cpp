#include <cmath>
#include <vector>

#include "core/numerics/row_spans.hpp"
#include "core/sparse_grid/operators.hpp"
#include "core/sparse_grid/streaming/streaming.hpp"
#include "core/sparse_grid/streaming/sum_rules.hpp"

namespace miniclust {
namespace {

using namespace streaming;

/// Slices that give `own_items` enough teams for several waves on a large device. They can decide the
/// rounding, so they follow neither the device nor the ranks.
template <class Rule>
int count_slices(std::int64_t own_items, std::int64_t streamed_items) {
  constexpr std::int64_t teams = on_gpu ? 16384 : 1024;
  const std::int64_t tiles = std::max<std::int64_t>(1, ceil_div(own_items, Layout<Rule>::tile));
  return static_cast<int>(std::max<std::int64_t>(1, std::min(teams / tiles, streamed_items / batch / 64)));
}

/// sums(i) = the sum over the streamed items, for each own item i.
template <class Rule>
void sum_pairs(const ExecSpace& exec, const char* name, const Layout<Rule>& layout,
               const typename Rule::Real* own, const Vector<typename Rule::Real>& streamed,
               std::int64_t streamed_items, int slices, Quantizer quantize, const Vector<double>& sums,
               StageRecord& work) {
  const std::int64_t tiles = ceil_div(sums.size(), Layout<Rule>::tile);
  if (tiles == 0) return;
  const std::int64_t batches = ceil_div(streamed_items, batch);
  std::vector<std::int64_t> starts;
  for (int slice = 0; slice <= slices; ++slice)
    starts.push_back(std::min(batches, ceil_div(batches, layout.chunk()) * slice / slices * layout.chunk()));
  const auto slice_starts = to_device(exec, "miniclust::streaming::slices", starts);
  const auto parts = make_matrix<double>(exec, "miniclust::streaming::parts", slices * team_parts,
                                         tiles * Layout<Rule>::tile);
  Sweep<Rule>{{{parts.data(), quantize}}, layout, own, tiles, streamed.data(), slice_starts.data(), slices}
      .launch(exec, name);
  Kokkos::parallel_for(
      "miniclust::streaming::add_parts", range(exec, sums.size()), KOKKOS_LAMBDA(std::int64_t i) {
        double sum = 0;
        for (int part = 0; part < parts.extent_int(0); ++part) sum += parts(part, i);
        sums(i) = sum;
      });
  const auto items = static_cast<double>(sums.size());
  work.flops += Rule::flops * items * static_cast<double>(streamed_items) * layout.dimensions;
  work.bytes +=
      (items * layout.dimensions * Rule::own_fields + static_cast<double>(streamed.size())) * sizeof(*own) +
      items * sizeof(double);
}

template <class Real>
KOKKOS_INLINE_FUNCTION Real into_cube(Real x) {
  return Kokkos::clamp(x, Real{0}, Real{1});
}

template <class Real>
KOKKOS_INLINE_FUNCTION Real power_of_two(int exponent) {
  return static_cast<Real>(std::int64_t{1} << exponent);
}

/// A vector over the grid, from `factor` times the values of the hats from `first` on.
void scatter(const ExecSpace& exec, const StreamedHats& hats, std::int64_t first,
             const Vector<const double>& values, const Vector<const double>& factors, double factor,
             const Vector<double>& result) {
  fill(exec, result, 0.0);
  Kokkos::parallel_for(
      "miniclust::streaming::scatter", range(exec, values.size()), KOKKOS_LAMBDA(std::int64_t i) {
        result(hats.place(first + i)) = factor * values(i) * (factors.extent(0) > 0 ? factors(first + i) : 1);
      });
}

template <class Real>
class StreamingMassMatrix final : public MassMatrix {
 public:
  using Rule = HatsTimesHats<Real>;

  StreamingMassMatrix(const Context& context, const StreamedHats& hats)
      : hats_(hats),
        layout_{hats.level.extent_int(1)},
        rows_(even_share(static_cast<GlobalId>(hats.place.size()), context.comm.rank(), context.comm.size())),
        own_(layout_.make_own(context.exec, rows_.count)),
        streamed_(layout_.make_streamed(context.exec, hats.place.size())),
        volume_(make_vector<double>(context.exec, "miniclust::streaming::volume", hats.place.size())) {
    pack(context.exec, hats_, layout_, rows_, own_, streamed_, volume_);
  }

  void apply(const Context& context, const Vector<const double>& x, const Vector<double>& product,
             StageRecord& work) const override {
    const StreamedHats hats = hats_;
    const Layout<Rule> layout = layout_;
    const auto streamed = streamed_;
    const auto volume = volume_;
    Kokkos::parallel_for(
        "miniclust::streaming::weigh_hats", range(context.exec, volume.size()),
        KOKKOS_LAMBDA(std::int64_t q) {
          streamed(layout.weight(q)) = static_cast<Real>(x(hats.place(q)) * volume(q));
        });
    const auto sums = make_vector<double>(context.exec, "miniclust::streaming::sums", rows_.count);
    sum_pairs(context.exec, "miniclust::streaming::matvec", layout, own_.data(), streamed, volume.size(),
              count_slices<Rule>(volume.size(), volume.size()), {}, sums, work);
    scatter(context.exec, hats, rows_.first, sums, volume, std::ldexp(1.0, -layout.dimensions), product);
    all_reduce(context, product, Combine::sum);
  }

  static void pack(const ExecSpace& exec, const StreamedHats& hats, Layout<Rule> layout, RowRange rows,
                   const Vector<Real>& own, const Vector<Real>& streamed, const Vector<double>& volume) {
    Kokkos::parallel_for(
        "miniclust::streaming::pack_hats", range(exec, volume.size()), KOKKOS_LAMBDA(std::int64_t q) {
          volume(q) = 1;
          for (int j = 0; j < layout.dimensions; ++j) {
            const Real scale = power_of_two<Real>(hats.level(q, j));
            const Real fields[] = {static_cast<Real>(hats.index(q, j)) / scale, scale / 2,
                                   -scale * scale / 2};
            volume(q) *= 2 / scale;
            for (int field = 0; field < Rule::own_fields; ++field) {
              streamed(layout.streamed(q, j, field)) = fields[field];
              if (q >= rows.first && q < rows.first + rows.count)
                own(layout.own(q - rows.first, j, field)) = fields[field];
            }
          }
        });
  }

 private:
  StreamedHats hats_;
  Layout<Rule> layout_;
  RowRange rows_;
  Vector<Real> own_;
  Vector<Real> streamed_;
  Vector<double> volume_;  ///< (N) The product of 2 h over the dimensions.
};

template <class Real>
class StreamingDensity final : public Density<Real> {
 public:
  using Rule = PlacesUnderHats<Real>;

  StreamingDensity(Layout<Rule> layout, std::int64_t hats, const Vector<Real>& streamed)
      : layout_(layout), hats_(hats), streamed_(streamed) {}

  [[nodiscard]] Vector<Real> evaluate(const ExecSpace& exec, const Places<Real>& places,
                                      StageRecord& work) const override {
    const Layout<Rule> layout = layout_;
    const std::int64_t total = places.count();
    const auto values = make_vector<Real>(exec, "miniclust::streaming::densities", total);
    if (total == 0) return values;
    const std::int64_t most = ceil_div(total, ceil_div(total, items_per_launch));
    const auto own = layout.make_own(exec, most);
    const auto sums = make_vector<double>(exec, "miniclust::streaming::sums", most);
    for (std::int64_t first = 0; first < total; first += most) {
      const std::int64_t count = std::min(most, total - first);
      Kokkos::parallel_for(
          "miniclust::streaming::pack_places", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
            for (int j = 0; j < layout.dimensions; ++j)
              own(layout.own(i, j)) = into_cube(places.coordinate(first + i, j));
          });
      // In one slice, so that a place's density does not depend on how many there are.
      sum_pairs(exec, "miniclust::streaming::prune", layout, own.data(), streamed_, hats_, 1, {},
                head(sums, count), work);
      Kokkos::parallel_for(
          "miniclust::streaming::narrow", range(exec, count),
          KOKKOS_LAMBDA(std::int64_t i) { values(first + i) = static_cast<Real>(sums(i)); });
    }
    return values;
  }

 private:
  Layout<Rule> layout_;
  std::int64_t hats_;
  Vector<Real> streamed_;
};

}  // namespace

StreamedHats list_streamed_hats(const ExecSpace& exec, const Grid& grid,
                                const std::vector<std::uint8_t>& active, int first_subspace) {
  HatList hats;
  const std::vector<std::int64_t> place = list_points(grid, active, first_subspace, grid.dimensions(), hats);
  return {to_device(exec, "miniclust::streaming::level", hats.level, grid.dimensions()),
          to_device(exec, "miniclust::streaming::index", hats.index, grid.dimensions()),
          to_device(exec, "miniclust::streaming::place", place), grid.points(), grid.largest_size()};
}

template <class Real>
Vector<double> stream_mean_of_hats(const Context& context, const StreamedHats& hats,
                                   const Matrix<const Real>& points, StageRecord& work) {
  const ExecSpace& exec = context.exec;
  using Rule = HatsOverPoints<Real>;
  const Layout<Rule> layout{hats.level.extent_int(1)};
  const auto own = layout.make_own(exec, hats.place.size());
  Kokkos::parallel_for(
      "miniclust::streaming::pack_hats", range(exec, hats.place.size()), KOKKOS_LAMBDA(std::int64_t q) {
        for (int j = 0; j < layout.dimensions; ++j) {
          own(layout.own(q, j, 0)) = power_of_two<Real>(hats.level(q, j));
          own(layout.own(q, j, 1)) = static_cast<Real>(-hats.index(q, j));
        }
      });
  // Chunks hold the same points on any rank count, and their sums are quantized.
  const auto rows = static_cast<std::int64_t>(points.extent(0));
  const RowSpans spans(context, rows, layout.chunk() * batch);
  const auto joined = spans.join(context, points);
  const std::int64_t lent = spans.lent();
  const std::int64_t count = joined.count() - lent;
  const auto streamed = layout.make_streamed(exec, count);
  Kokkos::parallel_for(
      "miniclust::streaming::pack_points", range(exec, count), KOKKOS_LAMBDA(std::int64_t i) {
        streamed(layout.weight(i)) = 1;
        const Real* point = joined[lent + i];
        for (int j = 0; j < layout.dimensions; ++j) streamed(layout.streamed(i, j)) = into_cube(point[j]);
      });
  const auto sums = make_vector<double>(exec, "miniclust::streaming::sums", hats.place.size());
  const auto total = static_cast<double>(context.comm.sum(rows));
  sum_pairs(exec, "miniclust::streaming::rhs", layout, own.data(), streamed, count,
            count_slices<Rule>(sums.size(), count),
            Quantizer(total * bound_on_hats(context, hats.cells, points)), sums, work);
  all_reduce(context, sums, Combine::sum);
  const auto means = make_vector<double>(exec, "miniclust::streaming::means", hats.places);
  scatter(exec, hats, 0, sums, {}, 1 / total, means);
  return means;
}

template <class Real>
std::unique_ptr<MassMatrix> make_streaming_mass_matrix(const Context& context, const StreamedHats& hats) {
  return std::make_unique<StreamingMassMatrix<Real>>(context, hats);
}

template <class Real>
std::unique_ptr<Density<Real>> make_streaming_density(const ExecSpace& exec, const StreamedHats& hats,
                                                      const Vector<const double>& alpha) {
  const Layout<PlacesUnderHats<Real>> layout{hats.level.extent_int(1)};
  const auto streamed = layout.make_streamed(exec, hats.place.size());
  Kokkos::parallel_for(
      "miniclust::streaming::pack_hats", range(exec, hats.place.size()), KOKKOS_LAMBDA(std::int64_t q) {
        streamed(layout.weight(q)) = static_cast<Real>(alpha(hats.place(q)));
        for (int j = 0; j < layout.dimensions; ++j) {
          streamed(layout.streamed(q, j, 0)) = power_of_two<Real>(hats.level(q, j));
          streamed(layout.streamed(q, j, 1)) = static_cast<Real>(-hats.index(q, j));
        }
      });
  return std::make_unique<StreamingDensity<Real>>(layout, hats.place.size(), streamed);
}

MINICLUST_INSTANTIATE(stream_mean_of_hats);
MINICLUST_INSTANTIATE(make_streaming_mass_matrix);
MINICLUST_INSTANTIATE(make_streaming_density);

}  // namespace miniclust
