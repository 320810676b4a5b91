#include "kernels/parameters/transfer.hpp"

#include <vector>

#include "kernels/cpu/floats.hpp"
#include "kernels/cpu/threads.hpp"

namespace latticebench::kernels {

void transfer_on_cpu(const Transfer& transfer) {
  const WeightPlaces& places = transfer.places;
  std::vector<float> source(size_t{1} * places.channels * places.terms), target(source.size());
  cpu::read_floats(transfer.source.element, transfer.source.values, 0, source);
  cpu::for_each_item(places.terms, places.channels, [&](int64_t term) {
    for (int channel = 0; channel < places.channels; ++channel) {
      int64_t from = places.in_framework(channel, term), to = places.in_library(channel, term);
      if (transfer.exports) std::swap(from, to);
      target[to] = source[from];
    }
  });
  cpu::write_floats(transfer.element, transfer.target, 0, target);
  for (int channel = 0; channel < places.channels; ++channel)
    transfer_channel(transfer, channel, cpu::read_value, cpu::write_value);
}

}  // namespace latticebench::kernels
