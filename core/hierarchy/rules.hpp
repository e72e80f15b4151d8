#pragma once

namespace miniclust {

/// Every constant of the rule that finds clusters. `miniclust-perf quality rules` switches each part off in
/// turn. Below, n is the number of distinct points and m their intrinsic dimension.
struct HierarchyRules {
  /// Neighbours that give a point's density. With fewer, its noise cuts even clusters. The nearer half are
  /// the graph; more would reach across the valleys.
  static constexpr int neighbors = 20;
  /// Fewer points are no cluster.
  static constexpr int least_size = 5;

  /// Density is the radius to the power -m, but to no higher a power than this, or else one point would
  /// outweigh its whole cluster.
  double most_exponent = 3;
  /// Along a line, chance leaves gaps of ln n spacings. So the graph has at least this times ln n / m² edges.
  double line_edges = 3;
  /// A neighbourhood ends at a gap that chance would leave with a probability below exp(-gap) / n. This lets
  /// a clump be smaller than the neighbourhood.
  double gap = 5;

  /// The evidence that keeps two groups apart: a border a little under half as dense, or half as open.
  double apart = 0.8;
  /// The weight of the neck, which is how much less often the border's edges cross than in a cluster's
  /// middle. It sees what the density cannot above about four dimensions.
  double neck = 1;
  /// A border of b points differs from its expectation by about this much over √(m b).
  double chance = 1.7;
  /// A strip offers chance many places to thin out. So this much more evidence is needed where a long group
  /// touches another along a short border, in up to three dimensions.
  double strip = 0.4;
  /// The weight of the groups' size over the edges between them, times 1 - 2 / m. A short border is to be
  /// expected along a curve, which offers many chances, and is surprising in many dimensions.
  double size = 0.09;
  /// A group is no cluster if this share of its edges lead to other groups. In many dimensions they spread
  /// over so many borders that each one looks narrow.
  double leak = 0.4;

  /// A straight cut has further evidence: this much of the logarithmic depth of the dip in the projection. It
  /// is not all, because the projection of a ring dips too.
  double depth = 0.5;
  /// The standard deviations by which the projection must dip for a cut to be tried.
  double dip = 2;
  /// Rounds in which each point takes its neighbours' commonest cluster, which dissolves splinters.
  double votes = 2;

  /// A point this many times as sparse as is typical of its cluster is noise, after a further 2^m for its
  /// radius.
  double stray = 200;
  /// There is an even background if of the points under four times its density, this share is under twice.
  /// The tail of a Gaussian has a half.
  double background = 0.62;
  /// Then a point is noise unless its radius is this many times smaller than the background's.
  double contrast = 1.7;
  /// But a point within this factor of its cluster's mean density never is.
  double core = 8;
  /// A point this many times as sparse as its cluster's mean is faint.
  double faint = 80;
  /// A tail has far fewer faint points than this share. A cluster with more stands on filaments or another
  /// uneven background, and ends at twice the faint density.
  double tail = 0.1;
};

/// The most bytes for each point, beside its coordinates, while clusters are found on a graph of so many
/// `neighbors`. More dimensions have more links between groups, and fewer neighbours make more groups.
inline double hierarchy_bytes(int dimensions, double neighbors) {
  return (110 + 9.0 * (dimensions < 24 ? dimensions : 24)) *
         (2 * neighbors < HierarchyRules::neighbors ? 1.1 : 1);
}

}  // namespace miniclust
