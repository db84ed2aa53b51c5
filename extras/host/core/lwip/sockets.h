#pragma once

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

// wolfSSL compiles calls to these, which nothing here reaches.
#define lwip_recv recv
#define lwip_send send
