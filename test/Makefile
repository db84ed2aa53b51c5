# The unit tests and the fuzzers, which need no Arduino. test_native.py sets OUT and WOLFSSL.
SRC := ../src/QEntropy
SOURCES := Status.cpp support/Text.cpp client/Credentials.cpp client/Schedule.cpp \
	$(patsubst $(SRC)/%,%,$(wildcard $(SRC)/pool/*.c* $(SRC)/coap/*.cpp))
LIBRARY := $(SOURCES:%=$(OUT)/library/%.o)
UNITS := $(patsubst %,$(OUT)/%.o,$(wildcard unit/*.cpp))

SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
FLAGS := -g -O1 -MMD -MP -Wall -Wextra -Werror -Wno-cpp $(SANITIZE) -I../src -isystem ../extras/host/core \
	-isystem $(WOLFSSL)/src -DARDUINO=10819 -DESP32 -DQENTROPY_WOLFCRYPT_BLAKE2S \
	@../examples/Basic/build_opt.h

$(OUT)/unit-tests: $(UNITS) $(LIBRARY)
	clang++ $(SANITIZE) $^ -lgtest -lgtest_main -o $@

$(OUT)/fuzz-%: $(OUT)/fuzz/%.cpp.o $(LIBRARY)
	clang++ $(SANITIZE) -fsanitize=fuzzer $^ -o $@

$(OUT)/library/%.c.o: $(SRC)/%.c
	@mkdir -p $(@D)
	clang $(FLAGS) -c $< -o $@

$(OUT)/library/%.cpp.o: $(SRC)/%.cpp
	@mkdir -p $(@D)
	clang++ -std=c++11 $(FLAGS) -fsanitize=fuzzer-no-link -c $< -o $@

$(OUT)/%.cpp.o: %.cpp
	@mkdir -p $(@D)
	clang++ -std=c++14 $(FLAGS) $(if $(filter fuzz/%,$<),-fsanitize=fuzzer-no-link,-O0) -c $< -o $@

.SECONDARY:
-include $(shell find $(OUT) -name '*.d' 2>/dev/null)
