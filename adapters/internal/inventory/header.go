package inventory

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// The header is looked for in so much of a file's beginning.
const (
	maxHeaderRows  = 20
	maxHeaderBytes = 256 << 10
)

// nameTitles are the titles, as bareTitle leaves them, that mark the column of names.
var nameTitles = []string{"name", "host", "hostname", "fqdn", "device", "devicename", "server", "servername", "machine", "machinename", "node", "nodename"}

// Excel takes the delimiter from a first line such as "sep=;".
var delimiterLine = regexp.MustCompile(`^"?sep=([^"\r\n\x{FFFD}])"?[,;\t]*\r?\n`)

// A header is the row that holds the columns' titles.
type header struct {
	delimiter rune
	line      int
	titles    []string
	// names are the columns that might hold the hosts' names.
	names []int
	// above counts the rows before it that are not empty.
	above int
	// end is the offset in the text at which the hosts begin, on the line after lastLine.
	end, lastLine int
}

func newReader(text []byte, delimiter rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	// Trimming lets a quoted value follow ", ", but would swallow a delimiter that is a space itself.
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, strings.TrimSpace(string(delimiter)) != ""
	return r
}

// findHeader returns the header under the one delimiter that gives a row with a column of names.
func findHeader(text []byte, nameColumn string) (*header, error) {
	delimiters, declared := []rune(",;\t|"), delimiterLine.FindSubmatch(text)
	if declared != nil {
		delimiters = bytes.Runes(declared[1])
	}
	var best *header
	for _, delimiter := range delimiters {
		switch h := headerUnder(text[:min(len(text), maxHeaderBytes)], delimiter, nameColumn); {
		case h == nil:
		case best == nil || filled(best.titles) == 1 && filled(h.titles) > 1:
			best = h
		case filled(h.titles) > 1:
			return nil, errorAt(h.line, "both %q and %q could separate the columns: say which in a first line such as sep=%c", best.delimiter, delimiter, delimiter)
		}
	}
	// These messages quote nothing, since the first row of a file without a header may hold a password.
	switch {
	case best == nil && nameColumn != "":
		return nil, fmt.Errorf("found no header with the column %q in the first %d rows", nameColumn, maxHeaderRows)
	case best == nil:
		return nil, errors.New("found no header with a column such as name, host, hostname, device or fqdn: " +
			"give its title with --name-column, or for Ansible give the output of `ansible-inventory --list`")
	case best.end == maxHeaderBytes:
		return nil, errorAt(best.line, "the header does not end within the first %d KiB", maxHeaderBytes>>10)
	case len(best.names) > 1:
		a, b := best.names[0], best.names[1]
		return nil, errorAt(best.line, "column %d (%s) and column %d (%s) could both hold the hosts' names: choose with --name-column, or rename one",
			a+1, shown(best.titles[a]), b+1, shown(best.titles[b]))
	}
	if declared != nil {
		best.above--
	}
	return best, nil
}

// headerUnder returns the first row with a column of names that is wider than every
// row above it. Otherwise a host whose role is "server" could pass for the header.
// A row of one cell counts only if no wider one follows, since it may be the sheet's title.
func headerUnder(text []byte, delimiter rune, nameColumn string) (found *header) {
	r, widest := newReader(text, delimiter), 1
	for above := 0; above < maxHeaderRows; {
		row, err := r.Read()
		if _, malformed := errors.AsType[*csv.ParseError](err); malformed {
			above++ // A title may hold a stray quote.
			continue
		} else if err != nil {
			break
		}
		width := filled(row)
		if width == 0 {
			continue
		}
		if names := nameColumns(row, nameColumn); len(names) > 0 && (width > widest || widest == 1 && found == nil) {
			found = &header{delimiter: delimiter, titles: row, names: names, above: above, end: int(r.InputOffset())}
			found.line, _ = r.FieldPos(0)
			found.lastLine = bytes.Count(text[:found.end], []byte("\n"))
			if width > 1 {
				break
			}
		}
		widest, above = max(widest, width), above+1
	}
	return found
}

func nameColumns(row []string, nameColumn string) (columns []int) {
	for i, title := range row {
		if nameColumn == "" && slices.Contains(nameTitles, bareTitle(title)) || nameColumn != "" && sameTitle(title, nameColumn) {
			columns = append(columns, i)
		}
	}
	return columns
}

// filled counts the cells that are not empty.
func filled(row []string) (count int) {
	for _, cell := range row {
		if !blank(cell) {
			count++
		}
	}
	return count
}

func blank(cell string) bool { return strings.TrimSpace(cell) == "" }
