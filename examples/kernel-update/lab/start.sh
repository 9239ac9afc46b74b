#!/bin/sh
# Plays RACKS racks of HOSTS hosts behind one real sshd on loopback, until it is interrupted.
# It writes hosts.csv and ssh_config to DIR, and each host keeps its state in DIR/hosts.
#
#   lab/start.sh DIR [RACKS [HOSTS [PORT]]]
set -eu
mkdir -p "$1/hosts"
dir=$(cd "$1" && pwd) racks=${2:-20} hosts=${3:-20} port=${4:-2222}
here=$(cd "$(dirname "$0")" && pwd)

for key in host_key user_key; do
  [ -e "$dir/$key" ] || ssh-keygen -q -t ed25519 -N "" -f "$dir/$key"
done
echo "lab $(cat "$dir/host_key.pub")" >"$dir/known_hosts"

cat >"$dir/sshd_config" <<END
ListenAddress 127.0.0.1:$port
HostKey "$dir/host_key"
PidFile none
LogLevel ERROR
AuthorizedKeysFile "$dir/user_key.pub"
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
MaxStartups 100
AcceptEnv FOLDOUT_MACHINE
SetEnv "HOME=$dir"
PermitUserRC no
ForceCommand "$here/host.sh" "$dir"
END

# Every address leads to the one sshd, which learns from a variable which host it is to play.
cat >"$dir/ssh_config" <<END
HostName 127.0.0.1
Port $port
HostKeyAlias lab
UserKnownHostsFile "$dir/known_hosts"
IdentityFile "$dir/user_key"
IdentitiesOnly yes
KexAlgorithms curve25519-sha256
SendEnv FOLDOUT_MACHINE
END

# The columns are those of a NetBox export.
awk -v racks="$racks" -v hosts="$hosts" 'BEGIN {
  print "Name,Status,Site,Rack,Role,IP Address"
  for (r = 0; r < racks; r++) for (h = 1; h <= hosts; h++) {
    site = r % 2 ? "b" : "a"
    rack = sprintf("%s%02d", site, int(r / 2) + 1)
    printf "gpu-%s-%02d,Active,%s,%s,GPU,127.1.%d.%d/16\n", rack, h, site, rack, r, h
  }
}' >"$dir/hosts.csv"

sshd=$(command -v sshd || echo /usr/sbin/sshd)
# Since 9.8, sshd shuts out an address whose logins time out, as they may on a busy machine. Here that would be every host.
if "$sshd" -t -f "$dir/sshd_config" -o PerSourcePenalties=no 2>/dev/null; then
  echo "PerSourcePenalties no" >>"$dir/sshd_config"
fi
exec "$sshd" -D -e -f "$dir/sshd_config"
