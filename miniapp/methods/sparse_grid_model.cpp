#include "miniapp/methods/sparse_grid_model.hpp"

#include "miniapp/methods/stored_model.hpp"

namespace miniclust::app {

void put_model(Job& job, const SparseGridModel& model) {
  HatList hats = list_hats(model, job.dimensions);
  job.report.set("grid_points", hats.alpha.size());
  put_columns(job, model.columns);
  job.result.put("/model/points", job.to_input_units(locate_hats(model, hats, job.dimensions)),
                 job.dimensions);
  job.result.put("/model/level", std::move(hats.level), job.dimensions);
  job.result.put("/model/index", std::move(hats.index), job.dimensions);
  job.result.put("/model/alpha", std::move(hats.alpha));
  job.result.put("/model/scaling/origin", model.scaling.origin);
  job.result.put("/model/scaling/factor", model.scaling.factor);
  job.result.set_attribute("shift", model.scaling.shift, "/model/scaling");
  if (model.axes.center.empty()) return;
  job.result.put("/model/axes/matrix", model.axes.matrix, job.dimensions);
  job.result.put("/model/axes/center", model.axes.center);
}

SparseGridModel read_model(const InputFile& stored, int dimensions) {
  SparseGridModel model;
  model.columns = read_columns(stored, dimensions);
  model.scaling = {stored.read<double>("/model/scaling/origin"), stored.read<double>("/model/scaling/factor"),
                   stored.attribute("shift", "/model/scaling").at(0)};
  if (stored.has("/model/axes"))
    model.axes = {stored.read<double>("/model/axes/matrix"), stored.read<double>("/model/axes/center")};
  if (std::ssize(model.scaling.origin) != dimensions || std::ssize(model.scaling.factor) != dimensions ||
      model.axes.matrix.size() != model.axes.center.size() * dimensions)
    throw InputError(
        concat(stored.path(), ": /model/scaling or /model/axes does not have ", dimensions, " columns"));
  adopt_hats(model,
             {stored.read<std::int32_t>("/model/level"), stored.read<std::int32_t>("/model/index"),
              stored.read<double>("/model/alpha")},
             dimensions);
  return model;
}

void put_tree(Job& job, const MergeTree& tree) {
  job.result.put("/tree/parent", tree.parent);
  job.result.put("/tree/density", tree.height);
  job.result.put("/tree/size", tree.mass);
  job.result.put("/tree/excess", tree.excess);
  job.result.set_attribute("leaves", tree.leaves, "/tree");
}

}  // namespace miniclust::app
