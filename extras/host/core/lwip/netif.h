#pragma once

struct netif {
  bool up;
};

#define netif_is_up(netif) __atomic_load_n(&(netif)->up, __ATOMIC_RELAXED)
#define netif_is_link_up(netif) netif_is_up(netif)

// Null until a network has started. After that it stays, even while the link is down.
extern struct netif* netif_default;
