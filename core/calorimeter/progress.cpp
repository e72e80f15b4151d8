#include "core/calorimeter/progress.hpp"

#include <algorithm>
#include <numeric>
#include <span>

#include "core/parallel/row_arrays.hpp"
#include "core/portable/errors.hpp"

namespace miniclust {
namespace {

constexpr std::int64_t unfinished_count = -1;
constexpr const char* backgrounds_name = "photons.layer_backgrounds";

bool is_unfinished(std::int64_t count) { return count == unfinished_count; }

/// Calls `visit` with a name and that array of each of `photons`.
template <class Visit, class... All>
void for_each_array(const Visit& visit, const All&... photons) {
  visit("photons.x", photons.x...);
  visit("photons.y", photons.y...);
  visit("photons.deposit", photons.deposit...);
  visit("photons.layer_deposits", photons.layer_deposits...);
  visit(backgrounds_name, photons.layer_backgrounds...);
  visit("photons.track_x", photons.track_x...);
  visit("photons.track_y", photons.track_y...);
}

const RowArray& stored_array(const Snapshot& snapshot, const char* name, std::size_t least_bytes) {
  const auto found = snapshot.rows.find(name);
  if (found == snapshot.rows.end() || found->second.data.size() < least_bytes)
    throw InputError(concat("the checkpoint's array ", name, " is missing or too short for these events"));
  return found->second;
}

}  // namespace

template <class Real>
EventProgress<Real>::EventProgress(const Context& context, std::int64_t events, std::size_t layers,
                                   std::size_t fine_layers)
    : context_(context), layers_(layers), fine_layers_(fine_layers), counts_(events, unfinished_count) {
  const Snapshot* snapshot = context.observer->restored_checkpoint();
  if (snapshot == nullptr) return;
  // Photons that took every hit, however far, must not be mixed with those that have a background.
  if (snapshot->rows.contains(backgrounds_name))
    context.comm.share_input_errors([&] { restore(*snapshot); });
  else
    context.observer->note(
        "the checkpoint's photons have no fitted background, so its events are reconstructed again");
}

template <class Real>
RowRange EventProgress<Real>::unfinished() const {
  const auto first = std::ranges::find_if(counts_, is_unfinished);
  return {first - counts_.begin(), std::find_if_not(first, counts_.end(), is_unfinished) - first};
}

template <class Real>
void EventProgress<Real>::add(std::int64_t first, const Photons<Real>& photons,
                              std::int64_t saturated_events) {
  const std::vector<std::int64_t> offsets = to_host(context_.exec, photons.offsets);
  for (std::size_t i = 1; i < offsets.size(); ++i) counts_[first + i - 1] = offsets[i] - offsets[i - 1];
  if (offsets.size() > 1) pieces_[first] = photons;
  saturated_events_ += saturated_events;
}

template <class Real>
Photons<Real> EventProgress<Real>::joined() const {
  if (pieces_.size() == 1 && pieces_.begin()->second.offsets.size() == counts_.size() + 1)
    return pieces_.begin()->second;
  std::vector<std::int64_t> offsets{0};
  for (const std::int64_t count : counts_)
    offsets.push_back(offsets.back() + (is_unfinished(count) ? 0 : count));
  const Photons<Real> all =
      make_photons(context_.exec,
                   make_face_points<Real>(
                       context_.exec, to_device(context_.exec, "miniclust::calorimeter::offsets", offsets),
                       offsets.back()),
                   layers_, fine_layers_);
  for (const auto& [first, piece] : pieces_) {
    const std::int64_t place = offsets[first];
    for_each_array(
        [&](const char* /*name*/, const auto& to, const auto& from) {
          copy(context_.exec, Vector<Real>(to.data() + place * to.extent(1), from.size()), flat(from));
        },
        all, piece);
  }
  return all;
}

template <class Real>
Snapshot EventProgress<Real>::save() const {
  Snapshot snapshot{{{"full_events", {static_cast<double>(saturated_events())}}}, {}};
  const auto counts = std::as_bytes(std::span(counts_));
  snapshot.rows["photons"] = {sizeof(std::int64_t), {counts.begin(), counts.end()}};
  for_each_array([&](const char* name,
                     const auto& values) { snapshot.rows[name] = to_row_array(context_.exec, values); },
                 joined());
  return snapshot;
}

template <class Real>
void EventProgress<Real>::restore(const Snapshot& snapshot) {
  const auto counts = std::as_writable_bytes(std::span(counts_));
  std::copy_n(stored_array(snapshot, "photons", counts.size()).data.begin(), counts.size(), counts.begin());
  if (context_.comm.rank() == 0)
    saturated_events_ = static_cast<std::int64_t>(snapshot.shared.at("full_events").at(0));
  std::size_t taken = 0;
  for (auto first = counts_.begin();
       (first = std::find_if_not(first, counts_.end(), is_unfinished)) != counts_.end();) {
    const auto end = std::find_if(first, counts_.end(), is_unfinished);
    const std::size_t photons = std::accumulate(first, end, std::int64_t{0});
    const Photons<Real> piece = make_photons(
        context_.exec, make_face_points<Real>(context_.exec, {}, photons), layers_, fine_layers_);
    for_each_array(
        [&](const char* name, const auto& values) {
          const std::size_t row_bytes = values.extent(1) * sizeof(Real);
          const RowArray& array = stored_array(snapshot, name, (taken + photons) * row_bytes);
          copy_to_device(context_.exec, reinterpret_cast<const Real*>(array.data.data() + taken * row_bytes),
                         values);
        },
        piece);
    pieces_[first - counts_.begin()] = piece;
    taken += photons;
    first = end;
  }
}

template class EventProgress<float>;
template class EventProgress<double>;

}  // namespace miniclust
