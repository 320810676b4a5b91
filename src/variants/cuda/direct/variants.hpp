#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kernels/pool/pool.hpp"
#include "kernels/pool/walk.hpp"
#include "variants/cuda/bridge.hpp"

// The variants that use no tensor cores, and what they share.
namespace lb::cuda {

std::shared_ptr<const Variant> make_direct();
std::shared_ptr<const Variant> make_depthwise();
std::shared_ptr<const Variant> make_pool_gather();
std::shared_ptr<const Variant> make_pool_scatter();
std::shared_ptr<const Variant> make_global_pool();
std::shared_ptr<const Variant> make_voxel_gather();
std::shared_ptr<const Variant> make_voxel_scatter();

// fp8 is forward only, which the sweep enforces.
inline std::vector<Dtype> every_dtype() {
  return {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8};
}

// The ways to walk the layer's table, by name, the best guess first.
std::vector<std::string> walk_configs(const Problem& problem);
kernels::Walk walk_named(const std::string& config);

kernels::Pool pool_of(const Layer& layer);
kernels::PoolGradient pool_gradient_of(const Buffers& buffers);

// Places a plan's workspace pieces: take() them in the constructor, and find them with at() in each launch.
class WorkspaceLayout {
 public:
  size_t take(size_t bytes) {
    const size_t offset = arena_.bytes();
    arena_.take<char>(bytes);
    return offset;
  }
  size_t bytes() const { return arena_.bytes(); }

  template <class T = void>
  static T* at(void* base, size_t offset) {
    return static_cast<T*>(static_cast<void*>(static_cast<char*>(base) + offset));
  }

 private:
  kernels::Arena arena_;
};

}  // namespace lb::cuda
