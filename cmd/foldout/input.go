package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/foldout-dev/foldout/adapters/files"
	"github.com/foldout-dev/foldout/cmd/foldout/internal/specs"
)

func fileFlag(cmd *cobra.Command, usage string) *[]string {
	paths := cmd.Flags().StringArrayP("file", "f", nil, usage+": a file or folder `PATH`, or - for standard input; may be repeated")
	_ = cmd.MarkFlagRequired("file") // fails only for a flag that does not exist
	return paths
}

// load reads what -f names, and checks the specs in it.
func load(cmd *cobra.Command, paths []string, takeOver bool) (*files.Input, error) {
	by, _ := cmd.Flags().GetString("by") // empty where the verb has no such flag
	in, err := files.Load(paths, files.Options{Stdin: cmd.InOrStdin(), TakeOver: takeOver, By: cmp.Or(by, userName())})
	if err != nil {
		return nil, err
	}
	warnings, err := specs.Check(in.Events)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(paths, ", "), err)
	}
	in.Warnings = append(in.Warnings, warnings...)
	return in, nil
}
