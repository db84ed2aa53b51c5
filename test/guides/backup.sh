. test/guides/running-server.sh
