#include "core/costs.hpp"

#include "core/text.hpp"

namespace lb {

std::optional<double> cost_of(const Result& result, Cost cost) {
  if (result.status != Status::passed || (is_time(cost) && median_us(result) <= 0)) return std::nullopt;
  switch (cost) {
    case Cost::time_us:
      return median_us(result);
    case Cost::schedule_us:
      return result.schedule_us;
    case Cost::pack_us:
      return result.pack_us;
    case Cost::workspace_bytes:
      return result.workspace_bytes;
    case Cost::schedule_bytes:
      return result.schedule_bytes;
    case Cost::schedule_scratch_bytes:
      return result.schedule_scratch_bytes;
    case Cost::packed_bytes:
      return result.packed_bytes;
    default:
      return std::nullopt;
  }
}

std::string network_id(const NetworkTotal& network) {
  return join({network.network, network.cloud, name_of(network.dtype), network.step}, "/");
}

std::string line_id(const std::string& owner, Cost cost) {
  return cost == Cost::time_us ? owner : owner + ":" + name_of(cost);
}

}  // namespace lb
