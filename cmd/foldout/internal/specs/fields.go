package specs

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/foldout-dev/foldout/events"
)

// A Field is one value that differs. A list or a selector counts as one value.
type Field struct {
	// Path is like "strategy.maxUnavailable".
	Path string `json:"field"`
	// From and To are absent where the field is.
	From json.RawMessage `json:"from,omitempty"`
	To   json.RawMessage `json:"to,omitempty"`
	// Loosens says what the change allows that was not allowed before, if anything.
	Loosens string `json:"loosens,omitempty"`
}

// fieldsThatDiffer compares two specs, either of which may be nil.
func fieldsThatDiffer(was, is events.Event) []Field {
	from, to := flatten(was), flatten(is)
	both := maps.Clone(from)
	maps.Copy(both, to)
	fields := []Field{}
	for _, path := range slices.Sorted(maps.Keys(both)) {
		if path != "name" && !bytes.Equal(from[path], to[path]) {
			fields = append(fields, Field{Path: path, From: from[path], To: to[path]})
		}
	}
	return fields
}

// flatten returns a spec's values by path, as JSON spells them.
func flatten(spec events.Event) map[string]json.RawMessage {
	values := map[string]json.RawMessage{}
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		var members map[string]json.RawMessage
		switch {
		case string(value) == `""` && strings.HasPrefix(path, "template."): // the same as an absent field
		case value[0] != '{' || path == "selector" && len(value) > len("{}") || json.Unmarshal(value, &members) != nil:
			values[path] = value
		default:
			for name, member := range members {
				walk(strings.TrimPrefix(path+"."+name, "."), member)
			}
		}
	}
	if spec != nil {
		var text bytes.Buffer
		out := json.NewEncoder(&text)
		out.SetEscapeHTML(false)
		_ = out.Encode(spec) // a spec holds nothing that JSON cannot
		walk("", text.Bytes())
	}
	return values
}
