#include "kernels/cpu/tap_gemm.hpp"

#include <cstring>

#include "kernels/cpu/conv_operands.hpp"
#include "kernels/cpu/coord_index.hpp"

namespace latticebench::kernels::cpu {

TapGemm::TapGemm(Call& call, int block_rows)
    : transposed_(call.layer.pass == Pass::dgrad),
      shape_(call.layer, transposed_),
      table_(neighbour_table(call, call.task.direction())),
      block_rows_(std::clamp(table_.rows, 1, block_rows)),
      blocks_(ceil_div<int64_t>(table_.rows, block_rows_)),
      workers_(workers_for(call.task.hardware.processors, blocks_, product_work(call.task))),
      packed_(call.packed.take<float>(table_.taps * shape_.tap_size())),
      sums_(call.workspace, block_rows_ * sums_pitch(), workers_),
      rows_(call.workspace, block_rows_, workers_) {
  if (call.packs()) pack(plain_weights(call).data());
}

void TapGemm::pack(const float* weights) const {
  const int64_t depth = shape_.depth;
  const int64_t columns = shape_.columns;
  for_each_item(table_.taps * shape_.groups, depth * columns, [&](int64_t matrix) {
    const float* source = weights + matrix * depth * columns;
    std::vector<float> row(columns);
    for (int64_t k = 0; k < depth; ++k) {
      for (int64_t n = 0; n < columns; ++n) row[n] = source[transposed_ ? n * depth + k : k * columns + n];
      shape_.panels.pack_row(row.data(), k, depth, packed_ + matrix * shape_.matrix_size());
    }
  });
}

void TapGemm::add_tap(std::span<RowProduct> rows, const float* weights) const {
  if (shape_.elementwise) {
    with_simd(widest_simd(), [&](auto /*width*/) {
      for (const RowProduct row : rows) {
        for (int c = 0; c < shape_.columns; ++c) row.c[c] += row.a[c] * weights[c];
      }
    });
    return;
  }
  for (int64_t group = 0; group < shape_.groups; ++group) {
    if (group > 0) {
      for (RowProduct& row : rows) row = {row.a + shape_.depth, row.c + shape_.panels.padded_columns()};
    }
    multiply(shape_.panels, rows, 1, weights + group * shape_.matrix_size(), shape_.depth);
  }
}

void TapGemm::run(const float* source, const RowSink& sink) const {
  const int64_t pitch = sums_pitch();
  for_each_task(blocks_, workers_, [&](int64_t block, int worker) {
    const int64_t first = block * block_rows_;
    const int64_t count = std::min(block_rows_, table_.rows - first);
    float* sums = sums_.of(worker);
    RowProduct* rows = rows_.of(worker);
    std::fill_n(sums, count * pitch, 0.0F);

    for (int tap = 0; tap < table_.taps; ++tap) {
      const int32_t* entries = table_.of_tap(tap) + first;
      size_t present = 0;
      // Without a branch, which would be mispredicted on every other row.
      for (int64_t i = 0; i < count; ++i) {
        rows[present] = {source + std::max(entries[i], 0) * shape_.source_channels, sums + i * pitch};
        present += entries[i] == kNoRow ? 0 : 1;
      }
      if (present > 0) add_tap({rows, present}, packed_ + tap * shape_.tap_size());
    }

    for (int64_t i = 0; i < count; ++i) {
      float* row = sums + i * pitch;
      // Closes the gaps that padding leaves between groups.
      for (int64_t group = 1; group < shape_.groups; ++group) {
        std::memmove(row + group * shape_.columns, row + group * shape_.panels.padded_columns(),
                     shape_.columns * sizeof(float));
      }
      sink(first + i, {row, row + shape_.groups * shape_.columns});
    }
  });
}

double TapGemm::executed_flop() const {
  const int64_t tile_rows = shape_.elementwise ? 1 : kTileRows;
  int64_t rows = 0;
  for (int tap = 0; tap < table_.taps; ++tap) {
    for (int64_t first = 0; first < table_.rows; first += block_rows_) {
      const int32_t* entries = table_.of_tap(tap) + first;
      const int64_t count = std::min(block_rows_, table_.rows - first);
      rows += ceil_div<int64_t>(count - std::count(entries, entries + count, kNoRow), tile_rows) * tile_rows;
    }
  }
  return 2.0 * static_cast<double>(rows * (shape_.elementwise ? shape_.columns : shape_.tap_size()));
}

}  // namespace latticebench::kernels::cpu
