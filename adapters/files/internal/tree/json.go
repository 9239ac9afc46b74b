package tree

import (
	"encoding/json"
	"errors"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/adapters/files/internal/jsonscan"
)

const maxJSONBytes = 1 << 20

var errTooLong = errors.New("this value is over 1 MiB long")

// FromJSON returns the nodes for a valid JSON value. A YAML parser would do,
// were it not slower and stricter about escapes, tabs and long keys.
func FromJSON(v jsonscan.Value) (*yaml.Node, error) { return fromJSON(v, 0) }

func fromJSON(v jsonscan.Value, depth int) (*yaml.Node, error) {
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: v.Line}
	switch {
	case depth > MaxDepth:
		return nil, at(n, errTooDeep)
	case v.Is('"'):
		n.Style, n.Tag, n.Value = yaml.DoubleQuotedStyle, "!!str", v.String()
		return n, nil
	case v.Is('{'):
		n.Kind = yaml.MappingNode
	case v.Is('['):
		n.Kind = yaml.SequenceNode
	default:
		n.Value = string(v.Text)
		return n, nil
	}
	return n, v.Each(func(key, value jsonscan.Value) error {
		if n.Kind == yaml.MappingNode {
			n.Content = append(n.Content, &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Tag: "!!str", Value: key.String(), Line: key.Line})
		}
		item, err := fromJSON(value, depth+1)
		n.Content = append(n.Content, item)
		return err
	})
}

// ToJSON is the reverse of FromJSON.
func ToJSON(n *yaml.Node) ([]byte, error) {
	d := Decoder{Charge: func(int) error { return nil }, Expand: func(n *yaml.Node) (*yaml.Node, error) { return n, nil }}
	return d.appendJSON(nil, n, 0)
}

// appendJSON writes a resolved node as JSON, for types that decode themselves.
func (d *Decoder) appendJSON(out []byte, n *yaml.Node, depth int) ([]byte, error) {
	switch {
	case depth > MaxDepth:
		return nil, at(n, errTooDeep)
	case len(out) > maxJSONBytes:
		return nil, at(n, errTooLong)
	case isAction(n):
		return nil, at(n, ErrUnrendered)
	case n.Kind == yaml.ScalarNode:
		return appendScalar(out, n), nil
	case n.Kind == yaml.SequenceNode:
		items := make([]Member, len(n.Content))
		for i, item := range n.Content {
			items[i].Value = item
		}
		return d.appendMembers(out, "[]", items, depth)
	}
	members, err := d.Members(n)
	if err != nil {
		return nil, err
	}
	return d.appendMembers(out, "{}", members, depth)
}

func (d *Decoder) appendMembers(out []byte, brackets string, members []Member, depth int) ([]byte, error) {
	out = append(out, brackets[0])
	for i, m := range members {
		if i > 0 {
			out = append(out, ',')
		}
		if brackets == "{}" {
			out = append(appendString(out, m.Key), ':')
		}
		value, err := d.Resolve(m.Value)
		if err != nil {
			return nil, err
		}
		if out, err = d.appendJSON(out, value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

// appendScalar quotes whatever JSON would spell differently, such as True or 0x1F.
func appendScalar(out []byte, n *yaml.Node) []byte {
	switch n.ShortTag() {
	case "!!null":
		return append(out, "null"...)
	case "!!int", "!!float", "!!bool":
		if json.Valid([]byte(n.Value)) {
			return append(out, n.Value...)
		}
	}
	return appendString(out, n.Value)
}

func appendString(out []byte, s string) []byte {
	quoted, _ := json.Marshal(s) // a string always encodes
	return append(out, quoted...)
}
