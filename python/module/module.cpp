// miniclust._core: the calls of core/arrays. _core.pyi describes them.

#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/module/arrays.hpp"
#include "python/module/parameters.hpp"
#include "python/module/session.hpp"

namespace miniclust::python {
namespace {

using OptionalArray = std::optional<Array>;

/// Calls `use` with a method's default parameters.
template <class Use>
auto with_method(const std::string& name, const Use& use) {
  if (name == "density") return use(DensityParams{});
  if (name == "dbscan") return use(DbscanParams{});
  if (name == "sparse_grid") return use(SparseGridParams{});
  if (name == "fcm") return use(FcmParams{});
  if (name == "dfcm") return use(DfcmParams{});
  if (name == "pic") return use(PicParams{});
  throw InputError("there is no method " + name);
}

/// Calls `use` with a value of the precision's type.
template <class Use>
nb::dict with_precision(bool is_double, const Use& use) {
  return is_double ? use(0.0) : use(0.0F);
}

template <class Real>
nb::dict to_dict(Clustering<Real> result) {
  nb::dict fields;
  fields["double"] = std::is_same_v<Real, double>;
  fields["clusters"] = result.clusters;
  fields["converged"] = result.converged;
  fields["figures"] = result.figures;
  fields["labels"] = to_numpy(result.labels);
  fields["density"] = to_numpy(result.density);
  fields["centers"] = to_numpy(result.centers);
  fields["memberships"] = to_numpy(result.memberships);
  fields["embedding"] = to_numpy(result.embedding);
  fields["strengths"] = to_numpy(result.strengths);
  fields["core"] = to_numpy(result.core);
  fields["reach"] = to_numpy(result.reach);
  fields["catalogue"] = to_numpy(result.catalogue);
  fields["tree"] = to_numpy(result.tree);
  fields["model"] = to_numpy(result.model);
  return fields;
}

nb::list describe_method(const std::string& method) {
  return with_method(method, [](auto params) { return describe(parameters(params)); });
}

nb::dict fit(Session& session, const std::string& method, const nb::dict& values, bool is_double,
             const Array& points, const OptionalArray& weights, const std::vector<double>& initial_centers) {
  const AnyArray rows = reference_to(points);
  const AnyArray column = reference_to(weights);
  return with_method(method, [&]<class Params>(Params params) {
    assign(parameters(params), values);
    if constexpr (requires { params.keep_reach; }) params.keep_reach = true;
    if constexpr (std::is_same_v<Params, FcmParams>) params.initial_centers = initial_centers;
    return with_precision(is_double, [&]<class Real>(Real) {
      return to_dict(session.run([&](CallOptions options) {
        options.catalogue = !std::is_base_of_v<FuzzyParams, Params>;
        return cluster_in<Real>(rows, params, options, column);
      }));
    });
  });
}

nb::dict fit_graph(Session& session, const nb::dict& values, bool is_double, const HostArray<GlobalId>& edges,
                   const HostArray<double>& affinities, std::size_t rows, const OptionalArray& weights) {
  PicParams params;
  assign(parameters(params), values);
  if (edges.size() != 2 * affinities.size()) throw InputError("each edge needs two ends and a weight");
  const GraphRef graph{edges.data(), affinities.data(), affinities.size(), rows};
  const AnyArray column = reference_to(weights);
  return with_precision(is_double, [&]<class Real>(Real) {
    return to_dict(session.run([&](CallOptions options) {
      options.catalogue = true;
      return cluster_graph<Real>(graph, params, options, column);
    }));
  });
}

nb::dict fit_piece(Session& session, const nb::dict& values, bool is_double, const nb::dict& model,
                   const Array& points, const OptionalArray& weights) {
  DfcmParams params;
  assign(parameters(params), values);
  const NamedArrays state = to_named_arrays(model);
  const AnyArray rows = reference_to(points);
  const AnyArray column = reference_to(weights);
  return with_precision(is_double, [&]<class Real>(Real) {
    return to_dict(session.run([&](const CallOptions& options) {
      return continue_stream<Real>(state, rows, params, options, column);
    }));
  });
}

nb::dict label(Session& session, const nb::dict& fields, bool is_double, const OptionalArray& known,
               const Array& points, bool memberships) {
  const AnyArray known_rows = reference_to(known);
  const AnyArray rows = reference_to(points);
  return with_precision(is_double, [&]<class Real>(Real) {
    Clustering<Real> fitted;
    fitted.model = to_named_arrays(nb::cast<nb::dict>(fields["model"]));
    if (known) {
      fitted.labels = to_vector<Label>(fields["labels"]);
      fitted.strengths = to_vector<float>(fields["strengths"]);
      fitted.reach = to_vector<Real>(fields["reach"]);
    }
    return to_dict(session.run(
        [&](const CallOptions& options) { return predict(fitted, known_rows, rows, options, memberships); }));
  });
}

nb::dict neighbors(Session& session, const Array& points, int k, const std::vector<double>& periodic) {
  const AnyArray rows = reference_to(points);
  return with_precision(points.dtype() != nb::dtype<float>(), [&]<class Real>(Real) {
    Neighbors<Real> found = session.run(
        [&](const CallOptions& options) { return nearest_neighbors<Real>(rows, k, periodic, options); });
    nb::dict fields;
    fields["rows"] = to_numpy(found.rows);
    fields["distances"] = to_numpy(found.distances);
    return fields;
  });
}

/// Whether mpi4py has started the MPI library that this module is linked with, given the size of its handles.
bool shares_mpi(std::size_t handle_bytes) {
  int started = 0;
  int finished = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&finished);
  return started != 0 && finished == 0 && handle_bytes == sizeof(MPI_Comm);
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetString(PyExc_ValueError, error.what());
  }
}

}  // namespace
}  // namespace miniclust::python

NB_MODULE(_core, bound) {
  using namespace miniclust::python;
  nb::register_exception_translator(translate);
  nb::set_leak_warnings(false);  // A traceback may hold a session until the process ends.
  const auto array = nb::arg().noconvert();
  const auto optional_array = nb::arg().noconvert().none();
  const nb::arg other;
  const nb::exception<miniclust::PrecisionError> precision_error(bound, "PrecisionError", PyExc_ValueError);
  nb::class_<Session>(bound, "Session")
      .def(nb::init<std::optional<int>, int, nb::object, bool>(), nb::arg().none(), other, nb::arg().none(),
           other)
      .def_ro("warnings", &Session::warnings)
      .def_ro("seconds", &Session::seconds)
      .def("fit", fit, other, other, other, array, optional_array, other)
      .def("fit_graph", fit_graph, other, other, array, array, other, optional_array)
      .def("fit_piece", fit_piece, other, other, other, array, optional_array)
      .def("predict", label, other, other, optional_array, array, other)
      .def("neighbors", neighbors, array, other, other);
  bound.def("describe", describe_method);
  bound.def("shares_mpi", shares_mpi);
}
