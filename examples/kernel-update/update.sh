#!/bin/sh
# Brings one host to the template's kernel, over ssh. Run it as `foldout work --exec ./update.sh`.
#
# host-drain, host-undrain, host-set-kernel and host-check stand for your own commands.
# Each must be safe to repeat. host-drain succeeds once no work is left on the host.
set -eu
[ "$FOLDOUT_KIND" = UpdateMachine ] || { echo "cannot carry out $FOLDOUT_KIND" >&2; exit 75; }

address=${FOLDOUT_LABEL_IP_ADDRESS:-$FOLDOUT_MACHINE}
address=${address%/*}    # NetBox adds the prefix length
kernel=$FOLDOUT_TEMPLATE_KERNEL
# The host's shell reads this, so it must hold nothing that a shell would act on.
case $kernel in "" | *[!A-Za-z0-9._+-]*) echo "not a kernel version: $kernel" >&2; exit 75 ;; esac

# A killed worker's script lives on, while its command goes to another. Without this lock
# it could undrain the host just before the second run reboots it.
exec 9>"${TMPDIR:-/tmp}/foldout-update-$(printf %s "$FOLDOUT_MACHINE" | cksum | cut -d' ' -f1).lock"
flock 9

on_host() { ssh ${SSH_CONFIG:+-F "$SSH_CONFIG"} -n -o BatchMode=yes -o ConnectTimeout=10 -- "$address" "$@"; }
boot_id() { on_host cat /proc/sys/kernel/random/boot_id; }

# Status 75 says that nothing changed, so it is only for a host that is back at work.
give_back() {
  on_host host-undrain || exit 1
  exit 75
}

if ! before=$(boot_id); then
  printf '{"kind": "Machine", "name": %s, "message": "no answer to ssh"}' "$(jq .machine)" >>"$FOLDOUT_EVENTS"
  echo "no answer to ssh at $address" >&2
  exit 75
fi

foldout progress "draining"
on_host host-drain || give_back
# The drain may have taken hours. Is the reboot still wanted, and still safe?
foldout checkpoint || give_back

on_host host-set-kernel "$kernel"
foldout progress "rebooting into $kernel"
on_host systemctl reboot || [ $? = 255 ]    # 255: the reboot cut the connection

deadline=$(($(date +%s) + 1800))
until after=$(boot_id) && [ "$after" != "$before" ]; do
  [ "$(date +%s)" -lt "$deadline" ] || { echo "not back after 30 minutes" >&2; exit 1; }
  sleep 5
done
running=$(on_host uname -r)
[ "$running" = "$kernel" ] || { echo "it booted $running" >&2; exit 1; }
on_host 'host-check && host-undrain'
