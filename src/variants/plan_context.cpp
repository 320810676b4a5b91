#include "variants/plan_context.hpp"

#include <algorithm>
#include <stdexcept>

#include "core/text.hpp"

namespace lb {
namespace {

template <class Entry>
void add_once(std::vector<std::shared_ptr<Entry>>& list, const std::shared_ptr<Entry>& entry) {
  if (std::ranges::find(list, entry) == list.end()) list.push_back(entry);
}

}  // namespace

PlanContext::PlanContext(Device& device, ProductStore& store, Problem problem)
    : device_(&device), store_(&store), problem_(std::move(problem)) {}

ProductEntry& PlanContext::making() {
  if (under_construction_.empty())
    throw std::logic_error("only a map product's constructor may ask for memory");
  return *under_construction_.back();
}

MapProduct& PlanContext::find_or_make(const std::string& name, const std::string& key,
                                      const std::function<std::unique_ptr<MapProduct>()>& make) {
  const std::string full_key = name + " " + key;
  if (!store_->products.contains(full_key)) {
    auto made = std::make_shared<ProductEntry>();
    made->name = name;
    made->id = text("{} {:012x}", name, std::hash<std::string>()(key) & 0xFFFF'FFFF'FFFF);
    under_construction_.push_back(made.get());
    try {
      made->product = make();
    } catch (...) {
      under_construction_.pop_back();
      throw;
    }
    under_construction_.pop_back();
    made->product->build();
    store_->products.emplace(full_key, std::move(made));
  }
  const std::shared_ptr<ProductEntry>& entry = store_->products.at(full_key);
  auto& products = under_construction_.empty() ? used_ : making().sources;
  for (const auto& source : entry->sources) add_once(products, source);
  add_once(products, entry);
  for (const auto& data : entry->given) add_once(under_construction_.empty() ? given_ : making().given, data);
  return *entry->product;
}

const void* PlanContext::upload_once(const std::string& name, const void* key,
                                     std::shared_ptr<const void> host, size_t bytes) {
  if (!store_->given.contains(key)) {
    Buffer buffer(*device_, bytes);
    buffer.upload(host.get());
    store_->given.emplace(key,
                          std::make_shared<GivenEntry>(GivenEntry{name, std::move(host), std::move(buffer)}));
  }
  const std::shared_ptr<GivenEntry>& entry = store_->given.at(key);
  add_once(under_construction_.empty() ? given_ : making().given, entry);
  return entry->buffer.data();
}

}  // namespace lb
