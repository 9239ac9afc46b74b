package main

import (
	"cmp"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/engine"
	"github.com/foldout-dev/foldout/events"
)

func init() { verbs = append(verbs, versionCommand) }

// release is set by the linker in release archives.
var release string

type versionInfo struct {
	Version  string `json:"version"`
	Rules    int    `json:"rules"`
	Format   int    `json:"format"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func versionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Args: takes(),
		Short:   "Show the versions of the program, its rules and its formats",
		Example: "  foldout version",
	}
	f := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		module := "(devel)"
		if build, ok := debug.ReadBuildInfo(); ok {
			module = cmp.Or(build.Main.Version, module)
		}
		info := versionInfo{cmp.Or(release, module), engine.Rules, events.RecordVersion, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
		return show(cmd, f, info, func(out *screen, v versionInfo) {
			out.printf("foldout %s (rules %d, format %d, %s, %s)", v.Version, v.Rules, v.Format, v.Go, v.Platform)
		})
	}
	return cmd
}
