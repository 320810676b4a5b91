#include "core/layer.hpp"

#include "core/text.hpp"

namespace lb {

std::string axes_text(const Axes& axes) {
  if (axes[0] == axes[1] && axes[1] == axes[2]) return std::to_string(axes[0]);
  return text("{}x{}x{}", axes[0], axes[1], axes[2]);
}

Axes default_padding(const Axes& kernel, const Axes& dilation) {
  Axes padding{};
  for (int axis = 0; axis < 3; ++axis) {
    padding[axis] = kernel[axis] % 2 == 1 ? dilation[axis] * (kernel[axis] - 1) / 2 : 0;
  }
  return padding;
}

}  // namespace lb
