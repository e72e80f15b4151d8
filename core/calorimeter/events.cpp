#include "core/calorimeter/hits.hpp"

#include "core/calorimeter/reconstruction.hpp"

namespace miniclust {

template <class Real>
Events<Real> make_events(const Context& context, Hits hits, const Geometry& geometry) {
  validate(geometry);
  const GlobalId first_event = context.comm.offsets(hits.events())[context.comm.rank()];
  context.comm.share_input_errors([&] { check_hits(hits, geometry, first_event); });
  order_hits(hits);

  std::vector<std::int64_t> starts;
  starts.reserve(hits.events() * geometry.layers() + 1);
  std::int64_t hit = 0;
  for (std::int64_t event = 0; event < hits.events(); ++event) {
    for (int layer = 1; layer <= geometry.layers(); ++layer) {
      starts.push_back(hit);
      while (hit < hits.offsets[event + 1] && hits.layer[hit] == layer) ++hit;
    }
  }
  starts.push_back(hit);
  const auto upload = [&](const std::vector<float>& values) {
    std::vector<Real> padded(values.size() + Events<Real>::padding);
    std::ranges::copy(values, padded.begin());
    return to_device(context.exec, "miniclust::calorimeter::hits", padded);
  };
  return {upload(hits.x),      upload(hits.y),
          upload(hits.energy), to_device(context.exec, "miniclust::calorimeter::starts", starts),
          hits.events(),       hit,
          geometry.layers()};
}

MINICLUST_INSTANTIATE(make_events);

}  // namespace miniclust
