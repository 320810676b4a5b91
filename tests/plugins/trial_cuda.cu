#include "trial.cpp"
