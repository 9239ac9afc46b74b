// Package inventory reads hosts and their labels from a CSV file, or from the
// output of `ansible-inventory --list`. No secret that it recognises leaves the
// package, neither in a label nor in an error.
package inventory

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/foldout-dev/foldout/adapters/files"
)

const (
	maxBytes  = 64 << 20 // as UTF-8, after decompression
	maxHosts  = 100_000
	maxValues = 4_000_000 // cells, or variables and memberships of groups
	maxLabels = 1024      // on one host, which is the engine's limit
)

var (
	errTooLarge      = fmt.Errorf("the inventory is over %d MiB long, which is the limit: adopt it in parts", maxBytes>>20)
	errTooManyHosts  = fmt.Errorf("the inventory has over %d hosts, which is the limit: adopt it in parts", maxHosts)
	errTooManyValues = fmt.Errorf("the inventory has over %d values, which is the limit: adopt it in parts", maxValues)
)

// Options name columns or, which is the same here, Ansible's host variables.
type Options struct {
	// NameColumn holds the hosts' names. If empty, it is found by its title.
	NameColumn string
	// Skip lists the columns that are not to be read.
	Skip []string
}

// An Inventory is what one file says.
type Inventory struct {
	Hosts []Host
	// LeftOut is sorted by reason, then by name.
	LeftOut []Omission
	// Warnings say what else was not taken as it stands.
	Warnings []string

	// titles has the title of the column behind each label key.
	titles    map[string]string
	hasGroups bool
}

// A Host is a row of a table, or a host of Ansible's. An empty value gives no label.
type Host struct {
	Name   string
	Labels map[string]string
}

// An Omission is a column that gives no label, for some hosts or for all.
type Omission struct{ Name, Reason string }

// Read reads a file of either format, which it tells by the content. Errors begin with the file's name.
func Read(file string, r io.Reader, o Options) (*Inventory, error) {
	inv, err := read(r, o)
	if placed, ok := errors.AsType[*placedError](err); ok {
		return nil, fmt.Errorf("%s:%d: %w", file, placed.line, placed.error)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return inv, nil
}

func read(r io.Reader, o Options) (*Inventory, error) {
	text, err := readText(r)
	if err != nil {
		return nil, err
	}
	b := newBuilder(o.Skip)
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		err = readAnsible(text, o.NameColumn, b)
	} else {
		err = readTable(text, o.NameColumn, b)
	}
	if err != nil {
		return nil, err
	}
	return b.finish()
}

func readText(raw io.Reader) ([]byte, error) {
	r, err := files.DecodeText(raw)
	if err != nil {
		return nil, errors.New("this is a workbook or an archive: save the sheet as CSV UTF-8")
	}
	text, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, errTooLarge
	}
	number := 0
	for line := range bytes.Lines(text) {
		if number++; !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, errorAt(number, "this is not UTF-8 or UTF-16 text: save it as CSV UTF-8")
		}
	}
	return text, nil
}

// Key returns the label key of the column with that title, or "" if there is none.
func (inv *Inventory) Key(title string) string {
	var found []string
	for key, other := range inv.titles {
		if other == title {
			return key
		}
		if sameTitle(other, title) && !inv.isGroup(key) {
			found = append(found, key)
		}
	}
	if len(found) == 0 {
		return ""
	}
	return slices.Min(found)
}

// Covers reports whether the file speaks of a label, so that a host without it has lost it.
func (inv *Inventory) Covers(key string) bool {
	_, isColumn := inv.titles[key]
	return isColumn || inv.isGroup(key)
}

func (inv *Inventory) isGroup(key string) bool {
	return inv.hasGroups && strings.HasPrefix(key, groupPrefix)
}

func compareOmissions(a, b Omission) int {
	return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Name, b.Name))
}

// A placedError is a fault on one line of the file.
type placedError struct {
	line int
	error
}

func errorAt(line int, format string, args ...any) error {
	return &placedError{line, fmt.Errorf(format, args...)}
}
