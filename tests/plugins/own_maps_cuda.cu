#include "own_maps.cpp"
