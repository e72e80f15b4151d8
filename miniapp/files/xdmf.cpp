#include "miniapp/files/xdmf.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <numeric>

#include "miniapp/deck/entries.hpp"
#include "miniapp/files/output_path.hpp"

namespace miniclust::app {
namespace {

constexpr const char* cells_dataset = "/xdmf/cells";

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text)
    result += letter == '&'   ? "&amp;"
              : letter == '<' ? "&lt;"
              : letter == '>' ? "&gt;"
                              : std::string(1, letter);
  return result;
}

std::string data_item(const std::string& file, const std::string& name, const OutputFile::Array& array,
                      GlobalId points) {
  const bool real = array.type == ElementType::float32 || array.type == ElementType::float64;
  const bool wide = array.type == ElementType::float64 || array.type == ElementType::int64 ||
                    array.type == ElementType::uint64;
  return fmt::format(
      R"(<DataItem Format="HDF" NumberType="{}" Precision="{}" Dimensions="{}{}">{}:{}</DataItem>)",
      real ? "Float" : "Int", wide ? 8 : 4, points,
      array.columns > 0 ? fmt::format(" {}", array.columns) : "", escaped(file), name);
}

std::string attribute(const std::string& name, const std::string& item) {
  return fmt::format(
      "      <Attribute Name=\"{}\" AttributeType=\"Scalar\" Center=\"Node\">\n        {}\n      "
      "</Attribute>\n",
      name, item);
}

/// VTK reads a matrix as one tuple of all its values, so each column is cut out.
std::string column_item(const std::string& matrix_item, std::size_t column, GlobalId points) {
  return fmt::format(
      R"(<DataItem ItemType="HyperSlab" Dimensions="{0} 1">
          <DataItem Format="XML" NumberType="Int" Precision="8" Dimensions="3 2">0 {1} 1 1 {0} 1</DataItem>
          {2}
        </DataItem>)",
      points, column, matrix_item);
}

}  // namespace

bool is_fit_for_xdmf(const std::string& path) {
  const std::string name = std::filesystem::path(path).filename();
  return !has_control_character(name) && name.find(':') == std::string::npos;
}

void put_xdmf_cells(OutputFile& result, const Communicator& comm) {
  const std::size_t rows = result.arrays().at(coordinates_dataset).rows;
  std::vector<GlobalId> cells(rows);
  std::iota(cells.begin(), cells.end(), comm.offsets(static_cast<GlobalId>(rows))[comm.rank()]);
  result.put_rows(cells_dataset, std::move(cells), 1);
}

std::string describe_as_xdmf(const OutputFile& result, const std::string& path, GlobalId points) {
  const std::string file = std::filesystem::path(path).filename();
  std::string text = fmt::format(
      R"(<?xml version="1.0" encoding="UTF-8"?>
<!-- {} -->
<Xdmf Version="3.0">
  <Domain>
    <Grid Name="points" GridType="Uniform">
      <Topology TopologyType="Polyvertex" NumberOfElements="{}" NodesPerElement="1">
        {}
      </Topology>
      <Geometry GeometryType="XYZ">
        {}
      </Geometry>
)",
      text_signature, points, data_item(file, cells_dataset, result.arrays().at(cells_dataset), points),
      data_item(file, coordinates_dataset, result.arrays().at(coordinates_dataset), points));
  for (const auto& [name, array] : result.arrays()) {
    if (!array.distributed || name == coordinates_dataset || name.rfind('/') != 0) continue;
    const std::string item = data_item(file, name, array, points);
    if (array.columns <= 1) text += attribute(name.substr(1), item);
    for (std::size_t column = 0; array.columns > 1 && column < array.columns; ++column)
      text += attribute(fmt::format("{}_{}", name.substr(1), column), column_item(item, column, points));
  }
  return text + "    </Grid>\n  </Domain>\n</Xdmf>\n";
}

}  // namespace miniclust::app
