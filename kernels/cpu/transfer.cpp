#include "kernels/parameters/transfer.hpp"

#include "kernels/cpu/floats.hpp"
#include "kernels/cpu/threads.hpp"

namespace latticebench::kernels {

void transfer_on_cpu(const Transfer& transfer) {
  const auto read = [](const Parameter& parameter, int64_t index) {
    float value = 0;
    cpu::read_floats(parameter.element, parameter.values, index, {&value, 1});
    return value;
  };
  const auto write = [](void* values, Element element, int64_t index, float value) {
    cpu::write_floats(element, values, index, {&value, 1});
  };
  const WeightPlaces& places = transfer.places;
  cpu::for_each_item(places.channels, 10 * int64_t{places.terms}, [&](int64_t channel) {
    for (int term = 0; term < places.terms; ++term) {
      int64_t from = places.in_framework(channel, term), to = places.in_library(channel, term);
      if (transfer.exports) std::swap(from, to);
      write(transfer.target, transfer.element, to, read(transfer.source, from));
    }
    transfer_channel(transfer, channel, read, write);
  });
}

}  // namespace latticebench::kernels
