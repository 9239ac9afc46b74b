package main

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// A format is the value of -o.
type format struct {
	value   string
	allowed []string
}

func outputFlag(cmd *cobra.Command, others ...string) *format {
	f := &format{"text", append([]string{"text", "json"}, others...)}
	cmd.Flags().VarP(f, "output", "o", strings.Join(f.allowed, " or "))
	return f
}

func (f *format) String() string { return f.value }

func (f *format) Type() string { return "FORMAT" }

func (f *format) Set(value string) error {
	if !slices.Contains(f.allowed, value) {
		return errors.New("it must be " + strings.Join(f.allowed, " or "))
	}
	f.value = value
	return nil
}

func (f *format) isJSON() bool { return f.value == "json" }

// show prints a view as JSON if that was asked for, and otherwise for people.
func show[T any](cmd *cobra.Command, f *format, view T, forPeople func(*screen, T)) error {
	if !f.isJSON() {
		forPeople(newScreen(cmd.OutOrStdout()), view)
		return nil
	}
	out := jsonLines(cmd)
	out.SetIndent("", "  ")
	return out.Encode(view)
}

func jsonLines(cmd *cobra.Command) *json.Encoder {
	out := json.NewEncoder(cmd.OutOrStdout())
	out.SetEscapeHTML(false)
	return out
}
