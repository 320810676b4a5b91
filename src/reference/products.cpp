#include "reference/products.hpp"

#include <cmath>
#include <numeric>

#include "reference/gemm.hpp"
#include "reference/parallel.hpp"

namespace lb::reference {
namespace {

// Rows that are multiplied together: enough to pay for loading a tap's weights, few enough for the L2 cache.
constexpr int64_t kBlockRows = 192;
// Multiplications that pay for waking a thread.
constexpr int64_t kLeastProducts = 1 << 22;

template <class T>
constexpr Element kElementOf = sizeof(T) == 4 ? Element::f32 : Element::f64;

// Rows of `groups` pieces, each padded to whole vectors.
struct Padded {
  int64_t groups, width, piece, step;

  Padded(int64_t group_count, int64_t values, bool pad)
      : groups(pad ? group_count : 1),
        width(pad ? values : group_count * values),
        piece(chunk_count(width, kColumnMultiple) * kColumnMultiple),
        // An odd number of vectors, so that rows do not compete for a few cache sets.
        step((groups * piece) | kColumnMultiple) {}
};

template <class T>
class Matrix {
 public:
  Matrix(int64_t rows, const Padded& layout)
      : layout_(layout), storage_(kElementOf<T>, {rows, layout.step}) {}

  T* row(int64_t index) { return storage_.as<T>() + index * layout_.step; }
  void clear(int64_t first, int64_t last) { std::fill(row(first), row(last), T{0}); }

  void load(int64_t index, const Tensor& source, int64_t source_row, Sums sums) {
    const int64_t first = source_row * layout_.groups * layout_.width;
    if (source.element() == Element::f32) return load_values(row(index), source.as<float>() + first, sums);
    load_values(row(index), source.as<double>() + first, sums);
  }

  void store(int64_t index, T* target) {
    for (int64_t group = 0; group < layout_.groups; ++group) {
      std::copy_n(row(index) + group * layout_.piece, layout_.width, target + group * layout_.width);
    }
  }

 private:
  template <class Source>
  void load_values(T* target, const Source* values, Sums sums) const {
    const int64_t width = layout_.width;
    for (int64_t group = 0; group < layout_.groups; ++group, target += layout_.piece, values += width) {
      if (sums == Sums::magnitudes) {
        for (int64_t i = 0; i < width; ++i) target[i] = static_cast<T>(std::fabs(values[i]));
      } else {
        std::copy_n(values, width, target);
      }
      std::fill(target + width, target + layout_.piece, T{0});
    }
  }

  Padded layout_;
  Tensor storage_;
};

// How the operands of either sum lie in memory. A diagonal (depthwise) tap is one row of weights.
struct Layouts {
  Padded input, output, weights;
  int64_t weight_rows;  // per tap

  explicit Layouts(const Blocks& blocks)
      : input(blocks.groups, blocks.depth, false),
        output(blocks.groups, blocks.width, !blocks.is_diagonal()),
        weights(1, blocks.is_diagonal() ? blocks.groups : blocks.width, false),
        weight_rows(blocks.is_diagonal() ? 1 : blocks.groups * blocks.depth) {}
};

template <class T>
void add_elementwise_product(T* sums, const T* left, const T* right, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sums[i] += left[i] * right[i];
}

// The links of lists [first, last) by tap, as pairs of the linked row and the list's place in the block.
void bucket_by_tap(const Adjacency& links, int64_t first, int64_t last,
                   std::vector<std::vector<Pair>>& buckets) {
  for (std::vector<Pair>& bucket : buckets) bucket.clear();
  for (int64_t list = first; list < last; ++list) {
    for (const Link& link : links[list])
      buckets[link.tap].push_back({link.row, static_cast<int32_t>(list - first)});
  }
}

template <class T>
class LinkSummer {
 public:
  LinkSummer(const Tensor& rows, const Tensor& weights, const Blocks& blocks, Sums sums)
      : rows_(rows),
        blocks_(blocks),
        sums_(sums),
        layouts_(blocks),
        weights_(blocks.taps * layouts_.weight_rows, layouts_.weights) {
    for_chunks(blocks.taps * layouts_.weight_rows, 4 * rows_per_chunk(blocks.width),
               [&](int64_t first, int64_t last) {
                 for (int64_t row = first; row < last; ++row) weights_.load(row, weights, row, sums);
               });
  }

