#include "kernels/conv/gather_scatter/cublas.hpp"

#include <cublasLt.h>
#include <dlfcn.h>

#include <array>
#include <mutex>

#include "kernels/common/hardware.hpp"

namespace latticebench::kernels {
namespace {

struct CublasApi {
  decltype(&cublasCreate_v2) create;
  decltype(&cublasSetStream_v2) set_stream;
  decltype(&cublasSetWorkspace_v2) set_workspace;
  decltype(&cublasSetMathMode) set_math_mode;
  decltype(&cublasGetStatusString) status_string;
  // Spelt out, because the header overloads these two.
  cublasStatus_t (*gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int, const void*,
                         const void*, cudaDataType, int, const void*, cudaDataType, int, const void*, void*,
                         cudaDataType, int, cublasComputeType_t, cublasGemmAlgo_t);
  cublasStatus_t (*batched_gemm)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                 const void*, const void*, cudaDataType, int, long long, const void*,
                                 cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                 long long, int, cublasComputeType_t, cublasGemmAlgo_t);
  decltype(&cublasLtMatmulDescInit_internal) init_operation;
  decltype(&cublasLtMatmulDescSetAttribute) set_attribute;
  decltype(&cublasLtMatrixLayoutInit_internal) init_layout;
  decltype(&cublasLtMatmul) matmul;
};

void* open_cublas() {
  for (const int major : {CUBLAS_VER_MAJOR, 13, 12}) {
    for (const char* folder : {"", LATTICEBENCH_TOOLKIT_LIBRARIES "/", "/usr/local/cuda/lib64/"}) {
      const std::string path = folder + ("libcublas.so." + std::to_string(major));
      if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
    }
  }
  return nullptr;
}

// cuBLAS depends on cuBLASLt, so one library handle finds the symbols of both.
std::optional<CublasApi> load_cublas() {
  void* library = open_cublas();
  const auto find = [&]<class Function>(const char* name, Function*& function) {
    function = reinterpret_cast<Function*>(dlsym(library, name));
    return function != nullptr;
  };
  CublasApi api{};
  const bool usable =
      library != nullptr && find("cublasCreate_v2", api.create) &&
      find("cublasSetStream_v2", api.set_stream) && find("cublasSetWorkspace_v2", api.set_workspace) &&
      find("cublasSetMathMode", api.set_math_mode) && find("cublasGetStatusString", api.status_string) &&
      find("cublasGemmEx", api.gemm) && find("cublasGemmStridedBatchedEx", api.batched_gemm) &&
      find("cublasLtMatmulDescInit_internal", api.init_operation) &&
      find("cublasLtMatmulDescSetAttribute", api.set_attribute) &&
      find("cublasLtMatrixLayoutInit_internal", api.init_layout) && find("cublasLtMatmul", api.matmul);
  return usable ? std::optional(api) : std::nullopt;
}

const std::optional<CublasApi>& cublas_api() {
  static const std::optional<CublasApi> api = load_cublas();
  return api;
}

void require_blas(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  cudaGetLastError();
  const std::string message = std::string("cuBLAS, ") + action + ": " + cublas_api()->status_string(status);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  throw std::runtime_error(message);
}

cudaDataType blas_type(Element element) {
  switch (element) {
    case Element::f16:
      return CUDA_R_16F;
    case Element::bf16:
      return CUDA_R_16BF;
    case Element::e4m3:
      return CUDA_R_8F_E4M3;
    default:
      return CUDA_R_32F;
  }
}

// A row-major matrix is its column-major transpose, so cuBLAS is asked for c' = b' a'.
struct BlasMatrix {
  cudaDataType type;
  int stored_rows, stored_columns, pitch;  // as cuBLAS sees it
  cublasOperation_t operation;
};

BlasMatrix blas_matrix(Element element, int rows, int columns, bool transposed, int pitch) {
  if (transposed) std::swap(rows, columns);
  return {blas_type(element), columns, rows, pitch > 0 ? pitch : columns,
          transposed ? CUBLAS_OP_T : CUBLAS_OP_N};
}

cublasLtMatrixLayoutOpaque_t lt_layout(const BlasMatrix& matrix) {
  cublasLtMatrixLayoutOpaque_t layout{};
  require_blas(cublas_api()->init_layout(&layout, sizeof layout, matrix.type, matrix.stored_rows,
                                         matrix.stored_columns, matrix.pitch),
               "describing a matrix");
  return layout;
}

cublasLtMatmulDescOpaque_t lt_operation(const BlasMatrix& first, const BlasMatrix& second) {
  cublasLtMatmulDescOpaque_t operation{};
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    require_blas(cublas_api()->set_attribute(&operation, attribute, &value, sizeof value),
                 "describing a product");
  };
  require_blas(cublas_api()->init_operation(&operation, sizeof operation, CUBLAS_COMPUTE_32F, CUDA_R_32F),
               "describing a product");
  set(CUBLASLT_MATMUL_DESC_TRANSA, first.operation);
  set(CUBLASLT_MATMUL_DESC_TRANSB, second.operation);
  // Sums stay in the tensor cores' own accumulator, as in the fp8 kernels that this is the ceiling of.
  set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, int8_t{1});
  return operation;
}

