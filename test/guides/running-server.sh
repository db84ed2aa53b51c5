# The server that the reader has left running since the first guide.
qeaas serve >~/server.log 2>&1 &
export SERVER=$!
until grep -qs Next ~/server.log; do kill -0 $SERVER; sleep 0.1; done
