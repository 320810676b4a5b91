#pragma once

#include <array>
#include <charconv>
#include <functional>
#include <latticebench/conv.hpp>
#include <memory>
#include <string_view>
#include <vector>

#include "kernels/map/cache.hpp"
#include "kernels/plan/blob.hpp"
#include "kernels/plan/task.hpp"

namespace latticebench::kernels {

// One configuration of a family, in that family's own type.
using Config = Blob<40>;

// The type for a family whose configurations differ in one number.
struct Setting {
  const char* name = "default";
  int value = 0;
};

// A configuration's name, put together without allocating.
class ConfigName {
 public:
  ConfigName& operator<<(std::string_view piece) {
    size_ += piece.copy(letters_.data() + size_, letters_.size() - size_);
    return *this;
  }
  ConfigName& operator<<(int number) {
    size_ = std::to_chars(letters_.data() + size_, letters_.data() + letters_.size(), number).ptr -
            letters_.data();
    return *this;
  }
  std::string_view view() const { return {letters_.data(), size_}; }

 private:
  std::array<char, 64> letters_{};
  size_t size_ = 0;
};

// Hears a family's configurations. The cheapest is the best guess, and of equals the first.
struct Offers {
  template <class T>
  void add(const T& config, double cost = 0) const {
    hear(Config(config), cost);
  }

  std::function<void(const Config&, double cost)> hear;
  std::string_view wanted{};  // if one name is wanted, a family may save itself the others
};

enum class Step { plan, pack, run, count_flop };

struct Transfer;

// One walk through a family's execute(). Every step takes the same memory and map parts in the same order, so
// that the code which sizes them is the code which finds them. Only what the step is for may be launched.
struct Call {
  const Task& task;
  const Layer& layer;
  const Config& config;
  Step step;
  PartFinder& parts;
  Arrays arrays;
  Stream stream;
  Arena packed{arrays.packed.data};
  Arena workspace{arrays.workspace.data};
  Traits traits{};
  std::optional<double> executed_flop{};
  const Transfer* parameters =
      nullptr;  // to pack in place of the weights, for a family that packs_parameters

  bool packs() const { return step == Step::pack; }
  bool runs() const { return step == Step::run; }
  // What a pass of one input and one output reads and writes.
  const void* source() const { return (layer.is_backward() ? arrays.grad_output : arrays.features).data; }
  void* target() const { return (layer.is_backward() ? arrays.grad_features : arrays.output).data; }
};

// When the built-in rule asks a family: it takes the first of the earliest rank that can run the layer.
enum class Rank { preferred, usual, last_resort };

// A family of kernels, which the tool calls a variant. Making one touches no device.
class Family {
 public:
  explicit Family(VariantInfo info) : info_(std::move(info)) {}
  virtual ~Family() = default;
  const VariantInfo& info() const { return info_; }

  // Why it cannot run a task that info() covers; null if it can.
  virtual const char* obstacle(const Task& /*task*/) const { return nullptr; }
  virtual Rank rank(const Layer& /*layer*/) const { return Rank::usual; }

  // For a task with no obstacle.
  virtual void offer(const Task& /*task*/, const Offers& offers) const { offers.add(Setting{}); }
  // Why a task got no offer, in a family that only knows by trying.
  virtual const char* needs() const { return "has no configuration for this layer"; }
  virtual std::string_view variant_of(const Config& /*config*/) const { return info_.name; }
  virtual ConfigName name_of_config(const Config& config) const {
    return ConfigName() << config.as<Setting>().name;
  }

  // Whether it packs straight from a framework's parameters, which saves a launch and a copy.
  virtual bool packs_parameters(const Layer& /*layer*/) const { return false; }

  virtual void execute(Call& call) const = 0;

 private:
  VariantInfo info_;
};

using Families = std::vector<std::unique_ptr<const Family>>;

// For the lists of a VariantInfo.
inline std::vector<Op> convolutions() { return {Op::conv, Op::conv_transposed}; }
inline std::vector<Op> local_pools() {
  return {Op::sum_pool, Op::max_pool, Op::avg_pool, Op::pool_transposed, Op::trilinear_upsample};
}
inline std::vector<Op> global_pools() {
  return {Op::global_sum_pool, Op::global_avg_pool, Op::global_max_pool};
}
inline std::vector<Op> voxel_operators() { return {Op::voxelize, Op::devoxelize}; }
inline std::vector<Pass> every_pass() { return {Pass::forward, Pass::dgrad, Pass::wgrad, Pass::one_shot}; }
inline std::vector<Pass> all_but_wgrad() { return {Pass::forward, Pass::dgrad, Pass::one_shot}; }
inline std::vector<Dtype> every_dtype() {
  return {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16, Dtype::fp8};
}
inline std::vector<Dtype> all_but_fp8() { return {Dtype::fp32, Dtype::tf32, Dtype::fp16, Dtype::bf16}; }

}  // namespace latticebench::kernels
