// GPU convolutions with one fault each, and a right one before, between and after the fatal ones.
#include <unistd.h>

#include <cstdio>
#include <iterator>

#include "plain_conv.hpp"

namespace lb::test {
namespace {

enum class Fault { none, unwritten_row, past_end, changed_input, illegal_address, endless };

__global__ void convolve(PlainConv conv, Fault fault) {
  const int64_t element = own_element();
  if (element >= conv.elements()) return;
  if (fault != Fault::unwritten_row || element / conv.out != conv.rows - 1) conv.write(element);
  if (element != 0) return;
  if (fault == Fault::past_end) conv.output[conv.elements()] = 0;
  if (fault == Fault::changed_input) *const_cast<float*>(conv.features) += 1;
  if (fault == Fault::illegal_address) conv.output[int64_t{1} << 42] = 0;
  if (fault == Fault::endless) {
    // No row has this number, but the compiler cannot know.
    while (*static_cast<const volatile int32_t*>(conv.table) != -2) {
    }
  }
}

template <Fault kFault>
lb_variant variant(const char* name) {
  return plain_variant(name, "cuda", [](const lb_call* call) {
    const char* failure = launch_per_element(convolve, call, kFault);
    if (kFault == Fault::endless) std::printf("spinning in process %d.\n", getpid());
    return failure;
  });
}

const lb_variant kVariants[] = {variant<Fault::none>("faulty_none"),
                                variant<Fault::unwritten_row>("faulty_unwritten_row"),
                                variant<Fault::past_end>("faulty_past_end"),
                                variant<Fault::changed_input>("faulty_changed_input"),
                                variant<Fault::illegal_address>("faulty_illegal_address"),
                                variant<Fault::none>("faulty_none_between"),
                                variant<Fault::endless>("faulty_endless"),
                                variant<Fault::none>("faulty_none_after")};

}  // namespace
}  // namespace lb::test

const lb_plugin* latticebench_plugin() {
  static const lb_plugin plugin{LB_PLUGIN_VERSION, std::size(lb::test::kVariants), lb::test::kVariants};
  return &plugin;
}
