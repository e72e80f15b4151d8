#pragma once

#include <map>
#include <vector>

#include "core/calorimeter/photons.hpp"
#include "core/parallel/context.hpp"

namespace miniclust {

/// The photons of the events that a rank has finished. After a resume on other ranks, those may lie anywhere
/// among its events.
///
/// In a checkpoint a row is an event. Its photons make ragged arrays: the array "photons" gives each event's
/// number of rows in the arrays "photons.*", as 64-bit integers, or -1 if it is not finished.
template <class Real>
class EventProgress {
 public:
  /// Starts from the observer's checkpoint, if it has one.
  EventProgress(const Context& context, std::int64_t events, std::size_t layers, std::size_t fine_layers);

  /// The first run of unfinished events; empty if there are none.
  [[nodiscard]] RowRange unfinished() const;
  /// `photons` are those of the events from `first` on.
  void add(std::int64_t first, const Photons<Real>& photons, std::int64_t saturated_events);

  /// Those of the finished events, in order.
  [[nodiscard]] Photons<Real> joined() const;
  /// These two are collective.
  [[nodiscard]] std::int64_t saturated_events() const { return context_.comm.sum(saturated_events_); }
  [[nodiscard]] Snapshot save() const;

 private:
  void restore(const Snapshot& snapshot);

  const Context& context_;
  std::size_t layers_;
  std::size_t fine_layers_;
  std::vector<std::int64_t> counts_;              ///< Of each event's photons, or -1.
  std::map<std::int64_t, Photons<Real>> pieces_;  ///< By their first event.
  std::int64_t saturated_events_ = 0;
};

}  // namespace miniclust
