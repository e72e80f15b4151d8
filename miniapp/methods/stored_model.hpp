#pragma once

// The parts of /model that several methods store.

#include <string>
#include <vector>

#include "core/portable/errors.hpp"
#include "miniapp/device/data.hpp"

namespace miniclust::app {

/// /model/columns, which is left out if `columns` is empty.
void put_columns(Job& job, const std::vector<ColumnMap>& columns);
std::vector<ColumnMap> read_columns(const InputFile& stored, int dimensions);

/// One array of /model/predictor, which has no skipped rows.
template <class View>
void put_predictor(const ExecSpace& exec, Job& job, const std::string& name, const View& values) {
  job.result.put_rows("/model/predictor/" + name, to_host(exec, values),
                      View::rank == 1 ? 0 : values.extent(1));
}

/// This rank's share of such an array.
template <class T>
std::vector<T> read_predictor(const Job& job, const InputFile& stored, const std::string& name) {
  if (!stored.has("/model/predictor"))
    throw InputError(concat(
        stored.path(), " lacks the points that predict needs; make it again with output.predictor=true"));
  return stored.read_rows<T>(
      "/model/predictor/" + name,
      even_share(stored.shape("/model/predictor/points").at(0), job.comm.rank(), job.comm.size()));
}

}  // namespace miniclust::app
