package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/events"
)

func fileFlag(cmd *cobra.Command, usage string) *[]string {
	paths := cmd.Flags().StringArrayP("file", "f", nil, usage+": a file or folder `PATH`, or - for standard input; may be repeated")
	_ = cmd.MarkFlagRequired("file") // fails only for a flag that does not exist
	return paths
}

// load reads what -f names, and looks for slips that the engine could only notice later.
func load(cmd *cobra.Command, paths []string, takeOver bool) (*files.Input, error) {
	by, _ := cmd.Flags().GetString("by") // empty where the verb has no such flag
	in, err := files.Load(paths, files.Options{Stdin: cmd.InOrStdin(), TakeOver: takeOver, By: cmp.Or(by, userName())})
	if err != nil {
		return nil, err
	}
	for _, e := range in.Events {
		var windows []events.Window
		switch spec := e.(type) {
		case *events.Deployment:
			windows = spec.Strategy.Windows
			in.Warnings = append(in.Warnings, idleInPlace(spec)...)
		case *events.Pool:
			windows = spec.Strategy.Windows
		}
		for i, w := range windows {
			if _, err := time.LoadLocation(w.TimeZone); err != nil {
				return nil, fmt.Errorf("%s: %s: strategy.windows[%d].timeZone %q is not a time zone such as Europe/Berlin", strings.Join(paths, ", "), e.About(), i, w.TimeZone)
			}
		}
	}
	return in, nil
}

func idleInPlace(spec *events.Deployment) (warnings []string) {
	for _, name := range spec.Strategy.InPlace {
		if !slices.ContainsFunc(spec.Template.Fields(), func(field string) bool { return strings.HasPrefix(field, name) }) {
			warnings = append(warnings, fmt.Sprintf("%s lists %q under strategy.inPlace, but its template has no such field", spec.Name, name))
		}
	}
	return warnings
}