  Tensor sum(const Adjacency& links) {
    const int64_t width = blocks_.groups * blocks_.width;
    const int64_t block_products = kBlockRows * (width + 64) * (blocks_.depth + 16);
    Tensor result(kElementOf<T>, {links.count, width});
    for_chunks(links.count, kBlockRows * chunk_count(kLeastProducts, block_products),
               [&](int64_t first, int64_t last) {
                 const int64_t height = std::min(kBlockRows, last - first);
                 Matrix<T> gathered(height, layouts_.input);
                 Matrix<T> totals(height, layouts_.output);
                 std::vector<std::vector<Pair>> buckets(blocks_.taps);
                 for (int64_t start = first; start < last; start += height) {
                   const int64_t end = std::min(last, start + height);
                   bucket_by_tap(links, start, end, buckets);
                   totals.clear(0, height);
                   for (int64_t tap = 0; tap < blocks_.taps; ++tap) {
                     // A list can hold a tap more than once, so a bucket can outgrow the block.
                     for (std::span<const Pair> rest = buckets[tap]; !rest.empty();) {
                       const size_t count = std::min<size_t>(rest.size(), height);
                       add_tap(tap, rest.first(count), gathered, totals);
                       rest = rest.subspan(count);
                     }
                   }
                   for (int64_t list = start; list < end; ++list)
                     totals.store(list - start, result.as<T>() + list * width);
                 }
               });
    return result;
  }

 private:
  void add_tap(int64_t tap, std::span<const Pair> pairs, Matrix<T>& gathered, Matrix<T>& totals) {
    std::array<T*, kBlockRows> targets;
    const int64_t count = std::ssize(pairs);
    for (int64_t i = 0; i < count; ++i) {
      gathered.load(i, rows_, pairs[i].input, sums_);
      targets[i] = totals.row(pairs[i].output);
      if (blocks_.is_diagonal())
        add_elementwise_product(targets[i], gathered.row(i), weights_.row(tap), blocks_.groups);
    }
    if (blocks_.is_diagonal()) return;
    for (int64_t group = 0; group < blocks_.groups; ++group) {
      multiply_add(Gemm<T>{.rows = count,
                           .columns = layouts_.output.piece,
                           .depth = blocks_.depth,
                           .a = gathered.row(0) + group * blocks_.depth,
                           .a_row_step = layouts_.input.step,
                           .a_depth_step = 1,
                           .b = weights_.row((tap * blocks_.groups + group) * blocks_.depth),
                           .b_depth_step = layouts_.weights.step,
                           .c = targets.data(),
                           .c_offset = group * layouts_.output.piece});
    }
  }

  const Tensor& rows_;
  Blocks blocks_;
  Sums sums_;
  Layouts layouts_;
  Matrix<T> weights_;
};

template <class T>
class PairSummer {
 public:
  PairSummer(const Tensor& inputs, const Tensor& outputs, const Blocks& blocks, Sums sums)
      : inputs_(inputs), outputs_(outputs), blocks_(blocks), sums_(sums), layouts_(blocks) {}

  // Long taps are cut into pieces, whose sums are then added in order.
  Tensor sum(const Lists<Pair>& pairs) const {
    const int64_t piece_pairs = std::max<int64_t>(4096, pairs.total() / 128);
    std::vector<std::span<const Pair>> pieces;
    std::vector<int64_t> first_piece{0};
    for (int64_t tap = 0; tap < blocks_.taps; ++tap) {
      for (size_t start = 0; start == 0 || start < pairs[tap].size(); start += piece_pairs) {
        pieces.emplace_back(
            pairs[tap].subspan(start, std::min<size_t>(piece_pairs, pairs[tap].size() - start)));
      }
      first_piece.push_back(std::ssize(pieces));
    }
    const int64_t height = layouts_.weight_rows;
    const bool tiny =
        (pairs.total() + blocks_.taps) * (height + 16) * layouts_.weights.step < 4 * kLeastProducts;
    Matrix<T> partials(std::ssize(pieces) * height, layouts_.weights);
    for_chunks(std::ssize(pieces), tiny ? std::ssize(pieces) : 1, [&](int64_t first, int64_t last) {
      partials.clear(first * height, last * height);
      for (int64_t piece = first; piece < last; ++piece)
        add_piece(pieces[piece], partials.row(piece * height));
    });
    Tensor result(kElementOf<T>, {blocks_.taps, blocks_.groups, blocks_.depth, blocks_.width});
    const int64_t width = layouts_.weights.width;
    for_chunks(blocks_.taps * height, rows_per_chunk(width), [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        T* total = result.as<T>() + row * width;
        std::fill_n(total, width, T{0});
        for (int64_t piece = first_piece[row / height]; piece < first_piece[row / height + 1]; ++piece) {
          std::transform(total, total + width, partials.row(piece * height + row % height), total,
                         std::plus<>());
        }
      }
    });
    return result;
  }

