#include "variants/cuda/map/products.hpp"
#include "variants/plugin/adapter.hpp"

namespace lb::plugin {

void bind_cuda_maps(PlanContext& context, uint32_t maps, lb_call& call) {
  if ((maps & LB_COORDS) != 0) {
    call.coords_in = reinterpret_cast<const int32_t*>(cuda::input_rows(context).coords);
    call.coords_out = reinterpret_cast<const int32_t*>(cuda::output_rows(context).coords);
  }
  if ((maps & LB_TABLE) != 0) call.table = cuda::neighbour_table(context, cuda::Direction::gather).entries;
  if ((maps & LB_REVERSED_TABLE) != 0) {
    call.reversed_table = cuda::neighbour_table(context, cuda::Direction::reversed).entries;
  }
  if ((maps & LB_PAIRS) != 0) {
    const kernels::PairLists lists = cuda::pair_lists(context);
    call.pairs = reinterpret_cast<const int32_t*>(lists.pairs);
    call.pair_starts = lists.starts;
  }
}

}  // namespace lb::plugin
