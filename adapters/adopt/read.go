// Package adopt turns an inventory of hosts into the events that make them
// members of an InPlace deployment, in such a way that no host gets a command.
package adopt

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/adapters/internal/inventory"
	"github.com/foldout-dev/foldout/events"
)

// Options say how to read an inventory. A column may also be a host variable of Ansible's.
type Options struct {
	// Template is what a host runs, as far as no column says otherwise.
	Template events.Template
	// Runs names a column for some fields of Template. The others use a column of their own name, if there is one.
	Runs map[string]string
	// NameColumn holds the hosts' names. If empty, it is found by its title.
	NameColumn string
	// SkipColumns are not read.
	SkipColumns []string
	// ReadyStatuses are the values of the column "status" that mean that a host serves; "active" if empty.
	ReadyStatuses []string
}

// An Inventory is a file's hosts, with what each runs and how it is.
type Inventory struct {
	file     *inventory.Inventory
	template events.Template
	// runs has, for each field that a column gives, the key of that column.
	runs  map[string]string
	hosts []host
}

type host struct {
	inventory.Host
	template events.Template
	// assumed lists the fields for which its column is empty.
	assumed []string
	// downStatus is its status, if that makes it not ready.
	downStatus string
}

// Read reads a CSV file or the output of `ansible-inventory --list`. Errors begin with the file's name.
func Read(file string, r io.Reader, o Options) (*Inventory, error) {
	listed, err := inventory.Read(file, r, inventory.Options{NameColumn: o.NameColumn, Skip: o.SkipColumns})
	if err != nil {
		return nil, err
	}
	inv := &Inventory{file: listed, template: o.Template, runs: map[string]string{}}
	for _, h := range listed.Hosts {
		inv.hosts = append(inv.hosts, host{Host: h, template: o.Template})
	}
	if err := cmp.Or(inv.readStatuses(o.ReadyStatuses), inv.readTemplates(o.Runs)); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return inv, nil
}

func (inv *Inventory) readStatuses(asked []string) error {
	key, ready := inv.file.Key("status"), asked
	if len(asked) == 0 {
		ready = []string{"active"}
	} else if key == "" {
		return errors.New(`there is no column "status" for --ready-status`)
	}
	var down, active int
	var example string
	for i, h := range inv.hosts {
		switch status := h.Labels[key]; {
		case status == "":
		case slices.ContainsFunc(ready, func(other string) bool { return strings.EqualFold(other, status) }):
			active++
		default:
			inv.hosts[i].downStatus, example, down = status, cmp.Or(example, status), down+1
		}
	}
	// A sheet that is not NetBox's has other words for it, and a second run would not correct the readiness.
	if down > 0 && active == 0 && len(asked) == 0 {
		return fmt.Errorf("no host has the status active, and the first has %q: say which status means that a host serves, with --ready-status", example)
	}
	return nil
}

// readTemplates moves the columns that say what a host runs from its labels to
// its template. As labels they would be wrong after the first update.
func (inv *Inventory) readTemplates(columns map[string]string) error {
	for _, field := range inv.template.Fields() {
		title, asked := columns[field]
		key := inv.file.Key(cmp.Or(title, field))
		if key != "" {
			inv.runs[field] = key
		} else if asked {
			return fmt.Errorf("there is no column %q for --runs, or it is left out", title)
		}
	}
	fields := slices.Sorted(maps.Keys(inv.runs))
	for i := range inv.hosts {
		h := &inv.hosts[i]
		h.template = maps.Clone(inv.template)
		for _, field := range fields {
			if value := h.Labels[inv.runs[field]]; value != "" {
				h.template[field] = value
			} else {
				h.assumed = append(h.assumed, field)
			}
		}
		for _, key := range inv.runs {
			delete(h.Labels, key)
		}
	}
	return nil
}

// covers reports whether a host that lacks this label in the file is to lose it.
func (inv *Inventory) covers(key string) bool {
	return inv.file.Covers(key) && !slices.Contains(slices.Collect(maps.Values(inv.runs)), key)
}
