package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// SplitJSON is Split for text that begins with a bracket or a brace.
func SplitJSON(text []byte, limit int) ([][]byte, error) {
	if !utf8.Valid(text) {
		return nil, errors.New("the JSON is not UTF-8")
	}
	if jsonDepth(text) > maxDepth {
		return nil, errTooDeep
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, fmt.Errorf("invalid JSON at byte %d: %w", syntax.Offset, err)
		}
		return nil, err
	}
	if text[0] != '[' {
		return [][]byte{text}, nil
	}
	d := json.NewDecoder(bytes.NewReader(text))
	_, err := d.Token()
	var items [][]byte
	for err == nil && d.More() {
		if len(items) == limit {
			return nil, errBatch(limit)
		}
		var item json.RawMessage
		err = d.Decode(&item)
		items = append(items, item)
	}
	return items, err
}

func jsonDepth(text []byte) int {
	depth, deepest, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}
