#!/bin/sh
# Stands in for work that takes a host down: host.sh HOST WORK.
# Without arguments it is the rollout's worker, and takes the host from the command.
set -eu
host=${1:-$FOLDOUT_MACHINE}
work=${2:-kernel}
[ -n "$host" ] || exit 0 # a command about a set
echo "down $host $work" >>"${HOST_LOG:-hosts.log}"
sleep "${HOST_SECONDS:-2}"
echo "up $host $work" >>"${HOST_LOG:-hosts.log}"
