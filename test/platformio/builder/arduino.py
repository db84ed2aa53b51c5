import os

from SCons.Script import DefaultEnvironment

core = os.environ["HOST_CORE"]
env = DefaultEnvironment()
# As the script of core 2.x, which is what PlatformIO's own platform has.
env.Append(
    CPPDEFINES=[
        *("HAVE_CONFIG_H", ("MBEDTLS_CONFIG_FILE", '\\"mbedtls/esp_config.h\\"'), "WITH_POSIX"),
        *("_GNU_SOURCE", "ESP_PLATFORM", "ARDUINO_ARCH_ESP32", "ESP32", ("ARDUINO", 10812)),
        *(("ESP_ARDUINO_VERSION_MAJOR", 2), "QENTROPY_WOLFCRYPT_BLAKE2S"),
    ],
    CPPPATH=[core],
    CFLAGS=["-std=gnu99", "-Wno-old-style-declaration"],
    CXXFLAGS=["-std=gnu++11", "-fexceptions", "-fno-rtti"],
    CCFLAGS=[
        *("-m32", "-Os", "-funsigned-char", "-ffunction-sections", "-fdata-sections"),
        *("-Wno-error=unused-function", "-Wno-error=unused-variable", "-Wno-unused-parameter"),
        *("-Wno-sign-compare", "-Wwrite-strings", "-Wno-error=unused-but-set-variable"),
    ],
    LINKFLAGS=["-m32", "-pthread", "-Wl,--gc-sections"],
)
env.Prepend(LIBS=[env.Clone().BuildLibrary("$BUILD_DIR/core", core)])
