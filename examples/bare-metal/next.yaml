# yaml-language-server: $schema=../foldout.schema.json
# There is no spare hardware, so servers are updated where they stand: at night, a rack at a time.
#
#   foldout simulate -f examples/bare-metal/now.yaml -f examples/bare-metal/machines.yaml \
#     --to examples/bare-metal/next.yaml --update-after 25m
kind: Deployment
name: metal
template: {os: "42.0", firmware: "2.12"}
commandTimeout: 90m      # firmware is slow; an update that takes longer raises an alarm
strategy:
  type: InPlace          # nothing can make it create or delete a machine
  maxUnavailable: 2
  zoneLabel: rack
  maxPerHour: 3
  windows:               # an update under way at 02:00 finishes; the rest wait for the next night
    - {days: [Mon, Tue, Wed, Thu], start: "23:00", end: "02:00", timeZone: Europe/Berlin}
  failureStop: {maxFailures: 1}
