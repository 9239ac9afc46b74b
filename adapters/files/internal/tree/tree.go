// Package tree decodes YAML nodes into structs by their JSON tags. Unlike a
// detour through JSON, it knows the line of every fault, keeps the spelling of
// scalars, and expands only the variables in fields that are read.
package tree

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxDepth bounds nesting, and with it aliases that contain themselves.
const MaxDepth = 64

// An Error is a fault on one line.
type Error struct {
	Line int
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
func (e *Error) Unwrap() error { return e.Err }

// ErrUnrendered marks input that a template engine has yet to process.
var ErrUnrendered = errors.New("this is an unrendered template ({{ … }}): render it first, with helm template or the tool it belongs to")

var errTooDeep = fmt.Errorf("values are nested more than %d deep", MaxDepth)

func at(n *yaml.Node, err error) error {
	if _, placed := errors.AsType[*Error](err); placed || err == nil {
		return err
	}
	return &Error{n.Line, err}
}

// A Member is one key of a mapping, with its value.
type Member struct {
	Key   string
	Line  int
	Value *yaml.Node
}

// A Decoder reads the nodes of one document.
type Decoder struct {
	// Try, if set, is given the reading of each field that has the tag "optional".
	// The field is left empty if it returns false.
	Try func(path string, line int, read func() error) bool
	// Strict makes an unknown field an error.
	Strict bool
	// Charge is told the size of everything that is read, each time it is read.
	// Its error ends the decoding, which is what stops an alias bomb.
	Charge func(values int) error
	// Expand returns what a scalar stands for.
	Expand func(*yaml.Node) (*yaml.Node, error)
}

// bytesPerValue is how much text costs as much memory as one more value.
const bytesPerValue = 32

// Resolve follows an alias and expands a scalar.
func (d *Decoder) Resolve(n *yaml.Node) (*yaml.Node, error) {
	use := n
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	var err error
	if n.Kind == yaml.ScalarNode {
		if n, err = d.Expand(n); err != nil {
			return nil, at(use, err)
		}
	}
	return n, at(use, d.Charge(1+len(n.Value)/bytesPerValue))
}

// Members returns a mapping's keys in order, followed by those it merges in with "<<".
func (d *Decoder) Members(n *yaml.Node) ([]Member, error) { return d.members(n, 0) }

func (d *Decoder) members(n *yaml.Node, depth int) ([]Member, error) {
	if err := d.Charge(len(n.Content) / 2); err != nil {
		return nil, at(n, err)
	}
	members := make([]Member, 0, len(n.Content)/2)
	lines := make(map[string]int, len(n.Content)/2)
	var merges []*yaml.Node
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := n.Content[i], n.Content[i+1]
		if key.Tag == "!!merge" {
			merges = append(merges, value)
			continue
		}
		name, err := d.key(key)
		if err != nil {
			return nil, at(key, err)
		}
		if first, twice := lines[name]; twice {
			return nil, at(key, fmt.Errorf("the key %.64q is given twice; it is also on line %d", name, first))
		}
		lines[name] = key.Line
		members = append(members, Member{name, key.Line, value})
	}
	merged, err := d.merged(merges, depth+1)
	for _, m := range merged {
		if _, given := lines[m.Key]; !given {
			lines[m.Key] = m.Line
			members = append(members, m)
		}
	}
	return members, err
}

func (d *Decoder) key(n *yaml.Node) (string, error) {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	if n.Kind != yaml.ScalarNode {
		return "", errors.New("a key must be text")
	}
	n, err := d.Expand(n)
	if err != nil {
		return "", err
	}
	return n.Value, d.Charge(len(n.Value) / bytesPerValue)
}

func (d *Decoder) merged(sources []*yaml.Node, depth int) ([]Member, error) {
	var all []Member
	for _, source := range sources {
		n, err := d.Resolve(source)
		var more []Member
		switch {
		case err != nil:
		case depth > MaxDepth:
			err = errTooDeep
		case n.Kind == yaml.SequenceNode:
			more, err = d.merged(n.Content, depth+1)
		case n.Kind == yaml.MappingNode:
			more, err = d.members(n, depth)
		default:
			err = errors.New(`"<<" takes an object or a list of them`)
		}
		if err != nil {
			return nil, at(source, err)
		}
		all = append(all, more...)
	}
	return all, nil
}

// LineOf returns the line of a field such as "strategy.stages[1].soak", or of
// as much of that path as exists.
func LineOf(n *yaml.Node, path string) int {
	line := n.Line
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' }) {
		if n.Kind == yaml.AliasNode {
			n = n.Alias
		}
		start, value := child(n, step)
		if value == nil {
			break
		}
		line, n = start.Line, value
	}
	return line
}

func child(n *yaml.Node, step string) (start, value *yaml.Node) {
	if i, err := strconv.Atoi(step); n.Kind == yaml.SequenceNode && err == nil && i >= 0 && i < len(n.Content) {
		return n.Content[i], n.Content[i]
	}
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		if n.Content[i].Value == step {
			return n.Content[i], n.Content[i+1]
		}
	}
	return nil, nil
}

// IsNull reports whether a resolved node holds nothing.
func IsNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isAction reports whether n is "{{ x }}", which YAML reads as a mapping whose key is a mapping.
func isAction(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style&yaml.FlowStyle != 0 && len(n.Content) > 0 && n.Content[0].Kind == yaml.MappingNode
}
