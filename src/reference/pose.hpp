#pragma once

#include <memory>

#include "core/problem.hpp"

namespace lb::reference {

// The reference's own record of a problem's edges.
struct EdgeMap;

struct Posed {
  Problem problem;
  std::shared_ptr<const EdgeMap> edges;
};

// What a layer is applied to.
struct Sites {
  SharedRows input;     // all operators but voxelize; for `inverse`, the coarse level
  SharedRows target;    // the output rows of `target` and `inverse`
  SharedPoints points;  // voxelize and devoxelize
};

// Finds output rows and edges, and remembers them: layers that differ only in channels, dtype or pass get the
// same Rows objects, so their map products are shared too.
class Poser {
 public:
  Poser();
  ~Poser();
  // Throws InputError if a generated coordinate leaves int32 or the rows pass their limit.
  Posed pose(const Layer& layer, const Sites& sites);
  void forget();

 private:
  struct Memory;
  std::unique_ptr<Memory> memory_;
};

}  // namespace lb::reference
