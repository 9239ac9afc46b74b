package tree

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/events"
)

// Decode fills the struct that target points to. Its error is an *Error.
func (d *Decoder) Decode(n *yaml.Node, target any) error {
	return d.decode(n, reflect.ValueOf(target).Elem(), "")
}

// DecodeField fills what target points to from one member of a mapping.
func (d *Decoder) DecodeField(m Member, target any) error {
	return d.decode(m.Value, reflect.ValueOf(target).Elem(), m.Key)
}

func (d *Decoder) decode(use *yaml.Node, v reflect.Value, path string) error {
	n, err := d.Resolve(use)
	if err != nil {
		return err
	}
	if isAction(n) {
		return at(n, ErrUnrendered)
	}
	if v.Kind() == reflect.Pointer && !IsNull(n) {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if custom, ok := v.Addr().Interface().(json.Unmarshaler); ok {
		return d.decodeCustom(n, custom, path)
	}
	switch {
	case IsNull(n):
		return nil
	case v.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		return d.decodeStruct(n, v, path)
	case v.Kind() == reflect.Map && n.Kind == yaml.MappingNode:
		return d.decodeMap(n, v, path)
	case v.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		return d.decodeSlice(n, v, path)
	case n.Kind == yaml.ScalarNode && setScalar(n, v):
		return nil
	}
	return at(use, fmt.Errorf("%s must be %s, not %s", path, Describe(v.Type()), describeNode(n)))
}

func (d *Decoder) decodeCustom(n *yaml.Node, target json.Unmarshaler, path string) error {
	text, err := d.appendJSON(nil, n, 0)
	if err != nil {
		return err
	}
	if err := target.UnmarshalJSON(text); err != nil {
		return at(n, fmt.Errorf("%s: %w", path, err))
	}
	return nil
}

func (d *Decoder) decodeStruct(n *yaml.Node, v reflect.Value, path string) error {
	members, err := d.Members(n)
	if err != nil {
		return err
	}
	fields := fieldsOf(v.Type())
	for _, m := range members {
		if f, known := fields[m.Key]; known {
			err = d.decodeMember(m, v.FieldByIndex(f.index), f.optional, join(path, m.Key))
		} else if d.Strict {
			err = &Error{m.Line, events.UnknownField(m.Key, slices.Sorted(maps.Keys(fields)))}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Decoder) decodeMember(m Member, v reflect.Value, optional bool, path string) error {
	if !optional || d.Try == nil {
		return d.decode(m.Value, v, path)
	}
	if !d.Try(path, m.Line, func() error { return d.decode(m.Value, v, path) }) {
		v.SetZero()
	}
	return nil
}

func (d *Decoder) decodeMap(n *yaml.Node, v reflect.Value, path string) error {
	members, err := d.Members(n)
	if err != nil {
		return err
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), len(members)))
	for _, m := range members {
		value := reflect.New(v.Type().Elem()).Elem()
		if err := d.decode(m.Value, value, fmt.Sprintf("%s[%.64q]", path, m.Key)); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(m.Key), value)
	}
	return nil
}

func (d *Decoder) decodeSlice(n *yaml.Node, v reflect.Value, path string) error {
	v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	for i, item := range n.Content {
		v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
		if err := d.decode(item, v.Index(i), path+"["+strconv.Itoa(i)+"]"); err != nil {
			return err
		}
	}
	return nil
}

// setScalar takes text as it is spelt, and numbers as decimal, so that neither
// 1.10 nor 010 changes its meaning.
func setScalar(n *yaml.Node, v reflect.Value) bool {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(n.Value)
		return true
	case n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		return false
	case v.Kind() == reflect.Bool:
		return n.Decode(v.Addr().Interface()) == nil
	case v.CanInt():
		i, err := strconv.ParseInt(n.Value, 10, v.Type().Bits())
		v.SetInt(i)
		return err == nil
	}
	return false
}

type field struct {
	index    []int
	optional bool
}

var fieldCache sync.Map // reflect.Type to map[string]field

// fieldsOf returns t's fields by JSON name, embedded ones included.
func fieldsOf(t reflect.Type) map[string]field {
	if fields, ok := fieldCache.Load(t); ok {
		return fields.(map[string]field)
	}
	fields := map[string]field{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" {
			_, optional := f.Tag.Lookup("optional")
			fields[name] = field{f.Index, optional}
		}
	}
	fieldCache.Store(t, fields)
	return fields
}

func join(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

// Describe says in a user's words what a field of type t holds.
func Describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a whole number"
	}
}

func describeNode(n *yaml.Node) string {
	switch {
	case n.Kind == yaml.MappingNode:
		return "an object"
	case n.Kind == yaml.SequenceNode:
		return "a list"
	case n.ShortTag() == "!!str":
		return fmt.Sprintf("the text %.64q", n.Value)
	default:
		return fmt.Sprintf("%.64q", n.Value)
	}
}