// Each call names its own stream and workspace, so threads only take turns at enqueuing.
struct SharedHandle {
  std::mutex turn;
  cublasHandle_t handle = nullptr;
};

std::pair<std::unique_lock<std::mutex>, cublasHandle_t> lock_handle() {
  static std::array<SharedHandle, kMostGpus> handles;
  if (!has_cublas()) throw std::runtime_error(kNoCublas);
  SharedHandle& shared = handles.at(current_gpu().ordinal);
  std::unique_lock lock(shared.turn);
  if (shared.handle == nullptr) {
    require_blas(cublas_api()->create(&shared.handle), "creating a handle");
    require_blas(cublas_api()->set_math_mode(shared.handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
                 "asking for fp32 sums");
  }
  return {std::move(lock), shared.handle};
}

void call_cublas(cublasHandle_t handle, const Gemm& gemm, void* workspace, Stream stream) {
  const Element input = input_element(gemm.dtype);
  const Element output = gemm.c_fp32 ? Element::f32 : output_element(gemm.dtype);
  const BlasMatrix a = blas_matrix(input, gemm.m, gemm.k, gemm.a_transposed, gemm.a_pitch);
  const BlasMatrix b = blas_matrix(input, gemm.k, gemm.n, gemm.b_transposed, gemm.b_pitch);
  const BlasMatrix c = blas_matrix(output, gemm.m, gemm.n, false, gemm.c_pitch);
  const float alpha = 1;
  const float beta = gemm.accumulate ? 1 : 0;

  const auto compute = gemm.dtype == Dtype::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  if (gemm.batches > 1) {
    require_blas(cublas_api()->batched_gemm(handle, b.operation, a.operation, gemm.n, gemm.m, gemm.k, &alpha,
                                            gemm.b, b.type, b.pitch, gemm.b_stride, gemm.a, a.type, a.pitch,
                                            gemm.a_stride, &beta, gemm.c, c.type, c.pitch, gemm.c_stride,
                                            gemm.batches, compute, CUBLAS_GEMM_DEFAULT),
                 "multiplying batches of matrices");
    return;
  }
  if (gemm.dtype != Dtype::fp8) {
    require_blas(cublas_api()->gemm(handle, b.operation, a.operation, gemm.n, gemm.m, gemm.k, &alpha, gemm.b,
                                    b.type, b.pitch, gemm.a, a.type, a.pitch, &beta, gemm.c, c.type, c.pitch,
                                    compute, CUBLAS_GEMM_DEFAULT),
                 "multiplying matrices");
    return;
  }
  // Only cuBLASLt has fp8. It accepts a cuBLAS handle as its own.
  auto operation = lt_operation(b, a);
  auto a_layout = lt_layout(a);
  auto b_layout = lt_layout(b);
  auto c_layout = lt_layout(c);
  require_blas(cublas_api()->matmul(reinterpret_cast<cublasLtHandle_t>(handle), &operation, &alpha, gemm.b,
                                    &b_layout, gemm.a, &a_layout, &beta, gemm.c, &c_layout, gemm.c, &c_layout,
                                    nullptr, workspace, kCublasWorkspaceBytes, stream),
               "multiplying fp8 matrices");
}

}  // namespace

bool has_cublas() { return cublas_api().has_value(); }

void prepare_cublas() { lock_handle(); }

void multiply(const Gemm& gemm, void* workspace, Stream stream) {
  if (gemm.m == 0 || gemm.n == 0) return;
  const auto [lock, handle] = lock_handle();
  // In this order: setting the stream resets the workspace.
  require_blas(cublas_api()->set_stream(handle, stream), "setting the stream");
  require_blas(cublas_api()->set_workspace(handle, workspace, kCublasWorkspaceBytes),
               "setting the workspace");
  for (const Gemm& part : with_tail_apart(gemm)) call_cublas(handle, part, workspace, stream);
}

}  // namespace latticebench::kernels

void latticebench::multiply_squares(Dtype dtype, int side, const void* a, const void* b, void* c,
                                    void* workspace, Stream stream) {
  kernels::multiply({dtype, side, side, side, a, b, c, false, true}, workspace, stream);
}
