#!/bin/sh
# Drains a node, runs the command given as arguments, and lets the node take work again.
#
#   foldout work --executor drain --exec ./drain.sh -- ./upgrade.sh
set -eu

no_effect=75
node=$FOLDOUT_NODE

if [ "$FOLDOUT_KIND" != UpdateMachine ] || [ $# -eq 0 ]; then
	echo "drain.sh carries out only UpdateMachine, and needs the command to run as its arguments" >&2
	exit $no_effect
fi
kubectl get node -- "$node" >/dev/null || exit $no_effect

# A drain that is refused, as by a disruption budget, leaves the node as fit as
# it was. The slot returns, and foldout tries another node.
if ! kubectl drain --ignore-daemonsets --timeout="${DRAIN_TIMEOUT:-10m}" -- "$node"; then
	kubectl uncordon -- "$node"
	exit $no_effect
fi

# From here on a failure leaves the node cordoned, so it must count as down.
"$@" || exit 1
kubectl wait --for=condition=Ready --timeout="${READY_TIMEOUT:-15m}" -- "node/$node"
kubectl uncordon -- "$node"