 private:
  void add_piece(std::span<const Pair> pairs, T* partial) const {
    const int64_t height = std::min(kBlockRows, std::ssize(pairs));
    Matrix<T> left(height, layouts_.input);
    Matrix<T> right(height, layouts_.output);
    std::vector<T*> targets(layouts_.weight_rows);
    for (int64_t row = 0; row < layouts_.weight_rows; ++row)
      targets[row] = partial + row * layouts_.weights.step;
    for (int64_t start = 0; start < std::ssize(pairs); start += height) {
      const int64_t count = std::min(height, std::ssize(pairs) - start);
      for (int64_t i = 0; i < count; ++i) {
        left.load(i, inputs_, pairs[start + i].input, sums_);
        right.load(i, outputs_, pairs[start + i].output, sums_);
        if (blocks_.is_diagonal())
          add_elementwise_product(partial, left.row(i), right.row(i), blocks_.groups);
      }
      if (blocks_.is_diagonal()) continue;
      for (int64_t group = 0; group < blocks_.groups; ++group) {
        multiply_add(Gemm<T>{.rows = blocks_.depth,
                             .columns = layouts_.output.piece,
                             .depth = count,
                             .a = left.row(0) + group * blocks_.depth,
                             .a_row_step = 1,
                             .a_depth_step = layouts_.input.step,
                             .b = right.row(0) + group * layouts_.output.piece,
                             .b_depth_step = layouts_.output.step,
                             .c = targets.data() + group * blocks_.depth,
                             .c_offset = 0});
      }
    }
  }

  const Tensor& inputs_;
  const Tensor& outputs_;
  Blocks blocks_;
  Sums sums_;
  Layouts layouts_;
};

}  // namespace

Tensor sum_over_links(const Adjacency& links, const Tensor& rows, const Tensor& weights, const Blocks& blocks,
                      Sums sums) {
  if (sums == Sums::reals) return LinkSummer<double>(rows, weights, blocks, sums).sum(links);
  return LinkSummer<float>(rows, weights, blocks, sums).sum(links);
}

Tensor sum_over_pairs(const Lists<Pair>& pairs, const Tensor& inputs, const Tensor& outputs,
                      const Blocks& blocks, Sums sums) {
  if (sums == Sums::reals) return PairSummer<double>(inputs, outputs, blocks, sums).sum(pairs);
  return PairSummer<float>(inputs, outputs, blocks, sums).sum(pairs);
}

Tensor sum_over_pairs_in_order(const Lists<Pair>& pairs, const Tensor& inputs, const Tensor& outputs,
                               const Blocks& blocks) {
  const Tensor left = converted(inputs, Element::f32);
  const Tensor right = converted(outputs, Element::f32);
  const int64_t in = blocks.groups * blocks.depth;
  Tensor result(Element::f32, {blocks.taps, blocks.groups, blocks.depth, blocks.width});
  const int64_t height = std::min<int64_t>(in, 16);
  const int64_t bands = chunk_count(in, height);
  for_chunks(blocks.taps * bands, 1, [&](int64_t task, int64_t /*last*/) {
    const int64_t first = task % bands * height;
    const int64_t last = std::min(in, first + height);
    float* sums = result.as<float>() + task / bands * in * blocks.width;
    std::fill(sums + first * blocks.width, sums + last * blocks.width, 0.0F);
    for (const Pair pair : pairs[task / bands]) {
      for (int64_t c = first; c < last; ++c) {
        const float factor = left.as<float>()[pair.input * in + c];
        const float* row =
            right.as<float>() + (pair.output * blocks.groups + c / blocks.depth) * blocks.width;
        for (int64_t n = 0; n < blocks.width; ++n) sums[c * blocks.width + n] += factor * row[n];
      }
    }
  });
  return result;
}

}  // namespace lb::reference
