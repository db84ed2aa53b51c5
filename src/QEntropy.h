// QEntropy: an entropy pool for the ESP32, refilled over CoAP and post-quantum DTLS 1.3.
#pragma once

#define QENTROPY_VERSION "1.1.0"

#if !defined(QENTROPY_FLAGS) || !defined(WOLFSSL_HAVE_MLKEM) || !defined(WC_RNG_SEED_CB) || \
    !defined(HAVE_KEYING_MATERIAL) || !defined(WOLFSSL_DTLS_MTU) || !defined(QENTROPY_FLAGS_END)
#error \
    "QEntropy: wolfSSL's flags are missing. Run `qeaas enroll NAME --sketch DIR`, or copy build_opt.h from examples/Basic into your sketch's folder. If you have compiled it before, change any option under Tools so that the IDE rebuilds."
#elif defined(HAVE_CONFIG_H) && !__has_include(<config.h>)
#error \
    "QEntropy: this build_opt.h lacks a flag that core 2.x needs. Run `qeaas enroll NAME --sketch DIR --force` again, or copy build_opt.h from examples/Basic again."
#endif

#include "QEntropy/api/Adapters.h"
#include "QEntropy/api/QEntropyClass.h"
#include "QEntropy/api/SecureUDP.h"
