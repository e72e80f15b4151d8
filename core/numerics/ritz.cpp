#include "core/numerics/ritz.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace miniclust {
namespace {

using Rows = std::vector<std::vector<double>>;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(std::vector<double>& to, double factor, const double* from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

std::vector<double> times(const std::vector<double>& symmetric, const std::vector<double>& vector) {
  std::vector<double> product(vector.size());
  for (std::size_t i = 0; i < vector.size(); ++i)
    add_multiple(product, vector[i], &symmetric[i * vector.size()]);
  return product;
}

/// Gram-Schmidt on the unit vectors, in the inner product `gram`. Dependent ones are left out.
Rows orthonormal_basis(const std::vector<double>& gram, std::size_t width) {
  constexpr double dependent = 1e-11;  // Of the squared length; single precision leaves 1e-14.
  Rows basis;
  Rows images;
  for (std::size_t j = 0; j < width; ++j) {
    std::vector<double> vector(width);
    vector[j] = 1;
    for (std::size_t i = 0; i < basis.size(); ++i)
      add_multiple(vector, -dot(images[i], vector), basis[i].data());
    std::vector<double> image = times(gram, vector);
    const double squared = dot(image, vector);
    if (!(squared > dependent * gram[j * width + j])) continue;
    for (std::size_t i = 0; i < width; ++i) {
      vector[i] /= std::sqrt(squared);
      image[i] /= std::sqrt(squared);
    }
    basis.push_back(std::move(vector));
    images.push_back(std::move(image));
  }
  return basis;
}

void rotate(std::vector<double>& a, std::vector<double>& b, double cosine, double sine) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    const double old = a[i];
    a[i] = cosine * old - sine * b[i];
    b[i] = sine * old + cosine * b[i];
  }
}

/// Cyclic Jacobi: diagonalises `matrix` and turns `basis` with it. It finds tiny eigenvalues to high
/// relative accuracy, and needs few sweeps once the vectors have nearly converged.
/// LAPACK is up to twice as fast, but gives half the vectors the other sign. A resumed sparse grid finds its
/// principal axes again, so that would mirror the density of a stored checkpoint.
void diagonalize(Rows& matrix, Rows& basis) {
  constexpr int max_sweeps = 30;
  bool rotated = true;
  for (int sweep = 0; rotated && sweep < max_sweeps; ++sweep) {
    rotated = false;
    for (std::size_t p = 0; p < matrix.size(); ++p) {
      for (std::size_t q = p + 1; q < matrix.size(); ++q) {
        const double off = matrix[p][q];
        const double first = matrix[p][p];
        const double second = matrix[q][q];
        if (std::abs(off) <= 1e-10 * (std::abs(first) + std::abs(second))) continue;
        rotated = true;
        const double ratio = (second - first) / (2 * off);
        const double tangent = std::copysign(1.0, ratio) / (std::abs(ratio) + std::sqrt(ratio * ratio + 1));
        const double cosine = 1 / std::sqrt(tangent * tangent + 1);
        rotate(matrix[p], matrix[q], cosine, tangent * cosine);
        rotate(basis[p], basis[q], cosine, tangent * cosine);
        matrix[p][p] = first - tangent * off;
        matrix[q][q] = second + tangent * off;
        matrix[p][q] = matrix[q][p] = 0;
        for (std::size_t i = 0; i < matrix.size(); ++i) {
          matrix[i][p] = matrix[p][i];
          matrix[i][q] = matrix[q][i];
        }
      }
    }
  }
}

}  // namespace

RitzPairs find_ritz_pairs(const std::vector<double>& gram, const std::vector<double>& projected, int width) {
  Rows basis = orthonormal_basis(gram, width);
  const std::size_t rank = basis.size();
  Rows matrix(rank, std::vector<double>(rank));
  for (std::size_t i = 0; i < rank; ++i) {
    const std::vector<double> image = times(projected, basis[i]);
    for (std::size_t j = 0; j <= i; ++j) matrix[i][j] = matrix[j][i] = dot(image, basis[j]);
  }
  diagonalize(matrix, basis);

  std::vector<std::size_t> order(rank);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return matrix[i][i]; });
  RitzPairs pairs{{}, std::vector<double>(gram.size())};
  for (std::size_t j = 0; j < rank; ++j) {
    pairs.values.push_back(std::max(0.0, matrix[order[j]][order[j]]));
    for (int i = 0; i < width; ++i)
      pairs.rotation[static_cast<std::size_t>(i) * width + j] = basis[order[j]][i];
  }
  return pairs;
}

}  // namespace miniclust
