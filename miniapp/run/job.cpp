#include "miniapp/run/job.hpp"

#include <utility>

namespace miniclust::app {
namespace {

std::vector<double> shifted(std::vector<double> values, const std::vector<double>& offset, double sign) {
  for (std::size_t i = 0; i < values.size() && !offset.empty(); ++i)
    values[i] += sign * offset[i % offset.size()];
  return values;
}

}  // namespace

Job::Job(Deck settings, const Communicator& world)
    : deck(std::move(settings)),
      comm(world.raw(), deck.flag("gpu_aware_mpi")),
      log(std::make_shared<CheckpointingLog>(comm)) {}

const InputFile& Job::input() {
  if (!input_) input_.emplace(comm, deck.text("input.file"));
  return *input_;
}

std::vector<double> Job::to_input_units(std::vector<double> values) const {
  return shifted(std::move(values), offset, 1);
}

std::vector<double> Job::from_input_units(std::vector<double> values) const {
  return shifted(std::move(values), offset, -1);
}

void Job::begin_computing() {
  log->begin(own_rows.value_or(my_rows().count - std::ssize(skipped)),
             fingerprint + (input_ ? input_->fingerprint() : 0));
}

}  // namespace miniclust::app
