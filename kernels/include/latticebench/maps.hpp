#pragma once

#include <functional>
#include <latticebench/sites.hpp>
#include <memory>
#include <vector>

namespace latticebench {

// Gives 256-byte aligned memory on the layers' device, which the library holds for as long as it needs it.
using Allocator = std::function<std::shared_ptr<void>(size_t bytes)>;

// One layout that layers can share: an index of rows, a table, pair lists, a tile schedule.
struct MapPart {
  struct Block {
    std::shared_ptr<void> memory;
    size_t bytes = 0;
  };

  const char* name = "";
  uint64_t id = 0;             // equal for parts with equal contents
  std::vector<Block> kept;     // what runs read
  std::vector<Block> scratch;  // needed only while building
  bool waits = false;          // building it waits for the stream
  // Builds it again, as after new coordinates were written over the old. Its sources come first. Empty where
  // the scratch memory was only lent.
  std::function<void(Stream)> build;
};

// The parts that one layer reads, each after its sources. Runs never write to it, so any number may share it.
using Map = std::vector<std::shared_ptr<const MapPart>>;

// A layer's edges for a kernel of the caller's own, shaped as the `map` operator delivers them.
struct Layouts {
  struct Wanted {
    bool coords = false, table = false, reversed_table = false, pairs = false;
  };

  const int4* coords_in = nullptr;
  const int4* coords_out = nullptr;
  const int32_t* table = nullptr;
  const int32_t* reversed_table = nullptr;
  const int32_t* pairs = nullptr;  // in ascending order of output row within each tap
  const int32_t* pair_starts = nullptr;
  Map map;  // keeps them alive
};

// Pair lists hold no more: an index rounded up to a tile must still fit an int.
constexpr int kMostPairs = 2'000'000'000;

// The maps of one cloud. Each part is built once, on `stream`, for all the layers and passes that need it.
// It trusts that rows do not change under one address or id, so make a new one for each cloud.
class Maps {
 public:
  // With `lend`, scratch memory comes from there and goes back as soon as a part's building is enqueued, so
  // it must be reused in the stream's order.
  Maps(Allocator allocate, Stream stream, Allocator lend = {});

  // Starts with the parts that these have now. Those that it builds are its own, and go when it goes.
  Maps branch() const;

  // Lets go of all but the `count` parts of this name that were asked for last. A Map keeps those that it
  // has.
  void keep_latest(std::string_view name, int count);

  // Layers need distinct rows, and this tells whether they are. Waits for the stream; on a GPU it builds only
  // an index that layers share.
  int count_distinct(const Rows& rows);

  Layouts layouts(const Layer& layer, const Sites& sites, Layouts::Wanted wanted);
  size_t bytes() const;

  struct Store;

 private:
  friend class Conv;
  std::shared_ptr<Store> store_;
};

}  // namespace latticebench
