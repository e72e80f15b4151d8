#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <ranges>

#include "core/calorimeter/batch.hpp"
#include "core/calorimeter/hits.hpp"

namespace miniclust {
namespace {

/// An event of n hits has sqrt(n / this) slabs. At a given density of hits, their width is then constant.
constexpr double hits_per_square_slab = 384;

/// The least x of each slab, such that all have about equally many of the hits from `first` up to `end`.
std::vector<float> choose_slab_edges(const std::vector<float>& x, std::int64_t first, std::int64_t end) {
  const auto slabs =
      static_cast<std::size_t>(std::sqrt(static_cast<double>(end - first) / hits_per_square_slab));
  std::vector<float> edges{std::numeric_limits<float>::lowest()};
  if (slabs < 2) return edges;
  constexpr int sample_step = 8;
  std::vector<float> sample;
  for (std::int64_t i = first; i < end; i += sample_step) sample.push_back(x[i]);
  std::ranges::sort(sample);
  for (std::size_t slab = 1; slab < slabs; ++slab) edges.push_back(sample[slab * sample.size() / slabs]);
  return edges;
}

/// The arrays of Events that describe the slabs, and where each hit goes.
struct Slabs {
  std::vector<int> first_slabs{0};
  std::vector<float> edges;
  std::vector<int> events;
  std::vector<std::int64_t> starts{0};
  std::vector<int> hit_slabs;        ///< In the order of the hits as they were.
  std::vector<std::int64_t> places;  ///< Likewise.
};

/// A counting sort by slab and layer, which keeps the readout order within those.
Slabs cut_slabs(const Hits& hits, int layers) {
  Slabs slabs;
  slabs.hit_slabs.reserve(hits.x.size());
  slabs.places.reserve(hits.x.size());
  const auto group = [&](std::int64_t i) {
    return std::int64_t{slabs.hit_slabs[i]} * layers + hits.layer[i] - 1;
  };
  for (std::int64_t event = 0; event < hits.events(); ++event) {
    const std::vector<float> edges = choose_slab_edges(hits.x, hits.offsets[event], hits.offsets[event + 1]);
    slabs.edges.insert(slabs.edges.end(), edges.begin(), edges.end());
    slabs.events.resize(slabs.edges.size(), static_cast<int>(event));
    slabs.starts.resize(slabs.edges.size() * layers + 1);
    for (std::int64_t i = hits.offsets[event]; i < hits.offsets[event + 1]; ++i) {
      slabs.hit_slabs.push_back(slabs.first_slabs.back() +
                                find_interval(edges.data(), static_cast<int>(edges.size()), hits.x[i]));
      slabs.places.push_back(slabs.starts[group(i) + 1]++);
    }
    slabs.first_slabs.push_back(static_cast<int>(slabs.edges.size()));
  }
  std::partial_sum(slabs.starts.begin(), slabs.starts.end(), slabs.starts.begin());
  for (std::int64_t i = 0; i < std::ssize(hits.x); ++i) slabs.places[i] += slabs.starts[group(i)];
  return slabs;
}

/// Each of `values` at its place, and then the padding.
template <class T, class From>
Vector<T> upload_by_place(const ExecSpace& exec, const std::vector<From>& values,
                          const std::vector<std::int64_t>& places) {
  std::vector<T> placed(values.size() + Events<float>::padding);
  for (std::size_t i = 0; i < values.size(); ++i) placed[places[i]] = static_cast<T>(values[i]);
  return to_device(exec, "miniclust::calorimeter::hits", placed);
}

}  // namespace

template <class Real>
Events<Real> upload_events(const ExecSpace& exec, Hits hits, const Geometry& geometry) {
  std::vector<std::int64_t> input_places = order_hits(hits, geometry);
  center_on_vertex(hits, geometry);
  const Slabs slabs = cut_slabs(hits, geometry.layers());
  for (std::int64_t& place : input_places)
    if (place >= 0) place = slabs.places[place];
  const bool unmoved =
      std::ranges::equal(input_places, std::views::iota(std::int64_t{0}, std::ssize(input_places)));
  const char* label = "miniclust::calorimeter::slabs";
  return {.x = upload_by_place<Real>(exec, hits.x, slabs.places),
          .y = upload_by_place<Real>(exec, hits.y, slabs.places),
          .energy = upload_by_place<Real>(exec, hits.energy, slabs.places),
          .hit_layers = upload_by_place<std::int16_t>(exec, hits.layer, slabs.places),
          .hit_slabs = upload_by_place<int>(exec, slabs.hit_slabs, slabs.places),
          .starts = to_device(exec, label, slabs.starts),
          .first_slabs = to_device(exec, label, slabs.first_slabs),
          .slab_events = to_device(exec, label, slabs.events),
          .slab_edges = to_device(exec, label, std::vector<Real>(slabs.edges.begin(), slabs.edges.end())),
          .input_places = unmoved ? Vector<std::int64_t>() : to_device(exec, label, input_places),
          .count = hits.events(),
          .hits = std::ssize(hits.x),
          .layers = geometry.layers()};
}

template <class Real>
Events<Real> make_events(const Context& context, Hits hits, const Geometry& geometry) {
  validate(geometry);
  const GlobalId first_event = context.comm.offsets(hits.events())[context.comm.rank()];
  context.comm.share_input_errors([&] { check_hits(hits, geometry, first_event); });
  return upload_events<Real>(context.exec, std::move(hits), geometry);
}

template <class Real>
Batch<Real> make_batch(const ExecSpace& exec, const Events<Real>& events, const Geometry& geometry,
                       const std::vector<LateralShape>& shapes) {
  const auto real = [](double value) { return static_cast<Real>(value); };
  std::vector<Layer<Real>> layers;
  std::vector<int> fine_layers;
  std::vector<int> coarse_layers;
  for (int layer = 0; layer < geometry.layers(); ++layer) {
    const bool fine = std::ranges::binary_search(geometry.fine_layers, layer + 1);
    (fine ? fine_layers : coarse_layers).push_back(layer);
    const auto [shift_x, shift_y] = geometry.projected_origin(layer);
    layers.push_back({real(geometry.magnification(layer)), real(shift_x), real(shift_y),
                      real(geometry.pad_size[layer]), fine,
                      ShowerProfile<Real>(shapes[layer], geometry.pad_size[layer])});
  }
  const char* label = "miniclust::calorimeter::layers";
  return {events,
          to_device(exec, label, layers),
          to_device(exec, label, fine_layers),
          to_device(exec, label, coarse_layers),
          {0, events.count},
          {0, events.hits}};
}

MINICLUST_INSTANTIATE(upload_events);
MINICLUST_INSTANTIATE(make_events);
MINICLUST_INSTANTIATE(make_batch);

}  // namespace miniclust
