package files

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/adapters/files/internal/tree"
	"github.com/foldout-dev/foldout/projections/words"
)

// variables expands the ${VARIABLES} of one document. It works on parsed
// scalars, as they are read, so a variable that no field needs is never looked
// up, and lines keep their numbers.
type variables struct {
	lookup func(string) (string, bool)
	mode   expansion
	// active is false for a dump, whose text is data whatever it looks like.
	active bool
	masked bool
	unset  []unsetVariable
}

type expansion int

const (
	keepVariables expansion = iota
	expandSpec
	expandManifest // also refuses {{ actions }}, which no field that is read may hold
)

// serverVersion matches what only an API server writes. An empty one, as on a List, proves nothing.
var serverVersion = regexp.MustCompile(`resourceVersion"?: *["']?\w`)

func hasPlaceholders(text []byte) bool {
	return (bytes.Contains(text, []byte("${")) || bytes.Contains(text, []byte("{{"))) && !serverVersion.Match(text)
}

func (v *variables) inspect(text []byte) { v.active = hasPlaceholders(text) }

// YAML gives meaning to characters that expressions hold, as in {a: ${B:-[]}}.
// Masking moves those to a private-use plane of Unicode until after parsing.
const (
	yamlSyntax = "{}[],:# "
	maskPlane  = 0x10FF00
)

func (v *variables) mask(text []byte) []byte {
	if !v.active {
		return text
	}
	v.masked = true
	masked, _ := replaceExpressions(string(text), func(expression string) (string, error) {
		return strings.Map(func(r rune) rune {
			if strings.ContainsRune(yamlSyntax, r) {
				return maskPlane + r
			}
			return r
		}, expression), nil
	})
	return []byte(masked)
}

func unmask(r rune) rune {
	if r > maskPlane && strings.ContainsRune(yamlSyntax, r-maskPlane) {
		return r - maskPlane
	}
	return r
}

// expand returns what a scalar stands for. An unquoted one is parsed again, as
// it would have been had the value stood in the file.
func (v *variables) expand(n *yaml.Node) (*yaml.Node, error) {
	if !v.active || !strings.ContainsAny(n.Value, "${") {
		return n, nil
	}
	result := *n
	if v.masked {
		result.Value = strings.Map(unmask, n.Value)
	}
	if v.mode == keepVariables {
		return &result, nil
	}
	if v.mode == expandManifest && strings.Contains(result.Value, "{{") {
		return nil, tree.ErrUnrendered
	}
	before := len(v.unset)
	text, err := v.substitute(result.Value, n.Line)
	switch {
	case err != nil:
		return nil, err
	case len(v.unset) > before: // read on, to name every unset variable at once
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Value: result.Value, Line: n.Line}, nil
	case n.Style == 0 && text != result.Value:
		return reparse(text, n.Line), nil
	}
	result.Value = text
	return &result, nil
}

func reparse(text string, line int) *yaml.Node {
	n, err := parse([]byte(text), line)
	switch {
	case err == nil && n == nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null", Line: line}
	case err != nil || strings.Contains(text, "${"):
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
	}
	return n
}

func (v *variables) substitute(text string, line int) (string, error) {
	return replaceExpressions(text, func(expression string) (string, error) {
		if escaped, ok := strings.CutPrefix(expression, "$$"); ok {
			return "$" + escaped, nil
		}
		value, unset, err := evaluate(expression, v.lookup)
		for _, name := range unset {
			v.unset = append(v.unset, unsetVariable{name, line})
		}
		return value, err
	})
}

var blockVariable = regexp.MustCompile(`(?m)^ *\$\{.*\}[ \r]*$`)

// hasBlocks reports whether a variable has a line to itself, where it stands for whole fields.
func (v *variables) hasBlocks(text []byte) bool { return v.active && blockVariable.Match(text) }

func (v *variables) expandBlocks(p piece) ([]byte, error) {
	var out []byte
	number := p.line
	for line := range bytes.Lines(p.text) {
		if blockVariable.Match(line) {
			text, err := v.substitute(string(line), number)
			if err != nil {
				return nil, atLine(number, err)
			}
			line = []byte(text)
		}
		if out = append(out, line...); len(out) > maxObjectBytes {
			return nil, errObjectTooLarge
		}
		number++
	}
	return out, nil
}

func (v *variables) takeUnset() []unsetVariable {
	unset := v.unset
	v.unset = nil
	return unset
}

type unsetVariable struct {
	name string
	line int
}

// unsetVariables gathers what the whole input needs, so that one message asks for all.
type unsetVariables struct {
	names []string
	place string
}

func (u *unsetVariables) add(path string, unset []unsetVariable) {
	u.place = cmp.Or(u.place, fmt.Sprintf("%s:%d", displayName(path), unset[0].line))
	for _, v := range unset {
		u.names = append(u.names, v.name)
	}
}

func (u *unsetVariables) err() error {
	if len(u.names) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", u.place, askFor(u.names))
}

func askFor(variables []string) error {
	names := slices.Compact(slices.Sorted(slices.Values(variables)))
	return errors.New("set " + words.Count(len(names), "variable") + " in the environment: " + few(names, 20))
}
