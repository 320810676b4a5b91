#include "cheats.cpp"
