#include "variants/plan_context.hpp"

#include <algorithm>

#include "core/digest.hpp"
#include "core/text.hpp"

namespace lb {
namespace {

// The deleter of a block, which is how the harness finds the block's guard bands again.
struct BufferOwner {
  std::shared_ptr<Buffer> buffer;
  void operator()(void* /*memory*/) { buffer.reset(); }
};

std::shared_ptr<void> guarded_memory(Device& device, size_t bytes) {
  const auto buffer = std::make_shared<Buffer>(device, bytes);
  return {buffer->data(), BufferOwner{buffer}};
}

std::vector<Buffer*> buffers_of(const std::vector<latticebench::MapPart::Block>& blocks) {
  std::vector<Buffer*> buffers(blocks.size());
  std::ranges::transform(blocks, buffers.begin(), [](const auto& block) {
    return std::get_deleter<BufferOwner>(block.memory)->buffer.get();
  });
  return buffers;
}

}  // namespace

latticebench::Sites counted_sites(const Problem& problem, DeviceKind device) {
  const auto counted = [&](const SharedRows& rows) {
    return rows ? latticebench::Rows{nullptr, static_cast<int>(rows->size()), device, rows->id}
                : latticebench::Rows{};
  };
  latticebench::Sites sites{counted(problem.input), counted(problem.output),
                            density_of(problem.edges, problem.rows_out()), problem.edges};
  if (const SharedPoints& points = problem.points) {
    sites.points = {nullptr,       nullptr,        static_cast<int>(points->size()),
                    points->voxel, points->origin, device};
  }
  return sites;
}

PlanContext::PlanContext(Device& device, ProductStore& store, Problem problem)
    : device_(&device), store_(&store), problem_(std::move(problem)) {}

void PlanContext::note_given(const std::shared_ptr<GivenEntry>& entry) {
  if (std::ranges::find(given_, entry) == given_.end()) given_.push_back(entry);
}

template <class Stored, class T>
const Stored* PlanContext::upload(const std::string& name, const std::shared_ptr<const void>& owner,
                                  const std::vector<T>& values) {
  static_assert(sizeof(T) % sizeof(Stored) == 0);
  if (!store_->given.contains(&values)) {
    Buffer buffer(*device_, values.size() * sizeof(T));
    buffer.upload(values.data());
    store_->given.emplace(&values, std::make_shared<GivenEntry>(GivenEntry{name, owner, std::move(buffer)}));
  }
  const std::shared_ptr<GivenEntry>& entry = store_->given.at(&values);
  note_given(entry);
  return static_cast<const Stored*>(entry->buffer.data());
}

latticebench::Sites PlanContext::sites() {
  using latticebench::int4;
  const auto& [layer, input, output, points, edges] = problem_;
  latticebench::Sites sites = counted_sites(problem_, device_->info().kind);
  if (input) sites.input.coords = upload<int4>("coordinates", input, input->coords);
  if (output && !layer.generates_rows() && layer.op != Op::voxelize) {
    sites.output.coords = upload<int4>("coordinates", output, output->coords);
  }
  if (points) {
    sites.points.positions = upload<double>("points", points, points->positions);
    sites.points.batch = upload<int32_t>("point batches", points, points->batch);
  }
  return sites;
}

latticebench::Maps& PlanContext::maps() {
  if (store_->maps) return *store_->maps;
  return store_->maps.emplace([device = device_](size_t bytes) { return guarded_memory(*device, bytes); },
                              stream());
}

latticebench::MapPart::Block PlanContext::allocate(size_t bytes) const {
  return {guarded_memory(*device_, bytes), bytes};
}

void PlanContext::use(const latticebench::Map& map) {
  for (const auto& part : map) {
    std::shared_ptr<ProductEntry>& entry = store_->products[part.get()];
    if (!entry) entry = entry_for(part);
    library_map_.push_back(part);
    note_used(entry);
  }
}

const latticebench::MapPart& PlanContext::use_schedule(const std::string& key,
                                                       const std::function<latticebench::MapPart()>& make) {
  std::erase_if(store_->schedules, [](const auto& known) { return known.second.expired(); });
  std::shared_ptr<ProductEntry> entry = store_->schedules[key].lock();
  if (!entry) {
    const auto part = std::make_shared<latticebench::MapPart>(make());
    Digest digest;
    digest.add(key);
    part->id = digest.bits();
    store_->schedules[key] = entry = entry_for(part);
  }
  note_used(entry);
  return *entry->part;
}

std::shared_ptr<ProductEntry> PlanContext::entry_for(
    const std::shared_ptr<const latticebench::MapPart>& part) const {
  return std::make_shared<ProductEntry>(
      ProductEntry{part, stream(), text("{} {:012x}", part->name, part->id >> 16), buffers_of(part->kept),
                   buffers_of(part->scratch), given_});
}

void PlanContext::note_used(const std::shared_ptr<ProductEntry>& entry) {
  used_.push_back(entry);
  for (const auto& given : entry->given) note_given(given);
}

}  // namespace lb
