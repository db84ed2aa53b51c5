import os

from SCons.Script import DefaultEnvironment

core = os.environ["HOST_CORE"]
env = DefaultEnvironment()
env.Append(
    CPPDEFINES=[("ARDUINO", 10819), "ESP32", "QENTROPY_WOLFCRYPT_BLAKE2S"],
    CPPPATH=[core],
    CCFLAGS=["-ffunction-sections", "-fdata-sections"],
    CXXFLAGS=["-std=gnu++2b"],  # as core 3.x; the other tests build as 2.x does, with gnu++11
    LINKFLAGS=["-pthread", "-Wl,--gc-sections"],
)
env.BuildSources("$BUILD_DIR/core", core)
