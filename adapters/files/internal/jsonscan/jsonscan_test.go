package jsonscan

import (
	"encoding/json"
	"testing"
)

// FuzzCutsWhereEncodingJSONEnds checks that a valid value is cut off whole, and so is each of its parts.
func FuzzCutsWhereEncodingJSONEnds(f *testing.F) {
	for _, seed := range []string{
		`{"1": "a\"\u00e9é", "2": -7, "3": true, "4": {"k": "v"}, "5": [1, {}], "6": {"1": "x", "7": [null, 1e3, "]"]}}`,
		"{\n                  \"1\":null }", `[1, "\\", []]`, `{"7": [1,]}`, `{"1": "a"} x`, `{"1": "a`, "{}\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		first, rest, ok := (Value{Text: text}).Trim().Cut()
		if !json.Valid(text) {
			return
		}
		if !ok || len(rest.Text) > 0 || !json.Valid(first.Text) {
			t.Fatalf("Cut gives %q and %q", first.Text, rest.Text)
		}
		err := first.Each(func(_, part Value) error { return json.Unmarshal(part.Text, new(json.RawMessage)) })
		if hasParts := first.Is('{') || first.Is('['); hasParts != (err == nil) {
			t.Fatalf("Each gives %v", err)
		}
	})
}
