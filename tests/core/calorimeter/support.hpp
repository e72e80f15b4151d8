#pragma once

#include <gmock/gmock.h>

#include "core/calorimeter/reconstruction.hpp"
#include "core/calorimeter/toy_showers.hpp"
#include "tests/support/ranks.hpp"

namespace miniclust::test {

/// Reconstructs this rank's share of `all`.
template <class Real = float>
Reconstruction<Real> reconstruct_share(const Context& context, const Hits& all,
                                       const CalorimeterParams& params,
                                       const std::optional<Calibration>& calibration = {}) {
  const RowRange mine = my_rows(context.comm, all.events());
  Hits hits;
  for (GlobalId event = mine.first; event < mine.first + mine.count; ++event) {
    for (std::int64_t i = all.offsets[event]; i < all.offsets[event + 1]; ++i) {
      hits.x.push_back(all.x[i]);
      hits.y.push_back(all.y[i]);
      hits.energy.push_back(all.energy[i]);
      hits.layer.push_back(all.layer[i]);
    }
    hits.offsets.push_back(std::ssize(hits.x));
  }
  return reconstruct(context, make_events<Real>(context, hits, paper_geometry()), paper_geometry(), params,
                     calibration);
}

inline CalorimeterParams with_finder(Finder finder, std::optional<int> photons = {}) {
  CalorimeterParams params;
  params.finder = finder;
  params.photons = photons;
  return params;
}

}  // namespace miniclust::test
