#include "core/calorimeter/hits.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <tuple>

#include "core/portable/errors.hpp"

namespace miniclust {

void check_offsets(const std::vector<std::int64_t>& offsets, std::int64_t items, const char* name,
                   GlobalId first_event) {
  if (offsets.empty())
    throw InputError(concat(name, " is empty; it needs one value more than there are events"));
  if (offsets.front() != 0)
    throw InputError(concat(name, ": event ", first_event, " starts at ", offsets.front(), ", not at 0"));
  const auto events = std::ssize(offsets) - 1;
  for (std::int64_t event = 0; event < events; ++event)
    if (offsets[event + 1] < offsets[event] || offsets[event + 1] > items)
      throw InputError(concat(name, ": event ", first_event + event, " runs from ", offsets[event], " to ",
                              offsets[event + 1], ", but offsets must rise from 0 to ", items));
  if (offsets.back() != items)
    throw InputError(concat(name, ": the last event, event ", first_event + events - 1, ", ends at ",
                            offsets.back(), ", but there are ", items, " entries"));
}

void check_hits(const Hits& hits, const Geometry& geometry, GlobalId first_event) {
  const std::size_t count = hits.x.size();
  if (hits.y.size() != count || hits.energy.size() != count || hits.layer.size() != count)
    throw InputError("the hits' x, y, energy and layer differ in length");
  check_offsets(hits.offsets, static_cast<std::int64_t>(count), "/events/offsets", first_event);
  // Fourth powers of distances, and squares of energies, must stay finite in single precision.
  constexpr float largest = 1e8F;
  for (std::int64_t event = 0; event < hits.events(); ++event) {
    const auto fail = [&](const auto&... complaint) {
      throw InputError(concat("event ", first_event + event, " has ", complaint...));
    };
    if (const std::int64_t size = hits.offsets[event + 1] - hits.offsets[event]; size > max_event_hits)
      fail(size, " hits, but at most ", max_event_hits, " are allowed");
    for (std::int64_t i = hits.offsets[event]; i < hits.offsets[event + 1]; ++i) {
      if (hits.layer[i] < 1 || hits.layer[i] > geometry.layers())
        fail("a hit in layer ", hits.layer[i], ", but layers count from 1 to ", geometry.layers());
      if (!(std::abs(hits.x[i]) <= largest && std::abs(hits.y[i]) <= largest))
        fail("a hit at (", hits.x[i], ", ", hits.y[i], "); positions are finite, and in cm");
      if (!(std::abs(hits.energy[i]) <= largest))
        fail("a hit of energy ", hits.energy[i], "; energies are finite, and in MeV");
    }
  }
}

std::vector<std::int64_t> order_hits(Hits& hits, const Geometry& geometry) {
  struct Hit {
    std::int32_t layer;
    float y;
    float x;
    float energy;  ///< It orders the terms of a pad's sum, which then does not depend on the input's order.
    std::int64_t input_place;
    auto operator<=>(const Hit&) const = default;
  };
  std::vector<std::int64_t> places(hits.x.size());
  std::vector<Hit> sorted;
  std::int64_t kept = 0;
  for (std::int64_t event = 0; event < hits.events(); ++event) {
    sorted.clear();
    for (std::int64_t i = hits.offsets[event]; i < hits.offsets[event + 1]; ++i)
      sorted.push_back({hits.layer[i], hits.y[i], hits.x[i], hits.energy[i], i});
    if (!std::ranges::is_sorted(sorted)) std::ranges::sort(sorted);
    hits.offsets[event] = kept;
    for (auto first = sorted.begin(); first != sorted.end();) {
      Hit pad = *first;
      auto end = first + 1;
      for (; end != sorted.end() && end->layer == pad.layer && end->y == pad.y && end->x == pad.x; ++end)
        pad.energy += end->energy;
      const bool passes =
          geometry.threshold.empty() || pad.energy >= static_cast<float>(geometry.threshold[pad.layer - 1]);
      for (; first != end; ++first) places[first->input_place] = passes ? kept : -1;
      if (!passes) continue;
      std::tie(hits.layer[kept], hits.y[kept], hits.x[kept], hits.energy[kept]) =
          std::tie(pad.layer, pad.y, pad.x, pad.energy);
      ++kept;
    }
  }
  hits.offsets.back() = kept;
  for (auto* values : {&hits.x, &hits.y, &hits.energy}) values->resize(kept);
  hits.layer.resize(kept);
  return places;
}

void center_on_vertex(Hits& hits, const Geometry& geometry) {
  if (geometry.vertex[0] == 0 && geometry.vertex[1] == 0) return;
  for (std::size_t i = 0; i < hits.x.size(); ++i) {
    const auto [x, y] = geometry.projected_origin(hits.layer[i] - 1);
    hits.x[i] -= static_cast<float>(x);
    hits.y[i] -= static_cast<float>(y);
  }
}

RowRange share_of_events(const std::vector<std::int64_t>& offsets, int rank, int ranks) {
  // An event counts as one hit more, so that empty ones are dealt out too.
  const auto events = std::ssize(offsets) - 1;
  const auto boundary = [&](int at) {
    const GlobalId work =
        at == ranks ? offsets.back() + events : even_share(offsets.back() + events, at, ranks).first;
    return *std::ranges::partition_point(std::views::iota(std::int64_t{0}, events + 1),
                                         [&](std::int64_t event) { return offsets[event] + event < work; });
  };
  return {boundary(rank), boundary(rank + 1) - boundary(rank)};
}

}  // namespace miniclust
