#pragma once

#include <vector>

#include "core/parallel/context.hpp"
#include "core/pic/params.hpp"

namespace miniclust {

/// This rank's block of a user's undirected graph, read as Spark reads one: an edge is listed once, in
/// either direction; repeats add up; self-loops are ignored.
struct EdgeList {
  Matrix<const GlobalId> edges;  ///< (edges, 2) Vertices are numbered from 0.
  Vector<const double> weights;  ///< (edges), or empty for ones.
  GlobalId vertices = 0;         ///< Over all ranks; 0 for one more than the largest number in `edges`.
};

template <class Real>
struct PicResult {
  Vector<Label> labels;    ///< (this rank's rows)
  Matrix<Real> embedding;  ///< (this rank's rows, embedding_width) Zeros for rows that were set aside.
  Label clusters = 0;
  bool converged = true;  ///< Whether the iteration met its tolerance.
  bool separated = true;  ///< Whether the embedding fell into as many clear groups as were asked for.
  int products = 0;       ///< With the whole affinity matrix.
  std::vector<double> eigenvalues;  ///< Of `block`: the leading ones of W, falling.
  PicParams used;                   ///< The parameters, with the automatic ones filled in.
};

/// Power iteration clustering of this rank's block of `points`, which is (rows, d).
template <class Real>
PicResult<Real> cluster_pic(const Context& context, const Matrix<const Real>& points, const PicParams& params,
                            const PicGraphCheck& check = {});

/// Builds only the `knn` graph of all `points`, and says how it turned out.
template <class Real>
PicGraph try_pic_graph(const Context& context, const Matrix<const Real>& points, const PicParams& params);

/// Clusters a graph. The result's rows are this rank's even_share of the vertices. Vertices that
/// are set aside, isolated ones among them, get `noise_label`.
template <class Real>
PicResult<Real> cluster_pic(const Context& context, const EdgeList& graph, const PicParams& params);

}  // namespace miniclust
