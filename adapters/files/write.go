package files

import (
	"encoding/json"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/foldout-dev/foldout/adapters/files/internal/jsonscan"
	"github.com/foldout-dev/foldout/adapters/files/internal/tree"
	"github.com/foldout-dev/foldout/events"
)

// WriteYAML writes specs, a document each, so that Load reads the same ones back.
func WriteYAML(w io.Writer, specs []events.Event) error {
	if len(specs) == 0 {
		return nil
	}
	out := yaml.NewEncoder(w)
	out.SetIndent(2)
	for _, spec := range specs {
		n, err := nodeOf(spec, toYAML)
		if err == nil {
			err = out.Encode(n)
		}
		if err != nil {
			return err
		}
	}
	return out.Close()
}

// WriteJSON is WriteYAML for one JSON array.
func WriteJSON(w io.Writer, specs []events.Event) error {
	list := make([]json.RawMessage, len(specs))
	for i, spec := range specs {
		n, err := nodeOf(spec, tree.ToJSON)
		if err == nil {
			list[i], err = tree.ToJSON(n)
		}
		if err != nil {
			return err
		}
	}
	out := json.NewEncoder(w)
	out.SetIndent("", "  ")
	return out.Encode(list)
}

// nodeOf returns a spec in the order of its fields, with whatever Load would take for a variable escaped.
// Load looks for variables only in text that shows some, so render says how the text will look.
func nodeOf(spec events.Event, render func(*yaml.Node) ([]byte, error)) (*yaml.Node, error) {
	text, err := events.JSON.Encode(spec)
	if err != nil {
		return nil, err
	}
	n, err := tree.FromJSON(jsonscan.Value{Text: text})
	if err != nil {
		return nil, err
	}
	for i := len(n.Content) - 2; i >= 0; i -= 2 {
		if key, value := n.Content[i], n.Content[i+1]; key.Value == "v" || value.Kind == yaml.MappingNode && len(value.Content) == 0 {
			n.Content = slices.Delete(n.Content, i, i+2)
		}
	}
	if text, err = render(n); err != nil || !hasPlaceholders(text) {
		return n, err
	}
	return n, eachText(n, func(scalar *yaml.Node) (err error) {
		scalar.Value, err = replaceExpressions(scalar.Value, func(expression string) (string, error) { return "$" + expression, nil })
		return err
	})
}

// toYAML has the library choose the quotes for plain text, so that neither "1.10" nor "no" changes its type.
// Other text keeps the double quotes of JSON.
func toYAML(n *yaml.Node) ([]byte, error) {
	err := eachText(n, func(scalar *yaml.Node) error {
		if text := scalar.Value; plainText.MatchString(text) {
			return scalar.Encode(text)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return yaml.Marshal(n)
}

// plainText needs no escapes, whichever way it is quoted.
var plainText = regexp.MustCompile(`^\w[\w./%-]*$`)

func eachText(n *yaml.Node, visit func(*yaml.Node) error) error {
	if n.Tag == "!!str" {
		return visit(n)
	}
	for _, child := range n.Content {
		if err := eachText(child, visit); err != nil {
			return err
		}
	}
	return nil
}
