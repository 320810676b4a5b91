#include "core/layer.hpp"

#include "core/text.hpp"

namespace lb {

std::string axes_text(const Axes& axes) {
  if (axes[0] == axes[1] && axes[1] == axes[2]) return std::to_string(axes[0]);
  return text("{}x{}x{}", axes[0], axes[1], axes[2]);
}

}  // namespace lb
