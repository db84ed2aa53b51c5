# Needs a C compiler and OpenSSL 3's headers (Debian: gcc, make, libssl-dev).
OUT ?= .
CFLAGS ?= -O2
MODULESDIR ?= $(shell openssl version -m | cut -d '"' -f 2)

# OpenSSL fixes the callbacks' signatures, hence the unused parameters.
$(OUT)/qeaas.so: provider.c direct.c direct.h
	$(CC) -std=gnu11 -Wall -Wextra -Wno-unused-parameter $(CPPFLAGS) $(CFLAGS) -fPIC -shared \
		-fvisibility=hidden -o $@ provider.c direct.c $(LDFLAGS) -lcrypto

install: $(OUT)/qeaas.so
	install -D -m 644 $< $(DESTDIR)$(MODULESDIR)/qeaas.so

.PHONY: install
