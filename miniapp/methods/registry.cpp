#include "miniapp/methods/method.hpp"

namespace miniclust::app {

Method density_method();
Method dbscan_method();
Method sparse_grid_method();
Method fcm_method();
Method dfcm_method();
Method pic_method();
Method calorimeter_method();

const std::vector<Method>& all_methods() {
  static const std::vector<Method> methods = {
      density_method(), dbscan_method(), sparse_grid_method(), fcm_method(),
      dfcm_method(),    pic_method(),    calorimeter_method(),
  };
  return methods;
}

}  // namespace miniclust::app
