#include "kernels/choice/costs.hpp"

#include <stdexcept>
#include <string>

namespace latticebench::kernels {
namespace {

template <class Row>
size_t row_of(const std::vector<Row>& rows, Dtype dtype, std::string_view kernel) {
  if (dtype == Dtype::bf16) dtype = Dtype::fp16;
  for (size_t row = 0; row < rows.size(); ++row) {
    if (rows[row].dtype == dtype && rows[row].kernel == kernel) return row;
  }
  throw std::logic_error("costs.inc has no row for " + std::string(kernel));
}

}  // namespace

const Costs& fitted_costs() {
  static const Costs costs
#include "kernels/choice/costs.inc"
      ;
  return costs;
}

size_t gemm_cost_row(Dtype dtype, std::string_view kernel) {
  return row_of(fitted_costs().gemms, dtype, kernel);
}
size_t wgrad_cost_row(Dtype dtype, std::string_view kernel) {
  return row_of(fitted_costs().wgrads, dtype, kernel);
}

}  // namespace latticebench::kernels
