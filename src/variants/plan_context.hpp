#pragma once

#include <latticebench/maps.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "device/buffer.hpp"
#include "device/device.hpp"

namespace lb {

// Data that is on the device before any timed work starts, such as coordinates.
struct GivenEntry {
  std::string name;
  std::shared_ptr<const void> host;
  Buffer buffer;
};

// A part of a map, as the harness checks and times it.
struct ProductEntry {
  std::shared_ptr<const latticebench::MapPart> part;
  latticebench::Stream stream = nullptr;
  std::string id;  // the same for all the plans that share it
  std::vector<Buffer*> kept, scratch;
  std::vector<std::shared_ptr<GivenEntry>> given;  // what its builds may read
  std::optional<double> build_us;                  // set by the harness, once

  std::string name() const { return part->name; }
  void build() const { part->build(stream); }
};

// The maps of one device. Plans keep alive what they use, so clearing is always safe.
struct ProductStore {
  std::optional<latticebench::Maps> maps;
  std::map<const latticebench::MapPart*, std::shared_ptr<ProductEntry>> products;
  std::map<const void*, std::shared_ptr<GivenEntry>> given;
  std::map<std::string, std::weak_ptr<ProductEntry>> schedules;  // of plug-ins, by key
};

// The problem's counts in the library's terms, with no coordinates.
latticebench::Sites counted_sites(const Problem& problem, DeviceKind device);

// What a plan is made with. It outlives the plan, and afterwards tells the harness what the plan uses.
class PlanContext {
 public:
  PlanContext(Device& device, ProductStore& store, Problem problem);

  const Problem& problem() const { return problem_; }
  const Layer& layer() const { return problem_.layer; }
  Device& device() const { return *device_; }
  latticebench::Stream stream() const { return static_cast<latticebench::Stream>(device_->stream()); }

  // With coordinates and points on the device. Rows that the layer generates are left for its map to find.
  latticebench::Sites sites();
  // Its memory has guard bands.
  latticebench::Maps& maps();
  // Tells the harness that the plan reads these parts.
  void use(const latticebench::Map& map);
  // As use(), for a part of a plug-in's own. `make` is called unless a living plan has one of that key.
  const latticebench::MapPart& use_schedule(const std::string& key,
                                            const std::function<latticebench::MapPart()>& make);
  latticebench::MapPart::Block allocate(size_t bytes) const;

  // Every product that the plan uses, each after its sources.
  const std::vector<std::shared_ptr<ProductEntry>>& used_products() const { return used_; }
  const std::vector<std::shared_ptr<GivenEntry>>& used_given() const { return given_; }
  // The parts of those products that are the library's.
  const latticebench::Map& library_map() const { return library_map_; }

 private:
  // A read-only device copy, uploaded once. `owner` keeps `values` alive.
  template <class Stored, class T>
  const Stored* upload(const std::string& name, const std::shared_ptr<const void>& owner,
                       const std::vector<T>& values);
  void note_given(const std::shared_ptr<GivenEntry>& entry);
  std::shared_ptr<ProductEntry> entry_for(const std::shared_ptr<const latticebench::MapPart>& part) const;
  void note_used(const std::shared_ptr<ProductEntry>& entry);

  Device* device_;
  ProductStore* store_;
  Problem problem_;
  std::vector<std::shared_ptr<ProductEntry>> used_;
  std::vector<std::shared_ptr<GivenEntry>> given_;
  latticebench::Map library_map_;
};

}  // namespace lb
