#include "core/dbscan/params.hpp"

#include <algorithm>
#include <cmath>

#include "core/portable/errors.hpp"
#include "core/portable/parameter.hpp"

namespace miniclust {

std::vector<Parameter> parameters(DbscanParams& p) {
  return {
      Parameter("dbscan.radius", p.radius, "Points this near are neighbours, in the input's units.").above(0),
      Parameter("dbscan.radius.mean_spacing_fraction", p.mean_spacing_fraction,
                "The radius as a share of the mean spacing; 0.2 is usual for halos.")
          .above(0),
      Parameter("dbscan.min_points", p.min_points,
                "A core point has so many within the radius, itself included; 1 is friends-of-friends.")
          .range(1),
      Parameter("dbscan.min_cluster_size", p.min_cluster_size,
                "Clusters of fewer rows are noise. Unset: 2 for friends-of-friends, and else 1.")
          .range(1),
      periodic_parameter(p.periodic),
  };
}

void check_params(const DbscanParams& params, GlobalId points, int dimensions) {
  if (points == 0 || dimensions == 0) throw InputError("there are no points");
  check_ranges(params);
  if (params.radius.has_value() == params.mean_spacing_fraction.has_value())
    throw InputError(
        "dbscan needs either dbscan.radius, in the input's units, or dbscan.radius.mean_spacing_fraction; "
        "method density needs neither");
  periods_of(params.periodic, dimensions);
}

void check_radius(double radius, const std::vector<double>& periodic, int real_bytes) {
  for (const double period : periodic)
    if (period > 0 && 2 * radius > period)
      throw InputError(
          concat("dbscan.radius is ", radius, ", but it may be at most half the periodic box of ", period));
  const double limit = real_bytes == 4 ? 1e15 : 1e140;
  if (radius > limit || radius < 1 / limit)
    throw InputError(concat("dbscan.radius is ", radius, ", but this precision takes ", 1 / limit, " to ",
                            limit, "; set precision=double, or change the units"));
}

double estimate_memory(const DbscanParams& params, GlobalId points, int dimensions, int real_bytes,
                       int ranks) {
  const double row = static_cast<double>(dimensions) * real_bytes;
  // The tree is built from a sorted copy of the points, which in a periodic box are wrapped first.
  const double building = (params.periodic.empty() ? 2.1 : 3.1) * row + 20;
  const double numbering = 37;
  // On several ranks, each also has the points of its part of space, and the way back.
  const double moved = ranks > 1 ? row + 36 : 0;
  return std::ceil(static_cast<double>(points) / ranks) * (row + moved + std::max(building, numbering));
}

}  // namespace miniclust
