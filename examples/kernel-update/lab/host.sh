#!/bin/sh
# Plays one host of the lab: sshd runs this in place of the command that it was sent.
# To give a host trouble, make a file in DIR/hosts:
#
#   NAME.dead       it answers nothing
#   NAME.stubborn   it refuses to drain
#   NAME.busy       its drain lasts until the file is removed
#
# A kernel whose name ends in "-bad" boots, and then fails host-check.
# DIR/record is the hosts' own account of when each was out of service.
set -eu
case $FOLDOUT_MACHINE in "" | */* | .*) exit 255 ;; esac
record=$1/record host=$1/hosts/$FOLDOUT_MACHINE
[ ! -e "$host.dead" ] || exit 255
kernel=6.1 next=6.1 boots=0 state=up
[ ! -e "$host" ] || read -r kernel next boots state <"$host"
save() {
  echo "$kernel $next $boots $state" >"$host"
  echo "$FOLDOUT_MACHINE $1 $kernel" >>"$record"
}

case $SSH_ORIGINAL_COMMAND in
"cat /proc/sys/kernel/random/boot_id") echo "$boots" ;;
"uname -r") echo "$kernel" ;;
host-drain)
  [ ! -e "$host.stubborn" ] || { echo "job 4711 will not leave" >&2; exit 1; }
  state=drained && save drain
  while [ -e "$host.busy" ]; do sleep 0.1; done
  ;;
"host-set-kernel "*) next=${SSH_ORIGINAL_COMMAND#* } && save install ;;
"systemctl reboot") kernel=$next boots=$((boots + 1)) && save reboot ;;
"host-check && host-undrain" | host-undrain)
  case $SSH_ORIGINAL_COMMAND:$kernel in host-check*-bad) echo "no GPU found" >&2; exit 1 ;; esac
  state=up && save undrain
  ;;
*) echo "the lab does not know: $SSH_ORIGINAL_COMMAND" >&2; exit 127 ;;
esac
