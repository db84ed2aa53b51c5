#pragma once

struct netif {
  int up;
};

extern struct netif* netif_default;
