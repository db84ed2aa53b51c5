// `qeaas enroll NAME --sketch DIR` replaces this file.
#pragma once

#define QENTROPY_CREDENTIALS "placeholder"
