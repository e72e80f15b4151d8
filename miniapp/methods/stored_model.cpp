#include "miniapp/methods/stored_model.hpp"

namespace miniclust::app {
namespace {

constexpr std::pair<const char*, double ColumnMap::*> column_fields[] = {
    {"/model/columns/origin", &ColumnMap::origin},
    {"/model/columns/factor", &ColumnMap::factor},
    {"/model/columns/tail_origin", &ColumnMap::tail_origin},
    {"/model/columns/tail_scale", &ColumnMap::tail_scale},
    {"/model/columns/step", &ColumnMap::step},
    {"/model/columns/period", &ColumnMap::period}};

}  // namespace

void put_columns(Job& job, const std::vector<ColumnMap>& columns) {
  if (columns.empty()) return;
  for (const auto& [name, field] : column_fields) {
    std::vector<double> values;
    values.reserve(columns.size());
    for (const ColumnMap& column : columns) values.push_back(column.*field);
    job.result.put(name, values);
  }
}

std::vector<ColumnMap> read_columns(const InputFile& stored, int dimensions) {
  if (!stored.has("/model/columns")) return {};
  std::vector<ColumnMap> columns(dimensions);
  for (const auto& [name, field] : column_fields) {
    const std::vector<double> values = stored.read<double>(name);
    if (values.size() != columns.size())
      throw InputError(concat(stored.path(), ": ", name, " does not have ", dimensions, " columns"));
    for (int j = 0; j < dimensions; ++j) columns[j].*field = values[j];
  }
  return columns;
}

}  // namespace miniclust::app
