package jsonscan

import (
	"encoding/json"
	"reflect"
	"testing"
)

// Keys without letters keep encoding/json's case folding out of the comparison.
type sample struct {
	Text  string            `json:"1"`
	Count *int32            `json:"2"`
	Flag  bool              `json:"3"`
	Map   map[string]string `json:"4"`
	Raw   json.RawMessage   `json:"5"`
	Inner struct {
		Text string `json:"1"`
	} `json:"6"`
}

// FuzzAgreesWithEncodingJSON checks that nothing invalid is accepted and nothing is misread.
func FuzzAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{"1": "a\"\u00e9é", "2": -7, "3": true, "4": {"k": "v"}, "5": [1, {}], "6": {"1": "x", "7": [null, 1e3, "]"]}}`,
		"{\n                  \"1\":null }", `{"2": 3000000000}`, `{"7": 01}`, `{"7": [1,]}`, `{"1": "a"} x`, `{"3": truex}`, `{"1": "a`, "{}\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if json.Valid(text) {
			if first, rest, ok := (Value{Text: text}).Trim().Cut(); !ok || len(rest.Text) > 0 || !json.Valid(first.Text) {
				t.Fatalf("Cut gives %q and %q", first.Text, rest.Text)
			}
		}
		var got, want sample
		if !Decode(text, &got) {
			return
		}
		if err := json.Unmarshal(text, &want); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v, want %+v, %v", got, want, err)
		}
	})
}

func TestDecodeNeedsNoFallbackForOrdinaryJSON(t *testing.T) {
	var got struct {
		List []sample `json:"list"`
	}
	ok := Decode([]byte(`{"other": [{"a": 1.5}], "list": [{"1": "a\n"}, {"2": 4, "3": false, "4": {}, "6": null}]}`), &got)
	if want := []sample{{Text: "a\n"}, {Count: new(int32(4)), Map: map[string]string{}}}; !ok || !reflect.DeepEqual(got.List, want) {
		t.Errorf("got %+v, %v", got, ok)
	}
}
