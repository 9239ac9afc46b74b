package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A Template says what a machine should be. The engine only compares its fields.
//
// JSON and YAML may nest: {"disk": {"gb": 80}} becomes the field "disk.gb" with
// the value "80", and list items become "disks[0]". An empty field is the same
// as an absent one, so a template's identity depends on neither its encoding
// nor anyone's defaults.
type Template map[string]string

// A Change is one field that differs between two templates.
type Change struct {
	Field string `json:"field"`
	From  string `json:"from"`
	To    string `json:"to"`
}

// Fields returns the names of t's fields in order.
func (t Template) Fields() []string { return slices.Sorted(maps.Keys(t)) }

// Diff returns the changes that turn t into next, ordered by field.
func (t Template) Diff(next Template) []Change {
	if maps.Equal(t, next) {
		return nil
	}
	fields := append(t.Fields(), next.Fields()...)
	slices.Sort(fields)
	var changes []Change
	for _, field := range slices.Compact(fields) {
		if t[field] != next[field] {
			changes = append(changes, Change{field, t[field], next[field]})
		}
	}
	return changes
}

// UnmarshalJSON flattens a nested object. Numbers keep their spelling, so that
// version 1.10 does not become 1.1.
func (t *Template) UnmarshalJSON(data []byte) error {
	if string(data) == "null" {
		return nil
	}
	if !bytes.HasPrefix(data, []byte("{")) {
		return errors.New("a template is a set of fields, such as {\"version\": \"v1.34.0\"}")
	}
	*t = Template{}
	return t.flatten("", data)
}

func (t Template) flatten(path string, value json.RawMessage) error {
	if len(path) > MaxNameBytes {
		return fmt.Errorf("template field %s is longer than %d bytes", clip(path), MaxNameBytes)
	}
	switch value[0] {
	case '{':
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(value, &fields); err != nil {
			return err
		}
		if path != "" {
			path += "."
		}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			if err := t.flatten(path+name, fields[name]); err != nil {
				return err
			}
		}
	case '[':
		var items []json.RawMessage
		if err := json.Unmarshal(value, &items); err != nil {
			return err
		}
		for i, item := range items {
			if err := t.flatten(fmt.Sprintf("%s[%d]", path, i), item); err != nil {
				return err
			}
		}
	default:
		if _, twice := t[path]; twice {
			return fmt.Errorf("template field %s is given twice", path)
		}
		if text := scalarText(value); text != "" {
			t[path] = text
		}
	}
	return nil
}
