package main

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/foldout-dev/foldout/events"
)

// A screen prints for people. Every string passes through printable, so text
// from a publisher cannot move the cursor or forge a line.
type screen struct {
	w        io.Writer
	terminal bool
	colour   bool
	width    int // 0 if lines are not to be wrapped
	lines    int // printed so far
	// now is when the sentences being printed were made, which dates the times in them.
	now events.Time
}

func newScreen(w io.Writer) *screen {
	s := &screen{w: w, now: events.TimeOf(time.Now())}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.terminal, s.colour = true, os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		s.width, _, _ = term.GetSize(int(file.Fd()))
	}
	return s
}

// A style is an ANSI attribute.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// A span is text in one style.
type span struct {
	style style
	text  string
}

func (st style) of(format string, args ...any) span { return span{st, fmt.Sprintf(format, args...)} }

func (s *screen) render(sp span) string {
	text := printable(sp.text, false)
	if !s.colour || sp.style == plain || text == "" {
		return text
	}
	return "\x1b[" + string(sp.style) + "m" + text + "\x1b[0m"
}

// line prints spans on one line, with their times in the chosen zone.
func (s *screen) line(spans ...span) { s.verbatim(s.inZone(spans)...) }

func (s *screen) inZone(spans []span) []span {
	spans = slices.Clone(spans)
	for i := range spans {
		spans[i].text = inZone(spans[i].text, s.now)
	}
	return spans
}

// verbatim is line for text that is not foldout's, or whose times are in the zone already.
func (s *screen) verbatim(spans ...span) {
	var b strings.Builder
	for _, sp := range spans {
		b.WriteString(s.render(sp))
	}
	s.lines++
	fmt.Fprintln(s.w, strings.TrimRight(b.String(), " "))
}

func (s *screen) printf(format string, args ...any) { s.line(plain.of(format, args...)) }

// paragraph prints a sentence after an indent, wrapped if on a terminal.
func (s *screen) paragraph(indent string, st style, text string) {
	text = inZone(text, s.now)
	for s.width > len(indent)+20 && utf8.RuneCountInString(text) > s.width-len(indent) {
		cut := strings.LastIndexByte(string([]rune(text)[:s.width-len(indent)]), ' ')
		if cut <= 0 {
			break
		}
		s.verbatim(span{plain, indent}, span{st, text[:cut]})
		text = text[cut+1:]
	}
	s.verbatim(span{plain, indent}, span{st, text})
}

// table prints rows in aligned columns.
func (s *screen) table(indent string, rows [][]span) {
	rows = slices.Clone(rows)
	for i := range rows {
		rows[i] = s.inZone(rows[i])
	}
	s.verbatimTable(indent, rows)
}

// verbatimTable is to table what verbatim is to line.
func (s *screen) verbatimTable(indent string, rows [][]span) {
	var widths []int
	width := func(sp span) int { return utf8.RuneCountInString(printable(sp.text, false)) }
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], width(cell))
		}
	}
	for _, row := range rows {
		spans := []span{{plain, indent}}
		for i, cell := range row {
			spans = append(spans, cell, span{plain, strings.Repeat(" ", widths[i]-width(cell)+2)})
		}
		s.verbatim(spans...)
	}
}

// printable writes control characters, and those that reorder text, as escapes.
func printable(text string, keepNewlines bool) string {
	unsafe := func(r rune) bool {
		return unicode.IsControl(r) && (r != '\n' || !keepNewlines) || unicode.Is(unicode.Bidi_Control, r) || r == utf8.RuneError
	}
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for _, r := range text {
		if unsafe(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// clock gives a time for a column: in the chosen zone, like the sentences beside it, and
// with its date only if that differs from ref's.
func clock(t, ref events.Time) string {
	if local(t).Format(time.DateOnly) == local(ref).Format(time.DateOnly) {
		return local(t).Format(time.TimeOnly)
	}
	return local(t).Format(time.DateTime)
}

func warn(cmd *cobra.Command, warnings ...string) {
	out := newScreen(cmd.ErrOrStderr())
	for _, w := range warnings {
		out.line(yellow.of("warning: "), span{plain, w})
	}
}

// warner is warn for the packages beneath the verbs, which know nothing of cobra.
func warner(cmd *cobra.Command) func(string) {
	return func(warning string) { warn(cmd, warning) }
}

func logger(cmd *cobra.Command) *slog.Logger {
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))
}

// printGrid prints a table whose first row is its heading.
func printGrid(out *screen, grid [][]string) {
	rows := make([][]span, len(grid))
	for i, cells := range grid {
		for _, cell := range cells {
			st := plain
			if i == 0 {
				st = dim
			}
			rows[i] = append(rows[i], span{st, cell})
		}
	}
	out.table("  ", rows)
}
