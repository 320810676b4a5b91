#pragma once

#include "kernels/map/parts.hpp"
#include "kernels/pool/groups.hpp"
#include "kernels/pool/local.hpp"

// What the families of pools share with those of voxel operators and depthwise layers.
namespace latticebench::kernels {

constexpr Setting kTableWalk{"table", 0};
void offer_walks(const Task& task, const Offers& offers);
inline Walk walk_of(const Call& call) { return {call.config.as<Setting>().value}; }

inline Pool pool_of(const Layer& layer) { return {layer.dtype, pool_kind_of(layer), layer.channels_in}; }
PoolGradient pool_gradient_of(const Call& call);

// The `count` groups of the table that find_table() gives.
Groups groups_of(Call& call, const PartKey& key, Table (*find_table)(Call&), int count);

// The call's pass, with the tables that `local` holds.
void pool_by_gathering(Call& call, const LocalPool& local, Walk walk);
void pool_by_scattering(Call& call, const LocalPool& local, Arrivals arrivals);

}  // namespace latticebench::kernels
