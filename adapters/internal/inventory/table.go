package inventory

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/projections/words"
)

var totalsRow = regexp.MustCompile(`(?i)^(grand |sub)?(totals?|sum)(:|\s|$)`)

// A table is the rows of a CSV file below its header.
type table struct {
	*header
	*builder
	rows *csv.Reader
	// keys has the label key of each column up to the last with a title, or "" if it gives no label.
	keys []string
}

func readTable(text []byte, nameColumn string, b *builder) error {
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("it is empty")
	}
	// Excel for Mac can end lines with a bare CR, which encoding/csv takes for text.
	text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	h, err := findHeader(text, nameColumn)
	if err != nil {
		return err
	}
	if bytes.Count(text, []byte(string(h.delimiter))) > maxValues {
		return errTooManyValues
	}
	if h.above > 0 {
		b.warn(fmt.Sprintf("the header is on line %d, so the %s above it %s not read", h.line, words.Count(h.above, "row"), words.Pick(h.above, "was", "were")))
	}
	t := table{header: h, builder: b, rows: newReader(text[h.end:], h.delimiter)}
	if err := t.readTitles(); err != nil {
		return err
	}
	for {
		row, err := t.rows.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if fault, ok := errors.AsType[*csv.ParseError](err); ok {
			return errorAt(h.lastLine+fault.StartLine, "column %d: %w: put the value in quotes, and double each quote within it", len(row)+1, fault.Err)
		}
		if err == nil && filled(row) > 0 {
			err = t.readRow(row)
		}
		if err != nil {
			return err
		}
	}
}

func (t *table) readTitles() error {
	for blank(t.titles[len(t.titles)-1]) {
		t.titles = t.titles[:len(t.titles)-1]
	}
	t.keys = make([]string, len(t.titles))
	for i, title := range t.titles {
		var err error
		if i != t.names[0] && !blank(title) {
			t.keys[i], err = t.addColumn(strings.TrimSpace(title), keyOf(title))
		}
		if err != nil {
			return errorAt(t.line, "column %d: %w", i+1, err)
		}
	}
	return nil
}

func (t *table) readRow(row []string) error {
	width, name := len(t.titles), t.names[0]
	switch {
	case len(row) < width:
		return errorAt(t.lineOf(0), "column %d (%s) is missing: the row has %s, and the header has %d",
			len(row)+1, shown(t.titles[len(row)]), words.Count(len(row), "cell"), width)
	case filled(row[width:]) > 0:
		extra := width + slices.IndexFunc(row[width:], func(cell string) bool { return !blank(cell) })
		return errorAt(t.lineOf(extra), "column %d has a value but no title: give it one, or put quotes around a value that holds %q", extra+1, t.delimiter)
	case len(t.inv.Hosts) == maxHosts:
		return errTooManyHosts
	}
	h, err := t.addHost(row[name], fmt.Sprintf("on line %d", t.lineOf(name)))
	if err == nil {
		err = t.checkIsHost(h.Name, row)
	}
	if err != nil {
		return t.inCell(name, err)
	}
	for i, key := range t.keys {
		if key != "" {
			err = t.setLabel(h, key, row[i])
		} else if blank(t.titles[i]) && !blank(row[i]) {
			t.leaveOut(fmt.Sprintf("column %d", i+1), reasonNoKey)
		}
		if err != nil {
			return t.inCell(i, err)
		}
	}
	if err := checkLabels(h); err != nil {
		return errorAt(t.lineOf(0), "%w", err)
	}
	return nil
}

// checkIsHost refuses the rows that people put among their hosts, which would be adopted as hosts that never answer.
func (t *table) checkIsHost(name string, row []string) error {
	switch {
	case strings.EqualFold(name, strings.TrimSpace(t.titles[t.names[0]])):
		return errors.New("this row repeats the header: remove it")
	case totalsRow.MatchString(name) || strings.HasPrefix(name, "#") || filled(row) == 1 && strings.Contains(name, " "):
		return fmt.Errorf("%q looks like a note or a total, not a host: remove the row", shown(name))
	}
	return nil
}

// lineOf returns the line on which a cell of the last row begins.
func (t *table) lineOf(column int) int {
	line, _ := t.rows.FieldPos(column)
	return t.lastLine + line
}

func (t *table) inCell(column int, err error) error {
	return errorAt(t.lineOf(column), "column %d (%s): %w", column+1, shown(t.titles[column]), err)
}
