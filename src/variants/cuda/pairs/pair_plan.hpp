#pragma once

#include "kernels/conv/pair_operands.hpp"
#include "variants/variant.hpp"

// What the dataflows over pair lists share: the steps before and after their products.
namespace lb::cuda {

// Why no such dataflow can run the problem with kernels built for `architecture`; none if they can.
std::optional<std::string> pair_flow_obstacle(const Problem& problem, int architecture);

class PairPlan : public Plan {
 protected:
  explicit PairPlan(PlanContext& context);

  // Adds to the workspace, and returns the piece's offset.
  size_t reserve(size_t bytes);
  template <class T = void>
  static T* piece(const Buffers& buffers, size_t offset) {
    return static_cast<T*>(static_cast<void*>(static_cast<char*>(buffers.workspace) + offset));
  }

  int pitch(int channels) const { return kernels::aligned_pitch(scalar_, channels); }
  size_t row_bytes(int channels) const { return static_cast<size_t>(pitch(channels)) * size_of(scalar_); }

  // The operands at aligned_pitch, copied only if they need it. The gradient is masked and scaled too.
  const void* aligned_features(const Buffers& buffers) const;
  const void* aligned_gradient(const Buffers& buffers, const float* factors) const;

  Problem problem_;
  kernels::Scalar scalar_;
  cudaStream_t stream_;

 private:
  size_t reserve_aligned(int64_t rows, int channels);
  const void* aligned(const void* values, int64_t rows, int channels, void* copy) const;
  bool changes_gradient() const;

  size_t features_at_ = 0;
  size_t effective_gradient_at_ = 0;
  size_t gradient_at_ = 0;
};

// One side of a convolution: the features and the output or, in dgrad, their gradients the other way round.
struct ConvSide {
  int rows = 0;
  int channels = 0;
};
ConvSide source_side(const Problem& problem);
ConvSide target_side(const Problem& problem);

// forward, one_shot and dgrad.
class PairConvPlan : public PairPlan {
 public:
  void pack(const Buffers& buffers) final;
  void launch(const Buffers& buffers) final;

 protected:
  PairConvPlan(PlanContext& context, const kernels::WeightLayout& layout);

  // The weights are at buffers.packed.
  virtual void convolve(const Buffers& buffers, const void* source, const kernels::Epilogue& epilogue,
                        void* target) = 0;

  kernels::DirectedPairs pairs_;
  ConvSide source_;
  ConvSide target_;
  kernels::WeightLayout layout_;

 private:
  float* squared_weights(const Buffers& buffers) const;

  kernels::Table gather_;  // this and the two below serve a normalised layer only
  size_t squares_at_ = 0;
  size_t factors_at_ = 0;
};

// wgrad, with the bias gradient.
class PairGradientPlan : public PairPlan {
 public:
  void launch(const Buffers& buffers) final;

 protected:
  explicit PairGradientPlan(PlanContext& context);

  virtual void correlate(const Buffers& buffers, const void* features, const void* gradient) = 0;

 private:
  size_t bias_partials_at_ = 0;
};

}  // namespace lb::cuda
