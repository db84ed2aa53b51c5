name: Checks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      # The tests make network namespaces, and switch off address randomisation for the sanitizers.
      options: --privileged --init
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # test/releases takes 1.0.0 from the history
      - run: test/run
