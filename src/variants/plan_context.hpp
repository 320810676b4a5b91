#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "device/buffer.hpp"
#include "device/device.hpp"

namespace lb {

// A map layout (table, pair lists, tile schedule) that plans share. Its constructor takes a PlanContext,
// and asks it for memory and for the products that it is built from.
class MapProduct {
 public:
  virtual ~MapProduct() = default;
  // Computes the product from scratch: its memory may be poisoned. Only enqueues, unless synchronises().
  virtual void build() = 0;
  virtual bool synchronises() const { return false; }
};

// Data that is on the device before any timed work starts, such as coordinates.
struct GivenEntry {
  std::string name;
  std::shared_ptr<const void> host;
  Buffer buffer;
};

struct ProductEntry {
  std::string name;  // for people: "table", "schedule"
  std::string id;    // the name and a hash of the key: the same for all the plans that share it
  std::unique_ptr<MapProduct> product;
  std::vector<Buffer> kept;                            // what launches read
  std::vector<Buffer> scratch;                         // needed only while building
  std::vector<std::shared_ptr<ProductEntry>> sources;  // all that it is built from, in build order
  std::vector<std::shared_ptr<GivenEntry>> given;
  std::optional<double> build_us;  // set by the harness, once
};

// The products of one device, by key. Plans keep alive what they use, so clearing is always safe.
struct ProductStore {
  std::map<std::string, std::shared_ptr<ProductEntry>> products;
  std::map<const void*, std::shared_ptr<GivenEntry>> given;
};

// What a plan is made with. It outlives the plan, and afterwards tells the harness what the plan uses.
class PlanContext {
 public:
  PlanContext(Device& device, ProductStore& store, Problem problem);

  const Problem& problem() const { return problem_; }
  const Layer& layer() const { return problem_.layer; }
  Device& device() const { return *device_; }

  // The product with this name and key; on first use it is made as Product(*this, arguments...) and built.
  // The key must hold everything that its contents depend on, such as row ids and geometry.
  template <class Product, class... Arguments>
  Product& product(const std::string& name, const std::string& key, const Arguments&... arguments) {
    return static_cast<Product&>(
        find_or_make(name, key, [&] { return std::make_unique<Product>(*this, arguments...); }));
  }

  // For a product's constructor only: memory that lives as long as the product.
  template <class T>
  T* keep(size_t count) {
    return static_cast<T*>(making().kept.emplace_back(*device_, count * sizeof(T)).data());
  }
  void* scratch(size_t bytes) { return making().scratch.emplace_back(*device_, bytes).data(); }

  // A read-only device copy of the problem's coordinates or points, uploaded once. `owner` keeps `values`
  // alive.
  template <class T>
  const T* given(const std::string& name, const std::shared_ptr<const void>& owner,
                 const std::vector<T>& values) {
    return static_cast<const T*>(
        upload_once(name, &values, {owner, values.data()}, values.size() * sizeof(T)));
  }

  // Every product that the plan uses, each after its sources.
  const std::vector<std::shared_ptr<ProductEntry>>& used_products() const { return used_; }
  const std::vector<std::shared_ptr<GivenEntry>>& used_given() const { return given_; }

 private:
  MapProduct& find_or_make(const std::string& name, const std::string& key,
                           const std::function<std::unique_ptr<MapProduct>()>& make);
  const void* upload_once(const std::string& name, const void* key, std::shared_ptr<const void> host,
                          size_t bytes);
  ProductEntry& making();

  Device* device_;
  ProductStore* store_;
  Problem problem_;
  std::vector<ProductEntry*> under_construction_;
  std::vector<std::shared_ptr<ProductEntry>> used_;
  std::vector<std::shared_ptr<GivenEntry>> given_;
};

}  // namespace lb
