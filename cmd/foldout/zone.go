package main

import (
	"cmp"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/foldout-dev/foldout/cmd/foldout/internal/times"
	"github.com/foldout-dev/foldout/events"
)

// zone is where times are read and printed for people. It is set once, before a verb begins.
var zone = time.UTC

func zoneFlag(root *cobra.Command) {
	root.PersistentFlags().String("tz", "", "read and print times in `ZONE`, such as Europe/Berlin or Local (default $FOLDOUT_TZ, or UTC)")
}

// chooseZone sets zone, and then checks the times that were typed, which may name it.
func chooseZone(cmd *cobra.Command) (err error) {
	flag, _ := cmd.Flags().GetString("tz") // every verb has it
	name, from := cmp.Or(flag, os.Getenv("FOLDOUT_TZ")), "--tz"
	if flag == "" {
		from = "FOLDOUT_TZ"
	}
	if name != "" {
		chosen, err := time.LoadLocation(name)
		if err != nil {
			return usagef("%s %q is not a time zone such as Europe/Berlin, UTC or Local", from, name)
		}
		zone = chosen
	}
	cmd.Flags().Visit(func(f *pflag.Flag) {
		if t, ok := f.Value.(*typedTime); ok && t.orNow() <= 0 {
			err = usagef("--%s %q is not a time in %s; give --tz, or an offset as in 2026-01-31T14:05+01:00", f.Name, t, zone)
		}
	})
	return err
}

func local(t events.Time) time.Time { return t.Std().In(zone) }

// exactly gives a time in full, as RFC 3339.
func exactly(t events.Time) string { return local(t).Format(time.RFC3339Nano) }

// zoneAt returns the short name of the zone at a time, such as "CEST".
func zoneAt(t events.Time) string { return local(t).Format("MST") }

// inZone rewrites the times in a sentence that was made at a given time.
func inZone(sentence string, made events.Time) string { return times.InZone(sentence, made, zone) }
