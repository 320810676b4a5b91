#include "kernels/parameters/transfer.hpp"

#include "kernels/cpu/floats.hpp"
#include "kernels/cpu/threads.hpp"

namespace latticebench::kernels {

void transfer_on_cpu(const Transfer& transfer) {
  const WeightPlaces& places = transfer.places;
  cpu::for_each_item(places.channels, 10 * int64_t{places.terms}, [&](int64_t channel) {
    for (int term = 0; term < places.terms; ++term) {
      int64_t from = places.in_framework(channel, term), to = places.in_library(channel, term);
      if (transfer.exports) std::swap(from, to);
      cpu::write_value(transfer.target, transfer.element, to, cpu::read_value(transfer.source, from));
    }
    transfer_channel(transfer, channel, cpu::read_value, cpu::write_value);
  });
}

}  // namespace latticebench::kernels
