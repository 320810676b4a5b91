#pragma once

#include <string>
#include <vector>

#include "variants/variant.hpp"

namespace lb {

// The variants that the command line adds.
struct Extensions {
  std::vector<std::string> plugins;  // shared libraries and Python files
  std::vector<std::string> peers;

  bool empty() const { return plugins.empty() && peers.empty(); }
  bool need_python() const;
  // That starts the command again, so it comes before any output.
  void enter_python_if_needed() const;
  // Does that too. Throws InputError, naming the file or the peer.
  void add_to(VariantList& list) const;
};

}  // namespace lb
