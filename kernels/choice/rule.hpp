#pragma once

#include "kernels/plan/family.hpp"

namespace latticebench::kernels {

struct Pick {
  const Family* family = nullptr;
  Config config;

  Choice named() const;
};

// None if this build lacks the choice or it cannot run the task. With no configuration named, the best guess.
std::optional<Pick> pick_named(const Task& task, const Choice& choice);

// The preferred choice, or else the rule's. Throws std::invalid_argument if nothing can run the task.
Pick pick(const Task& task, const Choice& preferred);

}  // namespace latticebench::kernels
