#pragma once

#include <algorithm>
#include <array>
#include <latticebench/maps.hpp>
#include <mutex>

#include "kernels/common/arena.hpp"
#include "kernels/plan/blob.hpp"

namespace latticebench::kernels {

constexpr uint64_t mix_bits(uint64_t bits) {
  bits = (bits ^ bits >> 32) * 0xD6E8FEB86659FD93;
  return bits ^ bits >> 29;
}

// Everything that a part's contents depend on: its rows, its window, its shape.
class PartKey {
 public:
  template <class... Fields>
  PartKey with(Fields... fields) const {
    PartKey longer = *this;
    (longer.add(fields), ...);
    return longer;
  }

  bool operator==(const PartKey& other) const {
    return std::equal(words_.begin(), words_.begin() + size_, other.words_.begin(),
                      other.words_.begin() + other.size_);
  }
  uint64_t hash() const;

 private:
  template <class Field>
  void add(Field field) {
    words_.at(size_++) = static_cast<uint64_t>(field);
  }
  void add(Axes axes) {
    add(uint64_t{static_cast<uint32_t>(axes.x)} << 32 | static_cast<uint32_t>(axes.y));
    add(axes.z);
  }

  std::array<uint64_t, 28> words_{};
  size_t size_ = 0;
};

struct Part : MapPart {
  PartKey key;
  Blob<144> value;                 // the layout, with pointers into `kept`
  Map sources;                     // all that it is built from, in build order
  std::array<Rows, 2> given_rows;  // of the layer that made it
  Rows found_rows;                 // that building it writes, if any
};

inline const Part& part_of(const std::shared_ptr<const MapPart>& part) {
  return static_cast<const Part&>(*part);
}

// Finds the parts that one walk through a family asks for, and makes those that are missing.
class PartFinder {
 public:
  // A part that waits keeps its contents on the host, where a block of device memory cannot carry them.
  enum class Builds { none, host_parts, all };

  // Only counts bytes.
  PartFinder() = default;
  // Lays the parts out in the caller's block.
  PartFinder(void* block, Builds builds, Stream stream) : block_(block), builds_(builds), stream_(stream) {}
  // Shares the store's parts, and has it to itself while it lives.
  PartFinder(Maps::Store& store, const Hardware& hardware);
  // Makes none.
  explicit PartFinder(const Map& given) : given_(&given) {}

  // The parts that it makes from now on may read these rows.
  void reading(const Sites& sites) { sites_ = &sites; }

  // The layout of the part with this name and key. If there is none, make() asks for the part's sources and
  // memory, says how it is built, and returns the layout.
  template <class Make>
  auto find(const char* name, const PartKey& key, const Make& make) {
    const Part* part = existing(name, key);
    if (part == nullptr) {
      begin(name, key);
      part = finish(decltype(Part::value)(make()));
    }
    return part->value.as<decltype(make())>();
  }

  // The next five are for make().
  template <class T>
  T* keep(size_t count) {
    return static_cast<T*>(allocate(count * sizeof(T), &Part::kept));
  }
  void* scratch(size_t bytes) { return allocate(bytes, &Part::scratch); }
  // Runs a layout function on memory that the part keeps.
  template <class LayOut>
  auto keep_layout(const LayOut& lay_out) {
    Arena measure;
    lay_out(measure);
    Arena arena(keep<char>(measure.bytes()));
    return lay_out(arena);
  }
  // Tells that the part writes the layer's output rows there.
  void finds_rows(const int4* coords) { making_->found_rows = {.coords = coords, .id = sites_->output.id}; }
  // `build` starts from memory that may hold anything, and only enqueues unless it `waits`.
  template <class Build>
  void built_by(const Build& build, bool waits = false) {
    making_->waits = waits;
    waits_ |= waits;
    if (builds_ == Builds::all || (waits && builds_ == Builds::host_parts)) making_->build = build;
  }

  Stream stream() const { return stream_; }
  size_t bytes() const { return block_.bytes(); }
  bool waits() const { return waits_; }
  Map map() && { return std::move(used_); }

 private:
  const Part* existing(const char* name, const PartKey& key);
  void begin(const char* name, const PartKey& key);
  const Part* finish(const decltype(Part::value)& value);
  void note_use(const std::shared_ptr<const MapPart>& part);
  void* allocate(size_t bytes, std::vector<MapPart::Block> Part::*list);

  // Not null while counting, since layouts tell by a pointer whether they have a piece. Nothing reads it.
  Arena block_{reinterpret_cast<void*>(Arena::kAlignment)};  // NOLINT(performance-no-int-to-ptr)
  Builds builds_ = Builds::none;
  const Sites* sites_ = nullptr;
  Stream stream_ = nullptr;
  Maps::Store* store_ = nullptr;
  std::unique_lock<std::mutex> store_lock_;
  const Map* given_ = nullptr;
  Map made_;
  Map used_;
  std::vector<std::shared_ptr<Part>> unfinished_;
  Part* making_ = nullptr;  // the last of those
  bool waits_ = false;
};

}  // namespace latticebench::kernels
