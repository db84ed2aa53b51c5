// `extras/bench/run matrix --sketch DIR` replaces this file.
#pragma once

#define QENTROPY_CREDENTIALS "placeholder"
#define BENCHMARK_ML_DSA_SERVER "placeholder"
#define BENCHMARK_ECDSA_SERVER "placeholder"
#define BENCHMARK_KEM_SERVER "placeholder"
