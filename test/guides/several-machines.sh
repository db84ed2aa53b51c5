# The machines `hub` and `two`: each has a network, a name and a home folder of its own.
echo 1 >/proc/sys/net/ipv4/ip_forward
export MACHINES=$HOME/machines

ssh() {
  [[ $1 != -t ]] || shift
  local machine=$MACHINES/$1
  shift
  (cd "$machine" && HOME=$machine XDG_STATE_HOME= nsenter -t "$(cat pid)" -n -u bash -c "$*")
}

make_machine() {
  mkdir -p "$MACHINES/$1"
  unshare -n -u bash -c "hostname $1; echo \$\$ >'$MACHINES/$1/pid'; exec sleep infinity" &
  until [[ -s $MACHINES/$1/pid ]]; do sleep 0.05; done
  ip link add "$1" type veth peer eth0 netns "$(cat "$MACHINES/$1/pid")"
  ip link set "$1" up
  ip route add "$2" dev "$1" src 192.168.1.20
  ssh "$1" "ip link set lo up && ip address add $2/32 dev eth0 && ip link set eth0 up &&
    ip route add default via 192.168.1.20 dev eth0 onlink"
}

# On `hub`, the system's folders stand in the home folder.
sudo() {
  if [[ $1 == tee ]]; then
    sed -E "s#/run/|/var/log/nginx/#$HOME/#" >nginx.conf
  else
    /usr/sbin/nginx -e "$HOME/error.log" -c "$HOME/nginx.conf"
  fi
}
export -f ssh sudo

make_machine hub 192.168.1.10
make_machine two 192.168.1.21
ssh two "mkdir -p QEntropy/.venv/bin && ln -s '$(command -v qeaas)' QEntropy/.venv/bin/"

programs=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1)
ssh hub "$programs/initdb -D data -U postgres -A trust -E UTF8 --no-locale -N >/dev/null &&
  echo 'host qeaas qeaas 192.168.1.0/24 scram-sha-256' >>data/pg_hba.conf &&
  $programs/pg_ctl -s -D data -l log -o \"-k \$HOME -h '*' -F\" start &&
  $programs/psql -q -h \$HOME -U postgres -c \"CREATE USER qeaas PASSWORD 'YOUR-PASSWORD'\" \
    -c 'CREATE DATABASE qeaas OWNER qeaas'"
