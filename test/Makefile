# The unit tests and the fuzzers, which need no Arduino. test_native.py sets OUT and WOLFSSL.
SRC := ../src/QEntropy
objects = $(patsubst $(SRC)/%,$(OUT)/library/%.o,$(wildcard $(1:%=$(SRC)/%)))
CORE := $(call objects,Status.cpp support/*.cpp pool/*.c* coap/*.cpp dtls/*.cpp client/*.cpp core/*.cpp)
UNITS := $(patsubst %,$(OUT)/%.o,$(wildcard unit/*.cpp))
# wolfSSL keeps its server side here, so that a refill has a real peer in memory.
WOLFSSL_SOURCES := $(filter-out $(WOLFSSL)/src/wolfcrypt/src/sp_%,$(wildcard $(WOLFSSL)/src/src/*.c $(WOLFSSL)/src/wolfcrypt/src/*.c)) \
	$(WOLFSSL)/src/wolfcrypt/src/sp_int.c $(WOLFSSL)/src/wolfcrypt/src/sp_c32.c $(WOLFSSL)/src/wolfcrypt/src/sp_c64.c
WOLFSSL_OBJECTS := $(WOLFSSL_SOURCES:$(WOLFSSL)/src/%=$(OUT)/wolfssl/%.o)

OPTIONS := ../examples/Basic/build_opt.h
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
COMMON := -ffunction-sections -isystem ../extras/host/core -isystem $(WOLFSSL)/src -DARDUINO=10819 -DESP32 -DESP_ARDUINO_VERSION_MAJOR=3 \
	-DQENTROPY_WOLFCRYPT_BLAKE2S @$(OPTIONS) -UNO_WOLFSSL_SERVER
FLAGS := -g -O1 -MMD -MP -Wall -Wextra -Werror $(SANITIZE) -I../src $(COMMON)

$(OUT)/unit-tests: $(UNITS) $(CORE) $(WOLFSSL_OBJECTS)
	clang++ $(SANITIZE) -Wl,--gc-sections $^ -lgtest -lgtest_main -o $@

$(OUT)/fuzz-%: $(OUT)/fuzz/%.cpp.o $(OUT)/unit/WolfsslLog.cpp.o $(CORE) $(WOLFSSL_OBJECTS)
	clang++ $(SANITIZE) -Wl,--gc-sections -fsanitize=fuzzer $^ -o $@

$(OUT)/wolfssl/%.c.o: $(WOLFSSL)/src/%.c $(OPTIONS)
	@mkdir -p $(@D)
	gcc -w $(COMMON) -c $< -o $@

$(OUT)/library/%.c.o: $(SRC)/%.c $(OPTIONS)
	@mkdir -p $(@D)
	clang $(FLAGS) -c $< -o $@

$(OUT)/library/%.cpp.o: $(SRC)/%.cpp $(OPTIONS)
	@mkdir -p $(@D)
	clang++ -std=c++11 $(FLAGS) -fsanitize=fuzzer-no-link -c $< -o $@

$(OUT)/%.cpp.o: %.cpp $(OPTIONS)
	@mkdir -p $(@D)
	clang++ -std=c++14 $(FLAGS) $(if $(filter fuzz/%,$<),-fsanitize=fuzzer-no-link,-O0) -c $< -o $@

.SECONDARY:
-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
