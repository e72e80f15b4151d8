#include "miniapp/files/xdmf.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "miniapp/files/staged_file.hpp"

namespace miniclust::app {
namespace {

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
  const bool wide = array.type == ElementType::float64 || array.type == ElementType::int64 || array.type == ElementType::uint64;
  return fmt::format(
      R"(<DataItem Format="HDF" NumberType="{}" Precision="{}" Dimensions="{}{}">{}:{}</DataItem>)",
      real ? "Float" : "Int", wide ? 8 : 4, points,
      array.columns > 0 ? fmt::format(" {}", array.columns) : "", escaped(file), name);
}

}  // namespace

std::string describe_as_xdmf(const OutputFile& result, const std::string& path, GlobalId points) {
  const std::string file = std::filesystem::path(path).filename();
  std::string text =
      fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<!-- {} -->
<Xdmf Version="3.0">
  <Domain>
    <Grid Name="points" GridType="Uniform">
      <Topology TopologyType="Polyvertex" NumberOfElements="{}" NodesPerElement="1"/>
      <Geometry GeometryType="XYZ">
        {}
      </Geometry>
)",
                  text_signature, points,
                  data_item(file, coordinates_dataset, result.arrays().at(coordinates_dataset), points));
  for (const auto& [name, array] : result.arrays()) {
    if (!array.distributed || name == coordinates_dataset || name.rfind('/') != 0) continue;
    const char* kind = array.columns <= 1 ? "Scalar" : array.columns == 3 ? "Vector" : "Matrix";
    text += fmt::format(
        "      <Attribute Name=\"{}\" AttributeType=\"{}\" Center=\"Node\">\n        {}\n      "
        "</Attribute>\n",
        name.substr(1), kind, data_item(file, name, array, points));
  }
  return text + "    </Grid>\n  </Domain>\n</Xdmf>\n";
}

}  // namespace miniclust::app
