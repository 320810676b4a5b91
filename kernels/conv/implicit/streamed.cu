#include "kernels/conv/implicit/streamed.cuh"

namespace lb::kernels {

void add_streamed_kernels(std::vector<GemmKernel>& list) {
  using streamed::add_shape;
  using streamed::Shape;
  using Half = __half;
  using Brain = __nv_bfloat16;
  using Byte = __nv_fp8_e4m3;
  add_shape<Shape<128, 32, 64, 1, 8, 2>, Half, Brain>(list);
  add_shape<Shape<128, 64, 128, 1, 4, 2>, Half, Brain, Tf32, Byte>(list);
  add_shape<Shape<256, 64, 128, 1, 5>, Half>(list);
  add_shape<Shape<128, 96, 64, 3, 5>, Half, Brain>(list);
  add_shape<Shape<128, 96, 64, 1, 7, 2>, Half>(list);
  add_shape<Shape<256, 96, 64, 3, 3>, Half>(list);
  add_shape<Shape<128, 128, 128, 1, 6>, Half, Brain, Tf32, Byte>(list);
  add_shape<Shape<128, 128, 128, 1, 6, 1, 2>, Half>(list);
  add_shape<Shape<256, 128, 128, 1, 4>, Half, Brain>(list);
  add_shape<Shape<128, 256, 128, 1, 4>, Half, Brain, Tf32, Byte>(list);
  add_shape<Shape<128, 256, 128, 1, 4, 1, 2>, Half>(list);
}

}  // namespace lb::kernels
