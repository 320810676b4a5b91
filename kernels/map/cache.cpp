#include "kernels/map/cache.hpp"

#include <cstring>
#include <numeric>
#include <optional>
#include <string_view>

#include "kernels/plan/task.hpp"

namespace latticebench {

struct Maps::Store {
  Allocator allocate;
  Stream stream;
  Allocator lend;
  std::mutex mutex;
  std::optional<std::pair<DeviceKind, int>> device;  // that of the first layer
  Map parts;                                         // the latest to be asked for is last
};

Maps::Maps(Allocator allocate, Stream stream, Allocator lend) : store_(std::make_shared<Store>()) {
  if (!allocate) throw std::invalid_argument("the allocator is empty");
  store_->allocate = std::move(allocate);
  store_->stream = stream;
  store_->lend = std::move(lend);
}

Maps Maps::branch() const {
  const std::lock_guard lock(store_->mutex);
  Maps branched(store_->allocate, store_->stream, store_->lend);
  branched.store_->device = store_->device;
  branched.store_->parts = store_->parts;
  return branched;
}

void Maps::keep_latest(std::string_view name, int count) {
  const std::lock_guard lock(store_->mutex);
  Map& parts = store_->parts;
  auto excess = std::ranges::count(parts, name, &MapPart::name) - count;
  for (auto part = parts.begin(); excess > 0 && part != parts.end();) {
    const bool goes = (*part)->name == name;
    part = goes ? parts.erase(part) : part + 1;
    excess -= goes ? 1 : 0;
  }
}

size_t Maps::bytes() const {
  const std::lock_guard lock(store_->mutex);
  size_t bytes = 0;
  for (const auto& part : store_->parts) {
    for (const auto* blocks : {&part->kept, &part->scratch}) {
      for (const MapPart::Block& block : *blocks) bytes += block.bytes;
    }
  }
  return bytes;
}

namespace kernels {

uint64_t PartKey::hash() const {
  return std::accumulate(words_.begin(), words_.begin() + size_, uint64_t{size_},
                         [](uint64_t hash, uint64_t word) { return mix_bits(hash) + mix_bits(word + 1); });
}

PartFinder::PartFinder(Maps::Store& store, const Hardware& hardware)
    : builds_(Builds::all), stream_(store.stream), store_(&store), store_lock_(store.mutex) {
  const std::pair device(hardware.kind, hardware.ordinal);
  if (store.device.value_or(device) != device)
    throw std::invalid_argument("the maps are those of another device");
  store.device = device;
}

const Part* PartFinder::existing(const char* name, const PartKey& key) {
  const auto is_wanted = [&](const auto& part) {
    return part_of(part).key == key && std::strcmp(part->name, name) == 0;
  };
  if (given_ != nullptr) {
    const auto found = std::ranges::find_if(*given_, is_wanted);
    if (found != given_->end()) return &part_of(*found);
    throw std::invalid_argument(std::string("map: was built for another layer, and lacks its ") + name);
  }
  Map& own = store_ != nullptr ? store_->parts : made_;
  const auto found = std::ranges::find_if(own, is_wanted);
  if (found == own.end()) return nullptr;
  std::rotate(found, found + 1, own.end());
  note_use(own.back());
  return &part_of(own.back());
}

void PartFinder::begin(const char* name, const PartKey& key) {
  making_ = unfinished_.emplace_back(std::make_shared<Part>()).get();
  making_->name = name;
  making_->key = key;
  making_->given_rows = {sites_->input, sites_->output.coords != nullptr ? sites_->output : Rows{}};
  making_->id = key.hash() + std::hash<std::string_view>()(name);
}

const Part* PartFinder::finish(const decltype(Part::value)& value) {
  making_->value = value;
  if (making_->build) making_->build(stream_);
  if (store_ != nullptr && store_->lend && !making_->scratch.empty()) {
    making_->scratch.clear();
    making_->build = nullptr;
  }
  const auto& part = (store_ != nullptr ? store_->parts : made_).emplace_back(std::move(unfinished_.back()));
  unfinished_.pop_back();
  making_ = unfinished_.empty() ? nullptr : unfinished_.back().get();
  note_use(part);
  return &part_of(part);
}

void PartFinder::note_use(const std::shared_ptr<const MapPart>& part) {
  constexpr size_t kUsualParts = 8;
  Map& users = making_ != nullptr ? making_->sources : used_;
  users.reserve(kUsualParts);
  const auto add_once = [&](const std::shared_ptr<const MapPart>& used) {
    if (std::ranges::find(users, used) == users.end()) users.push_back(used);
  };
  std::ranges::for_each(part_of(part).sources, add_once);
  add_once(part);
}

void* PartFinder::allocate(size_t bytes, std::vector<MapPart::Block> Part::*list) {
  if (store_ == nullptr) {
    void* piece = block_.take<char>(bytes);
    if (builds_ == Builds::all) (making_->*list).push_back({{std::shared_ptr<void>(), piece}, bytes});
    return piece;
  }
  const Allocator& source = list == &Part::scratch && store_->lend ? store_->lend : store_->allocate;
  void* memory = (making_->*list).emplace_back(MapPart::Block{source(bytes), bytes}).memory.get();
  const bool is_cpu = store_->device == std::pair(DeviceKind::cpu, 0);
  require_array("the allocator's memory", memory, bytes, is_cpu ? kArrayAlignment : Arena::kAlignment);
  return memory;
}

}  // namespace kernels
}  // namespace latticebench
