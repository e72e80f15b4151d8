// The one product that Kokkos Kernels does for this method, kept apart because it is slow to compile.

#include <KokkosSparse_CrsMatrix.hpp>
#include <KokkosSparse_spmv.hpp>
#include <algorithm>
#include <bit>

#include "core/pic/sparse_affinity.hpp"

namespace miniclust {

template <class Real>
void SparseAffinity<Real>::multiply(const Context& context, const Vector<Real>& x,
                                    const Vector<Real>& y) const {
  using Csr = KokkosSparse::CrsMatrix<Real, LocalId, Kokkos::Device<ExecSpace, MemorySpace>, void, LocalId>;
  halo.pull(context, x);
  const Csr matrix("miniclust::sparse_affinity::matrix", halo.owned(), halo.slots(), values.size(), values,
                   starts, columns);
  // A GPU's threads for a row decide the rounding. The library would choose them from this rank's rows alone.
  KokkosSparse::SPMVHandle<ExecSpace, Csr, Vector<Real>, Vector<Real>> handle(KokkosSparse::SPMV_NATIVE);
  if (on_gpu)
    handle.vector_length = static_cast<int>(std::bit_ceil(std::min<std::uint64_t>(mean_row / 6 + 1, 32)));
  KokkosSparse::spmv(context.exec, &handle, "N", Real{1}, matrix, x, Real{0}, head(y, halo.owned()));
}

template void SparseAffinity<float>::multiply(const Context&, const Vector<float>&,
                                              const Vector<float>&) const;
template void SparseAffinity<double>::multiply(const Context&, const Vector<double>&,
                                               const Vector<double>&) const;

}  // namespace miniclust
