package inventory

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const groupPrefix = "group."

// An ansibleEntry is a group or, under the name _meta, the variables of all hosts.
type ansibleEntry struct {
	Hosts    []ansibleValue                     `json:"hosts"`
	Children []ansibleValue                     `json:"children"`
	Vars     map[string]json.RawMessage         `json:"vars"`
	Hostvars map[string]map[string]ansibleValue `json:"hostvars"`
}

// A listing is the output of `ansible-inventory --list`, arranged by host.
type listing struct {
	*builder
	variables map[string]map[string]ansibleValue
	// groupsOf has the groups that list a host, and parentsOf those that list a group.
	groupsOf, parentsOf map[string][]string
	// These have the label key of each variable and group seen so far, or "" if it gives no label.
	variableKeys, groupKeys map[string]string
	// values counts toward maxValues.
	values int
}

func readAnsible(text []byte, nameColumn string, b *builder) error {
	if nameColumn != "" {
		return errors.New("--name-column is for CSV: Ansible's hosts keep the names that they have in its inventory")
	}
	entries, err := decodeListing(text)
	if err != nil {
		return err
	}
	b.inv.hasGroups = true
	l := listing{
		builder: b, variables: entries["_meta"].Hostvars, groupsOf: map[string][]string{}, parentsOf: map[string][]string{},
		variableKeys: map[string]string{}, groupKeys: map[string]string{},
	}
	for host := range l.variables {
		l.groupsOf[host] = nil
	}
	for _, group := range slices.Sorted(maps.Keys(entries)) {
		if len(entries[group].Vars) > 0 {
			return fmt.Errorf("group %q has variables of its own: run `ansible-inventory --list` without --export, which gives them to its hosts", shown(group))
		}
		for _, host := range entries[group].Hosts {
			l.groupsOf[host.text] = append(l.groupsOf[host.text], group)
		}
		for _, child := range entries[group].Children {
			l.parentsOf[child.text] = append(l.parentsOf[child.text], group)
		}
	}
	if len(l.groupsOf) > maxHosts {
		return errTooManyHosts
	}
	for _, name := range slices.Sorted(maps.Keys(l.groupsOf)) {
		if err := l.readHost(name); err != nil {
			return err
		}
	}
	return nil
}

func decodeListing(text []byte) (entries map[string]ansibleEntry, _ error) {
	const expected = "this is not the output of `ansible-inventory --list`"
	if bytes.Count(text, []byte(",")) > maxValues {
		return nil, errTooManyValues
	}
	err := json.Unmarshal(text, &entries)
	if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:min(int(fault.Offset), len(text))]
		return nil, errorAt(bytes.Count(before, []byte("\n"))+1, "%s: %w", expected, err)
	}
	if err != nil || entries["_meta"].Hostvars == nil {
		return nil, errors.New(expected + ", which has groups of hosts and _meta.hostvars")
	}
	return entries, nil
}

func (l *listing) readHost(name string) error {
	h, err := l.addHost(name, "as "+shown(name))
	if err != nil {
		return err
	}
	for _, variable := range slices.Sorted(maps.Keys(l.variables[name])) {
		if err := l.readVariable(h, variable, l.variables[name][variable]); err != nil {
			return fmt.Errorf("host %s, variable %s: %w", h.Name, shown(variable), err)
		}
	}
	// Ansible refuses a loop of groups, but a file may have one all the same.
	seen := map[string]bool{}
	for groups := slices.Clone(l.groupsOf[name]); len(groups) > 0; groups = groups[1:] {
		if l.values++; l.values > maxValues {
			return errTooManyValues
		}
		if group := groups[0]; !seen[group] {
			seen[group], groups = true, append(groups, l.parentsOf[group]...)
			if err := l.readGroup(h, group); err != nil {
				return err
			}
		}
	}
	return checkLabels(h)
}

func (l *listing) readVariable(h Host, variable string, value ansibleValue) (err error) {
	key, known := l.variableKeys[variable]
	if !known {
		if key, err = l.addColumn(variable, ansibleKey(variable)); err != nil {
			return err
		}
		l.variableKeys[variable] = key
	}
	switch {
	case key == "":
	case value.leftOut != "":
		l.leaveOut(variable, value.leftOut)
	default:
		return l.setLabel(h, key, value.text)
	}
	return nil
}

// readGroup labels a host as a member. A group named vault or keys is no secret, since it has no value.
func (l *listing) readGroup(h Host, group string) error {
	key, known := l.groupKeys[group]
	if title := groupPrefix + group; !known {
		switch {
		case group == "all" || group == "ungrouped" || l.skips(title):
		case keyOf(group) == "":
			l.leaveOut(title, reasonNoKey)
		default:
			key = groupPrefix + strings.ReplaceAll(ansibleKey(group), "/", "-")
			if err := l.reserveKey(title, key); err != nil {
				return err
			}
		}
		l.groupKeys[group] = key
	}
	if key != "" {
		h.Labels[key] = "true"
	}
	return nil
}

// ansibleKey keeps the case of a name where it can, since case matters to Ansible.
func ansibleKey(name string) string {
	if selectable(name) {
		return name
	}
	return keyOf(name)
}
