// Seeded random networks with smooth units, over the box [−1, 1].
#ifndef MILPC_TESTS_SMOOTH_NETWORKS_H
#define MILPC_TESTS_SMOOTH_NETWORKS_H

#include "helpers/networks.h"

enum { SMOOTH_INPUTS = 3, SMOOTH_WIDTH = 4 };

// The seed decides one curve in turn. With an odd one, the graph covers runs in float32.
Problem random_smooth_network(int seed, Random *random);

#endif
