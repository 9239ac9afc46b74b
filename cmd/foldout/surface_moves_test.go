package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const sampleCode = `
type Code string
const Late Code = "Late"
var Default Report
type Base struct{ At int }
type Report struct {
	Base
	Code  Code  'json:"code"'
	Lines *line 'json:"lines"'
}
type line struct{ Text string 'json:"text"' }
type Clock interface{ Now() int }
func (r Report) Size() int { return 0 }
func (r *Report) Reset() {}
func Check(c Clock, codes ...Code) (*Report, error) { return nil, nil }
`

const sampleForwarders = `
import "` + module + `sample/internal/moved"
type (
	Code   = moved.Code
	Base   = moved.Base
	Report = moved.Summary
	Clock  = moved.Clock
	line   = moved.Line
)
const Late = moved.Late
var Default = moved.Default
func Check(clock Clock, all ...moved.Code) (*moved.Summary, error) { return moved.Check(clock, all...) }
`

// sampleSurface returns the surface of a module with the package sample and an internal one beneath it.
func sampleSurface(t *testing.T, public, internal string, promised []string) surface {
	dir := t.TempDir()
	orFatal(t, os.MkdirAll(filepath.Join(dir, "sample/internal/moved"), 0o750))
	for name, text := range map[string]string{
		"go.mod":                         "module " + strings.TrimSuffix(module, "/") + "\ngo 1.26\n",
		"sample/sample.go":               "package sample\n" + public,
		"sample/internal/moved/moved.go": "package moved\n" + internal,
	} {
		orFatal(t, os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(text, "'", "`")), 0o600))
	}
	return goSurface(t, dir, promised)
}

func TestSurfaceAllowsMovesAndRefusesBreaks(t *testing.T) {
	t.Parallel()
	promised := sampleSurface(t, sampleCode, "", nil)
	moved := strings.NewReplacer("Report", "Summary", "line ", "Line ").Replace(sampleCode)
	if now := sampleSurface(t, sampleForwarders, moved, promised); !slices.Equal(now, promised) {
		t.Errorf("a move loses %q and adds %q", lacking(now, promised), lacking(promised, now))
	}

	// Each edit is made after the move, to the forwarders and to the moved code.
	for name, c := range map[string]struct{ from, to, lost string }{
		"a removed forwarder":     {"func Check(clock", "func check(clock", "go sample func Check(Clock, ...Code) (*Report, error)"},
		"a removed alias":         {"Base   = moved.Base", "", "go sample type Base struct"},
		"a copy for an alias":     {"Report = moved.Summary", "Report moved.Summary", "go sample func (*Report)Reset() ()"},
		"a changed signature":     {"Size() int", "Size() uint", "go sample func (Report)Size() (int)"},
		"a lost field":            {"At int", "at int", "go sample Base.At int"},
		"a lost method":           {"Reset()", "reset()", "go sample func (*Report)Reset() ()"},
		"a method on the pointer": {"(r Summary)", "(r *Summary)", "go sample func (Report)Size() (int)"},
		"no longer comparable":    {"At int", "At int; notes []string", "go sample type Report is comparable"},
		"a wider interface":       {"Now() int", "Now() int; Stop()", "go sample type Clock interface{Now() int}"},
		"another constant":        {`= "Late"`, `= "Slow"`, `go sample const Late = "Late"`},
		"an untyped constant":     {"Late Code", "Late", "go sample const Late has type Code"},
		"another JSON name":       {`"text"`, `"words"`, `json sample.line json:"text" string`},
		"a hidden type's field":   {"Text string", "Words string", "go sample line.Text string"},
	} {
		t.Run(name, func(t *testing.T) {
			now := sampleSurface(t, strings.Replace(sampleForwarders, c.from, c.to, 1), strings.Replace(moved, c.from, c.to, 1), promised)
			if lost := lacking(now, promised); !slices.Contains(lost, c.lost) {
				t.Errorf("it loses %q, and should lose %q", lost, c.lost)
			}
		})
	}
}
